"""Model files: the whole Model as named arrays and a JSON description. See docs/model-files.md."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dalang.base import exits
from dalang.base.errors import DalangError
from dalang.base.files import real_path
from dalang.nn.files import container
from dalang.nn.files.arrays import Stored, arrays_of, with_arrays
from dalang.nn.files.checks import Remake
from dalang.nn.files.description import Functions, IsBuiltin, describe, outline
from dalang.nn.functions.activations import UserFunction
from dalang.nn.layers import Detector, Mixture
from dalang.nn.model.model import Model
from dalang.nn.model.stepwise import state_of


def save_model(
    model: Model, path: Path, is_builtin: IsBuiltin = lambda function: False, probes: Any = None
) -> None:
    """Replace `path` with the whole model. Its functions are saved as names, and as `probes`."""
    description, named = describe(model, is_builtin, {})
    description |= {"probes": probes} if probes else {}
    container.write(path, description, named | arrays_of(model), private=holds_rows(model))
    exits.cancel(real_path(path))  # an earlier checkpoint that failed must not replace this at exit


def holds_rows(model: Model) -> bool:
    """Whether it remembers any of its samples."""
    if isinstance(model.layers[0], Mixture):
        return bool(model.state.stats[0]["memory"].held)
    if isinstance(model.layers[0], Detector):
        return bool(model.state.stats[0]["recent"].held.any())
    if model.encoding and model.encoding.get("series"):
        return True
    own = state_of(model)
    return bool((own and own["seen"]) or (model.replay and len(model.replay.rows)))


def load_model(
    path: Path,
    functions: Mapping[str, UserFunction] | None = None,
    find_builtin: Callable[[str], UserFunction | None] = lambda name: None,
    remake: Remake = lambda spec: spec,
    check_probes: Callable[[Any], None] = lambda probes: None,
) -> Model:
    description, arrays = container.read(path)
    with container.interpreting(path):
        stored, probes = Stored(arrays), description.pop("probes", [])
        model = outline(description, Functions(functions or {}, find_builtin), remake, stored)
        check_probes(probes)
        try:
            return with_arrays(model, stored)
        except DalangError as misfit:
            raise container.Malformed(misfit.message) from None
