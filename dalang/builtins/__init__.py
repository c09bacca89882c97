"""The standard builtins. A file of them is imported when a script first names one of its own."""

import functools
import importlib
import math
import re
from pathlib import Path

from dalang.interp.registry import CONSTANTS, REGISTRY
from dalang.interp.values import FOREIGN_CONVERTERS, TYPE_NAMES, Value

# In the order of the reference's index. These need only the language's own types.
_PLAIN = [
    "core",
    "sequences",
    "lookups",
    "text",
    "array_shapes",
    "array_joining",
    "array_search",
    "array_series",
    "array_elements",
    "array_rounding",
    "array_statistics",
    "array_extremes",
    "linear_algebra",
    "random_numbers",
]
# These hand one another Tables, Models and Figures, so they are imported together.
_CHAPTERS = [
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
    "layers_normalising",
    "layers_shaping",
    "layers_convolution",
    "layers_pooling",
    "layers_recurrent",
    "layers_custom",
    "models",
    "image_models",
    "sequence_models",
    "graphs",
    "training",
    "prediction",
    "cross_validation",
    "metrics",
    "table_models",
    "model_files",
    "optimizers",
    "optimizers_adaptive",
    "optimizers_online",
    "schedules",
    "online",
    "prequential",
    "learner",
    "attention",
    "layers_attention",
]

_DECLARATION = re.compile(r"\n@builtin\b.*?\ndef (\w+)", re.DOTALL)


@functools.cache
def _load(*files: str) -> None:
    for file in files:
        importlib.import_module(f"{__name__}.{file}")


def _from_host(plain: object) -> Value:
    """A host may hand over a Model or a data frame before any script has named its builtins."""
    _load(*_CHAPTERS)
    return plain if type(plain) in TYPE_NAMES else None


CONSTANTS.update(pi=math.pi, inf=math.inf, nan=math.nan)
FOREIGN_CONVERTERS.append(_from_host)
for _file in _PLAIN + _CHAPTERS:
    # Reading the names takes a twentieth of the time that importing does.
    _text = Path(__file__).with_name(f"{_file}.py").read_text(encoding="utf-8")
    _importer = functools.partial(_load, *([_file] if _file in _PLAIN else _CHAPTERS))
    REGISTRY.announce(_DECLARATION.findall(_text), _importer)
