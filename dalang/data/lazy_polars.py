"""Polars, imported at its first use, which a small table never makes."""

import importlib
from typing import TYPE_CHECKING, Any

from dalang.base import forks

__all__ = ["pl"]


class _Polars:
    def __getattr__(self, name: str) -> Any:
        forks.require("Polars")
        return getattr(importlib.import_module("polars"), name)


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()
