"""The standard builtins. Their names come from index.json, and a call imports their code.

This is the lazy boundary: only the files in `_NETWORKS` may import `nn`, and with it JAX.
"""

import functools
import importlib
import json
import math
import sys
from pathlib import Path

from dalang.builtins.index import Announced, Entry, entry_of
from dalang.interp.binding.registry import CONSTANTS, REGISTRY
from dalang.interp.values.types import FOREIGN_CONVERTERS, TYPE_NAMES, Value

INDEX = Path(__file__).with_name("index.json")

# In the order of the reference's index. These need only the language's own types.
_PLAIN = [
    "core",
    "stopping",
    "environment",
    "collections",
    "lookups",
    "text",
    "patterns",
    "arrays.shapes",
    "arrays.joining",
    "arrays.search",
    "arrays.distinct",
    "arrays.series",
    "arrays.elements",
    "arrays.rounding",
    "arrays.statistics",
    "arrays.extremes",
    "arrays.linear_algebra",
    "random_numbers",
]
# The files of each list below hand one another values of their own types, so they load together.
_TABLES = [
    "tables.csv_files",
    "files.tables",
    "files.json_text",
    "files.arrays",
    "files.text",
    "tables.operations",
    "tables.calendar",
    "tables.arranging",
    "tables.groups",
    "tables.splits",
    "figures.charts",
    "figures.grids",
    "figures.explanations",
    "figures.output",
]
_NETWORKS = [
    "figures.history",
    "figures.classifiers",
    "figures.streams",
    "figures.anomalies",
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
    "layers.augmentation",
    "layers.picture",
    "layers.recurrent",
    "layers.custom",
    "layers.nested",
    "layers.gate",
    "layers.tabular",
    "models.chains",
    "models.images",
    "models.sequences",
    "models.graphs",
    "models.reuse",
    "models.pretrained",
    "training.fitting",
    "training.prediction",
    "training.intervals",
    "training.metrics",
    "training.table_models",
    "training.series_models",
    "training.image_models",
    "figures.forecasts",
    "judging.cross_validation",
    "judging.explaining",
    "judging.tuning",
    "models.model_files",
    "models.export",
    "training.optimizers",
    "training.optimizers_adaptive",
    "training.optimizers_online",
    "training.schedules",
    "streams.stream_models",
    "streams.online",
    "streams.steps",
    "streams.prequential",
    "streams.learner",
    "streams.steering",
    "streams.anomalies",
    "encoders.makers",
    "encoders.codes",
    "encoders.relative",
    "media",
    "layers.attention",
    "layers.attention_layers",
]


@functools.cache
def _load(file: str) -> None:
    together = _TABLES if file in _TABLES else _TABLES + _NETWORKS
    for name in [file] if file in (*_PLAIN, "media") else together:
        importlib.import_module(f"{__name__}.{name}")


def _from_host(plain: object) -> Value:
    """A host may hand over a Model or a data frame before any script has named its builtins."""
    _load(_NETWORKS[0] if "dalang.nn" in sys.modules else _TABLES[0])
    return plain if type(plain) in TYPE_NAMES else None


def current_index() -> str:
    """What index.json should hold. This imports every builtin."""
    files = _PLAIN + _TABLES + _NETWORKS
    for file in files:
        _load(file)
    entries = {name: entry_of(declared) for name, declared in REGISTRY.declared.items()}
    names = sorted(entries, key=lambda name: files.index(_file(entries[name])))
    return json.dumps({name: vars(entries[name]) for name in names}, indent=1) + "\n"


def renew_index() -> None:
    """Rewrite index.json, and go on with what it now says."""
    INDEX.write_text(current_index(), encoding="utf-8")
    _announce()


def _file(entry: Entry) -> str:
    return entry.module.removeprefix(f"{__name__}.")


def _announce() -> None:
    REGISTRY.clear()
    for name, fields in json.loads(INDEX.read_bytes()).items():
        entry = Entry(**fields)
        REGISTRY[name] = Announced(name, entry, functools.partial(_load, _file(entry)))


CONSTANTS.update(pi=math.pi, inf=math.inf, nan=math.nan)
FOREIGN_CONVERTERS.append(_from_host)
_announce()
