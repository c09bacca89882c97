"""Model files: the whole Model as named arrays and a JSON description. See docs/model-files.md."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.nn.activations import UserFunction
from dalang.nn.files import container
from dalang.nn.files.arrays import Stored, arrays_of, with_arrays
from dalang.nn.files.description import Functions, IsBuiltin, describe, outline
from dalang.nn.model import Model

__all__ = ["check_checkpoint", "load_model", "save_model"]


def save_model(model: Model, path: Path, is_builtin: IsBuiltin = lambda function: False) -> None:
    """Replace `path` with the whole model. A function inside it is saved as its name."""
    description, named = describe(model, is_builtin)
    container.write(path, description, named | arrays_of(model))


def load_model(
    path: Path,
    functions: Mapping[str, UserFunction] | None = None,
    find_builtin: Callable[[str], UserFunction | None] = lambda name: None,
) -> Model:
    description, arrays = container.read(path)
    with container.interpreting(path):
        stored = Stored(arrays)
        model = outline(description, Functions(functions or {}, find_builtin), stored)
        try:
            return with_arrays(model, stored)
        except DalangError as misfit:
            raise container.Malformed(misfit.message) from None


def check_checkpoint(
    model: Model, path: Path, is_builtin: IsBuiltin = lambda function: False
) -> None:
    """Raise unless what `model` becomes can be saved at `path`, with no training lost there."""
    describe(model, is_builtin)
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        missing = isinstance(error, FileNotFoundError | NotADirectoryError)
        cause = f"there is no folder {path.parent}" if missing else "its folder takes no new file"
        raise DalangError(f"cannot write the checkpoint {path}: {cause}") from error
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    try:
        description = container.read(path)[0]
        with container.interpreting(path):
            steps = int(description["steps"])
    except DalangError as error:
        raise DalangError(
            f"{error.message}, so a checkpoint will not replace it",
            "choose another path, or move the file away",
        ) from None
    if steps > model.steps:
        written = f'"{path.as_posix()}"'
        raise DalangError(
            f"the checkpoint {path} holds a model trained for {counted(steps, 'step')}, "
            f"and would be replaced by one trained for {model.steps}",
            f"to resume, write `if file_exists({written}); net = load_model({written}); end` "
            "and go on training net; to start again, delete the file or choose another path",
        )
