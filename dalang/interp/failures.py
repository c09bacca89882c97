"""Turns any exception from a running script into a DaError in the script's own terms."""

import dis
import functools
import itertools
import re
from collections.abc import Iterator
from types import CodeType, TracebackType

from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error
from dalang.base.wording import did_you_mean
from dalang.interp.binding.context import context
from dalang.interp.binding.functions import decode_signature
from dalang.interp.compiler.program import IMPORTED, TOP_LEVEL
from dalang.interp.diagnostics.errors import Call, DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.runtime import operators
from dalang.interp.values.arrays import Array, GrowingArray, LabelledArray
from dalang.interp.values.generic import NoSuchField
from dalang.interp.values.printing import with_article
from dalang.interp.values.types import TYPE_NAMES

# Compiled code uses Python's own operators and calls. The instruction that failed tells which it
# was, but only Python's message has the operands' types, and what was wrong with the arguments.
_QUOTED = re.compile(r"""['"](\w+)['"]""")
_SIGNS = {"UNARY_NEGATIVE": "-", "UNARY_POSITIVE": "+", "INTRINSIC_UNARY_POSITIVE": "+"}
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


def _is_script(code: CodeType) -> bool:
    return bool(code.co_consts) and isinstance(code.co_consts[-1], Source)  # the compiler's mark


def _script_frames(traceback: TracebackType | None) -> Iterator[tuple[CodeType, int]]:
    while traceback:
        if _is_script(code := traceback.tb_frame.f_code):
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
        return IMPORTED
    name = decode_signature(code.co_name).name
    return f"`{name}`, called" if name else "a function called"


def _plain(error: Exception) -> DalangError:
    if (
        isinstance(error, NoSuchField)
        and error.name in context().builtins
        and not error.is_misspelt
    ):
        hint = f"`{error.name}` is a function: call it with `.{error.name}()`"
        return DalangError(error.message, hint)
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
    # Python gives a local variable's name only in its message.
    if isinstance(error, NameError):
        name = error.name or "".join(re.findall("'(.+?)'", str(error))[:1])
        return DalangError(f"`{name}` has no value yet", did_you_mean(name, context().builtins))
    if isinstance(error, TypeError) and (reworded := _reworded(error)):
        return reworded
    first_line = str(error).strip().partition("\n")[0]
    return DalangError(f"{first_line or 'this failed'} ({type(error).__name__})")


@functools.lru_cache(maxsize=64)
def _instruction(code: CodeType, offset: int) -> dis.Instruction:
    return [step for step in dis.get_instructions(code) if step.offset <= offset][-1]


def _reworded(error: TypeError) -> DalangError | None:
    if (last := error.__traceback__) is None:
        return None
    while last.tb_next:
        last = last.tb_next
    failed = _instruction(last.tb_frame.f_code, last.tb_lasti)
    if wrong_call := _WRONG_CALL.match(str(error)):
        return _wrong_call(*wrong_call.groups())
    known = {cls.__name__: name for cls, name in TYPE_NAMES.items()}
    known |= {cls.__name__: "array" for cls in (Array, GrowingArray, LabelledArray)}
    if not (types := [known[name] for name in _QUOTED.findall(str(error)) if name in known]):
        return None
    if sign := _SIGNS.get(failed.opname) or _SIGNS.get(failed.argrepr):
        return operators.undefined(sign, *types)
    if failed.opname in ("BINARY_OP", "COMPARE_OP"):
        symbol = failed.argval if failed.opname == "COMPARE_OP" else failed.argrepr
        # When a String refuses an operand, Python names only that operand.
        return operators.undefined(symbol, *["String", *types][-2:])
    if "CALL" in failed.opname and _is_script(last.tb_frame.f_code):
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
