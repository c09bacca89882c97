"""The standard builtins. Importing a chapter registers what it declares."""

import importlib

# In the order of the reference's index.
_CHAPTERS = [
    "core",
    "sequences",
    "lookups",
    "text",
    "array_shapes",
    "array_joining",
    "array_search",
    "array_series",
    "array_elements",
    "array_statistics",
    "array_extremes",
    "linear_algebra",
    "random_numbers",
    "table_files",
    "tables",
    "table_splits",
    "figures",
    "initializers",
    "activations",
    "losses",
    "gradients",
    "params",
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
