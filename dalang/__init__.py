"""Dalang: a small scripting language for neural networks that keep learning."""

import importlib
import os
from typing import TYPE_CHECKING, Any

__all__ = ["DaError", "Engine", "Learner", "Model", "Table", "load_model"]
__version__ = "0.1.0"

# Loaded at first use, so that `import dalang.nn` does not pay for the language.
_HOMES = {
    "DaError": "dalang.interp.diagnostics.errors",
    "Engine": "dalang.engine",
    **dict.fromkeys(("Learner", "Model", "Table"), "dalang.host.handles"),
}
_FUNCTIONS = "dalang.host.functions"  # `import *` leaves them out, since they include `sum`

if TYPE_CHECKING:
    from dalang.engine import Engine
    from dalang.host.functions import *  # noqa: F403
    from dalang.host.functions import load_model
    from dalang.host.handles import Learner, Model, Table
    from dalang.interp.diagnostics.errors import DaError
else:  # hidden from type checkers, which would take any misspelt name for one of these

    def __getattr__(name: str) -> Any:
        if name.startswith("_") or not (name in _HOMES or name in __dir__()):
            raise AttributeError(f"module 'dalang' has no attribute {name!r}")
        found = getattr(importlib.import_module(_HOMES.get(name, _FUNCTIONS)), name)
        return globals().setdefault(name, found)


if hasattr(os, "register_at_fork"):  # now, since the host may fork before it uses anything here
    os.register_at_fork(before=lambda: importlib.import_module("dalang.base.forks").before_fork())


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *importlib.import_module(_FUNCTIONS).NAMES})


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext dalang` calls this, to add the `%%da` cell magic."""
    importlib.import_module("dalang.frontends.notebook.magic").register(shell)
