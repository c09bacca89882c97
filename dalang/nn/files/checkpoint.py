"""A model file that training writes again and again, and that never loses what it holds."""

import contextlib
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from dalang.base import exits
from dalang.base.cache import cache_folder
from dalang.base.errors import DalangError
from dalang.base.files import keeps_files, real_path, scratch_beside
from dalang.base.wording import counted
from dalang.nn.files import container, save_model
from dalang.nn.files.description import IsBuiltin, describe
from dalang.nn.model.model import Model

_LOCK_FILES = 64  # paths share them, so that they do not pile up
_LONGEST_TURN = 10  # seconds; a program that is suspended must not hold up the others


class Checkpoint:
    """Raises at once unless what `model` becomes can be saved at `path`, with nothing lost."""

    def __init__(
        self, model: Model, path: Path, is_builtin: IsBuiltin = lambda function: False
    ) -> None:
        self.path, self._is_builtin = path, is_builtin
        self.place = real_path(path)  # a host may change its working folder meanwhile
        self._own: tuple[int, ...] | None = None  # the stamp of the file that it last wrote
        self.probes: object = None
        """What `save_model` is to record of the functions. A writer's thread cannot run them."""
        self.spare: Path | None = None
        """If set, a file that another program has put in place stays, and saves go here."""
        self.failing = False
        """True from a save that fails until one that succeeds."""
        self.require_storable(model)
        try:
            with scratch_beside(self.place):
                pass
        except OSError as error:
            missing = isinstance(error, FileNotFoundError | NotADirectoryError)
            cause = (
                f"there is no folder {path.parent}" if missing else "its folder takes no new file"
            )
            raise DalangError(f"cannot write the checkpoint {path}: {cause}") from error
        self._require_no_better(model, path)

    def require_storable(self, model: Model) -> None:
        describe(model, self._is_builtin, {})

    def save(self, model: Model) -> None:
        """It may replace its own file with an earlier model, as early stopping does."""
        if not keeps_files():
            return
        with _turn_at(self.place):
            if self.spare and self._own and self._stamp() not in (None, self._own):
                save_model(model, self.spare, self._is_builtin, self.probes)
                raise DalangError(f"{self.path} has been replaced, so it went to {self.spare}")
            if self._stamp() != self._own:  # another program has written here
                self._require_no_better(model, self.place)
            try:
                save_model(model, self.place, self._is_builtin, self.probes)
            except MemoryError:
                raise DalangError(f"cannot write {self.path}: out of memory") from None
            self._own = self._stamp()

    def try_to_save(self, model: Model, warn: Callable[[str], None]) -> None:
        """A failure must not cost the training. The first of a run of them is reported."""
        try:
            self.save(model)
        except DalangError as error:
            if not self.failing:
                warn(f"the checkpoint was not written: {error.message}")
            self.failing = True
        else:
            self.failing = False

    def save_at_exit(self, model: Model) -> None:
        """A last try, unless a model is saved there first. If it fails, so does the command."""
        exits.at_exit(self.place, lambda: self.save(model))

    def _stamp(self) -> tuple[int, ...] | None:
        with contextlib.suppress(OSError):
            status = self.place.stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None

    def _require_no_better(self, model: Model, path: Path) -> None:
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
            written = f'"{self.path.as_posix()}"'
            raise DalangError(
                f"the checkpoint {self.path} holds a model trained for {counted(steps, 'step')}, "
                f"and would be replaced by one trained for {model.steps}",
                f"to resume, write `if file_exists({written}); net = load_model({written}); end` "
                "and go on training net; to start again, delete the file or choose another path",
            )


@contextlib.contextmanager
def _turn_at(path: Path) -> Iterator[None]:
    """Keep this user's other programs from writing the checkpoint meanwhile, if the cache can."""
    import filelock

    with contextlib.ExitStack() as held:
        if folder := cache_folder("locks"):
            name = str(zlib.crc32(bytes(path)) % _LOCK_FILES)
            with contextlib.suppress(OSError):
                held.enter_context(filelock.FileLock(folder / name, _LONGEST_TURN))
        yield
