"""The script's own functions, and calls written as methods."""

import functools
import json
from collections.abc import Callable
from types import CodeType, FunctionType, MethodType

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean
from dalang.interp.binding.context import context
from dalang.interp.binding.signatures import Parameter, Signature
from dalang.interp.diagnostics import hints
from dalang.interp.values.generic import field_names, get_field
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Function, Module, Record, Value


def encode_signature(signature: Signature) -> str:
    """The Python name of a compiled function. Python quotes it in its errors for wrong calls."""
    return json.dumps([signature.name, [(p.name, p.default) for p in signature.parameters]])


@functools.lru_cache(maxsize=1024)
def decode_signature(text: str) -> Signature:
    name, parameters = json.loads(text)
    return Signature(name, tuple(Parameter(*parameter) for parameter in parameters))


def signature_of(code: CodeType) -> Signature:
    return decode_signature(code.co_name)


def defined(function: FunctionType) -> Function:
    """Give a newly made function the `signature()` that every Function has."""
    function.__dict__["signature"] = MethodType(signature_of, function.__code__)
    return function


def method(
    subject: Value, name: str, standard: Function | None, variable: Callable[[], Value] | None
) -> Function:
    """What `subject.name(…)` calls: a field, else the script's function, else the builtin."""
    holds_functions = type(subject) is Record or type(subject) is Module
    has_field = holds_functions and name in field_names(subject)
    if has_field and callable(field := get_field(subject, name)):
        return field
    # A bound method is the quicker to call, but cannot be bound to None.
    bound: Callable[..., Function] = functools.partial if subject is None else MethodType
    if variable is not None:
        try:
            if callable(own := variable()):
                return bound(own, subject)
        except NameError:
            pass  # the script assigns that name, but has not yet
    if standard is not None:
        return bound(standard, subject)
    if name in field_names(subject):
        message = f"the field `{name}` is {describe(get_field(subject, name))}, not a function"
        raise DalangError(message, "leave out the round brackets")
    choices = [*(field_names(subject) if holds_functions else ()), *context().builtins]
    missing = "field or function" if holds_functions else "function"
    raise DalangError(
        f"there is no {missing} `{name}`", hints.NAMES.get(name) or did_you_mean(name, choices)
    )
