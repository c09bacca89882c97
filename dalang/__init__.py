"""Dalang: a small scripting language for neural networks that keep learning."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dalang.engine import Engine
    from dalang.interp.diagnostics import DaError

__all__ = ["DaError", "Engine"]
__version__ = "0.1.0"

# Loaded at first use, so that `da --version` and `import dalang.nn` do not pay for the language.
_HOMES = {"DaError": "dalang.interp.diagnostics", "Engine": "dalang.engine"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dalang' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
