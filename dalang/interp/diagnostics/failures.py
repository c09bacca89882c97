"""Turns any exception from a running script into a DaError in the script's own terms."""

import dis
import itertools
import re
from collections.abc import Iterator
from types import CodeType, TracebackType

from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error
from dalang.base.wording import did_you_mean
from dalang.interp.binding.context import context
from dalang.interp.binding.functions import decode_signature
from dalang.interp.diagnostics.errors import Call, DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.runtime import operators
from dalang.interp.values.printing import with_article
from dalang.interp.values.types import TYPE_NAMES

TOP_LEVEL = "<script>"

# Compiled code uses Python's own operators and calls, so Python words their errors first.
_OPERATOR = re.compile(
    r"(?:unsupported operand type\(s\) for|bad operand type for unary) (\S+?)=?:"
    r"|'(\S+)' not supported between"
)
_WRONG_CALL = re.compile(r'(\[".*\]\])\(\) (missing|takes|got an unexpected|got multiple)(.*)')


def diagnose(error: Exception) -> DaError:
    frames = list(_script_frames(error.__traceback__))
    if isinstance(error, DaError) and error.place:
        return error
    plain = _plain(error)
    places = {frame: _place(*frame) for frame in set(frames)}
    calls = [Call(_title(inner[0]), places[outer]) for outer, inner in itertools.pairwise(frames)]
    return DaError(plain.message, plain.hint, places[frames[-1]] if frames else None, calls[::-1])


def ending_behind(error: BaseException | None) -> BaseException | None:
    """The script's own Ctrl-C or `exit`, if this error came from a `finally` on its way out."""
    while error is not None:
        if not isinstance(error, Exception) and any(_script_frames(error.__traceback__)):
            return error
        error = error.__context__
    return None


def _script_frames(traceback: TracebackType | None) -> Iterator[tuple[CodeType, int]]:
    while traceback:
        code = traceback.tb_frame.f_code
        if code.co_consts and isinstance(code.co_consts[-1], Source):  # the compiler puts it there
            yield code, traceback.tb_lasti
        traceback = traceback.tb_next


def _place(code: CodeType, instruction: int) -> Place:
    source: Source = code.co_consts[-1]
    at = dis.Positions(*next(itertools.islice(code.co_positions(), instruction // 2, None)))
    line = at.lineno or 1
    start = source.offset(line, at.col_offset or 0)
    return Place(source, start, source.offset(at.end_lineno or line, at.end_col_offset or 0))


def _title(code: CodeType) -> str:
    if code.co_name == TOP_LEVEL:
        return "the file imported"
    name = decode_signature(code.co_name).name
    return f"`{name}`, called" if name else "a function called"


def _plain(error: Exception) -> DalangError:
    if isinstance(error, DalangError):
        return error
    if isinstance(error, OSError):
        return explain_os_error(error)
    if isinstance(error, UnicodeEncodeError) and error.encoding == "utf-8":
        return DalangError("this text holds bytes that are not UTF-8")
    if isinstance(error, MemoryError) or str(error).startswith("RESOURCE_EXHAUSTED"):  # from XLA
        return DalangError("there is not enough memory for this")
    if isinstance(error, RecursionError):
        return DalangError(
            "the recursion is too deep", "check that the function has a case that ends it"
        )
    if isinstance(error, NameError) and (quoted := re.search("'(.+?)'", str(error))):
        hint = did_you_mean(quoted[1], context().builtins)
        return DalangError(f"`{quoted[1]}` has no value yet", hint)
    if isinstance(error, TypeError) and (reworded := _reword(str(error))):
        return reworded
    first_line = str(error).strip().partition("\n")[0]
    return DalangError(f"{first_line or 'this failed'} ({type(error).__name__})")


def _reword(text: str) -> DalangError | None:
    if wrong_call := _WRONG_CALL.match(text):
        return _wrong_call(*wrong_call.groups())
    known = {cls.__name__: name for cls, name in TYPE_NAMES.items()}
    names = re.findall(r"""['"](\w+)['"]""", text)
    types = [known.get(name, "array" if name.endswith("Array") else name) for name in names]
    if operator := _OPERATOR.match(text):
        return operators.undefined(operator[1] or operator[2], *types)
    if text.startswith("can only concatenate str"):
        return operators.undefined("+", "String", *types)
    if text.startswith("can't multiply sequence"):
        return operators.undefined("*", "String", *types)
    if text.endswith("object is not callable") and types:
        indexable = types[0] in ("array", "List", "String", "Record", "Table")
        hints = {
            "Model": "write predict(model, X)",
            "Number": "if a variable hides a builtin of the same name, rename it",
        }
        hint = "index with square brackets: x[0]" if indexable else hints.get(types[0])
        return DalangError(f"this is {with_article(types[0])}, not a function", hint)
    return None


def _wrong_call(encoded: str, fault: str, detail: str) -> DalangError | None:
    """Have the one binder word it, by showing it a call with the same fault."""
    signature = decode_signature(encoded)
    parameters = [parameter.name for parameter in signature.parameters]
    names = re.findall("'(.+?)'", detail)
    try:
        if fault == "missing":
            signature.check_call(0, [name for name in parameters if name not in names])
        elif fault == "takes":
            signature.check_call(int(re.findall(r"\d+", detail)[-1]))
        else:
            signature.check_call(len(parameters), names[:1])
    except DalangError as error:
        return error
    return None
