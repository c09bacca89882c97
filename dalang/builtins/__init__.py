"""The standard builtins. Importing a chapter registers what it declares."""

import importlib

# In the order of the reference's index.
_CHAPTERS = [
    "core",
    "text",
    "array_shapes",
    "array_search",
    "array_series",
    "array_elements",
    "array_statistics",
    "array_extremes",
    "linear_algebra",
    "random_numbers",
    "layers",
    "models",
    "training",
    "prediction",
    "optimizers",
    "schedules",
    "online",
]

for _chapter in _CHAPTERS:
    importlib.import_module(f"{__name__}.{_chapter}")
