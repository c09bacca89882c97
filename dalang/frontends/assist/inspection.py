"""What there is to say of the name at the cursor."""

import re

from dalang.frontends.assist.cursor import Cursor
from dalang.interp.binding.registry import CONSTANTS
from dalang.interp.interpreter import Interpreter
from dalang.interp.values.printing import show
from dalang.reference.help import help_text

_REST_OF_WORD = re.compile(r"\w*")


def help_at(code: str, at: int, interpreter: Interpreter) -> str | None:
    """A variable's or field's value or a builtin's page; failing those, the enclosing call's."""
    rest = _REST_OF_WORD.match(code, at)
    cursor = Cursor(code[: rest.end() if rest else at], interpreter)
    kinds = [token.type for token in cursor.tokens[-2:]]
    if kinds[-1:] == ["NAME"] and not cursor.in_comment:
        name = str(cursor.tokens[-1])
        if (value := cursor.value_before(len(cursor.tokens))) is not None:
            return show(value)
        if name in interpreter.builtins or name in CONSTANTS:
            return help_text(name, interpreter.builtins)
    if (call := cursor.open_call()) is None:
        return None
    return (
        help_text(call.builtin.name, interpreter.builtins) if call.builtin else str(call.signature)
    )
