"""Every builtin as a function of the package. Type checkers and editors read functions.pyi."""

from collections.abc import Callable
from typing import Any

import dalang.host.handles  # noqa: F401  (fills HANDLES)
from dalang.host.binding import function_of, python_name
from dalang.interp.binding.registry import REGISTRY

NAMES = {python_name(builtin): builtin for builtin in REGISTRY.values()}


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return function_of(NAMES[name])
