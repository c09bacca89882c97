"""Importing a library that only an extra installs."""

import importlib
import importlib.metadata
import importlib.util
import shlex
import sys
from types import ModuleType

from dalang.base.errors import DalangError


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say how to install the extra that `purpose` needs."""
    if importlib.util.find_spec(module) is None:
        # The extra's own requirements can be installed wherever Dalang itself came from.
        declared = (line.partition(";") for line in importlib.metadata.requires("dalang") or ())
        needed = [package for package, _, marker in declared if f'extra == "{extra}"' in marker]
        command = shlex.join([sys.executable, "-m", "pip", "install", *needed])
        raise DalangError(f"{purpose} needs Dalang's `{extra}` extra", f"install it: {command}")
    return importlib.import_module(module)
