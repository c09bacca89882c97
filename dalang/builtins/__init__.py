"""The standard builtins. A file of them is imported when a script first names one of its own."""

import functools
import importlib
import math
import re
from pathlib import Path

from dalang.interp.binding.registry import CONSTANTS, REGISTRY
from dalang.interp.values.types import FOREIGN_CONVERTERS, TYPE_NAMES, Value

# In the order of the reference's index. These need only the language's own types.
_PLAIN = [
    "core",
    "stopping",
    "environment",
    "collections",
    "lookups",
    "text",
    "arrays.shapes",
    "arrays.joining",
    "arrays.search",
    "arrays.series",
    "arrays.elements",
    "arrays.rounding",
    "arrays.statistics",
    "arrays.extremes",
    "arrays.linear_algebra",
    "random_numbers",
]
# These hand one another Tables, Models and Figures, so they are imported together.
_CHAPTERS = [
    "tables.csv_files",
    "tables.files",
    "tables.operations",
    "tables.splits",
    "figures.charts",
    "figures.grids",
    "figures.output",
    "foundations.initializers",
    "foundations.activations",
    "foundations.losses",
    "foundations.gradients",
    "foundations.params",
    "layers.dense",
    "layers.normalising",
    "layers.shaping",
    "layers.convolution",
    "layers.pooling",
    "layers.recurrent",
    "layers.custom",
    "layers.nested",
    "models.chains",
    "models.images",
    "models.sequences",
    "models.graphs",
    "training.fitting",
    "training.prediction",
    "training.cross_validation",
    "training.metrics",
    "training.table_models",
    "models.model_files",
    "models.export",
    "training.optimizers",
    "training.optimizers_adaptive",
    "training.optimizers_online",
    "training.schedules",
    "streams.online",
    "streams.prequential",
    "streams.learner",
    "encoders.makers",
    "encoders.codes",
    "media",
    "layers.attention",
    "layers.attention_layers",
    "layers.gate",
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
    _path = Path(__file__).parent / f"{_file.replace('.', '/')}.py"
    _text = _path.read_text(encoding="utf-8")
    _importer = functools.partial(_load, *([_file] if _file in _PLAIN else _CHAPTERS))
    REGISTRY.announce(_DECLARATION.findall(_text), _importer)
