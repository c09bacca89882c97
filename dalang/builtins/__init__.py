"""The standard builtins. Importing a chapter registers what it declares."""

import importlib

# In the order of the reference's index.
_CHAPTERS = [
    "core",
]

for _chapter in _CHAPTERS:
    importlib.import_module(f"{__name__}.{_chapter}")
