"""The progress bars of a `fit` and of longer jobs, and what Ctrl-C leaves of one."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

from dalang.interp.binding.context import context
from dalang.nn.model.model import Model
from dalang.nn.train.training import Progress

_QUIET_SECONDS = 0.5  # a fit that is over by then shows nothing
_FORMAT = "epoch {n:.0f}/{total} |{bar:12}| {remaining} left{postfix}"  # fits 80 columns


@contextlib.contextmanager
def progress_bar(epochs: int) -> Iterator[Callable[[Progress], None] | None]:
    """Give a function that draws on standard error, if someone sees that. It leaves no trace."""
    if not _is_watched():
        yield None
        return
    with _bar(epochs, _FORMAT) as bar:

        def report(progress: Progress) -> None:
            held_out = "" if progress.val_loss is None else f", validation {progress.val_loss:.4g}"
            _move(bar, progress.epochs_done, f"loss {progress.loss:.4g}{held_out}")

        yield report


@contextlib.contextmanager
def share_bar(title: str) -> Iterator[Callable[..., None]]:
    """The same for any job. The function takes the share that is done, and maybe a remark."""
    if not _is_watched():
        yield lambda *progress: None
        return
    with _bar(1, title + " {percentage:.0f}% |{bar:12}| {remaining} left{postfix}") as bar:
        yield functools.partial(_move, bar)


def keeping_unfinished(save: Callable[[Model], None] | None) -> Callable[[Model], None] | None:
    """A checkpoint that also hands the model to the REPL or the notebook, on Ctrl-C."""
    if (keep := context().keep_unfinished) is None:
        return save

    def checkpoint(model: Model) -> None:
        if isinstance(sys.exception(), KeyboardInterrupt) and model.steps:
            keep(model)
        if save:
            save(model)

    return checkpoint


def _bar(total: int, bar_format: str) -> Any:
    from tqdm import tqdm

    return tqdm(
        total=total,
        leave=False,
        delay=_QUIET_SECONDS,
        miniters=0,
        dynamic_ncols=True,
        bar_format=bar_format,
    )


def _move(bar: Any, done: float, remark: str = "") -> None:
    bar.set_postfix_str(remark, refresh=False)
    bar.n = done
    bar.update(0)


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell, which both redraw a line."""
    cell = getattr(sys.modules.get("ipykernel.iostream"), "OutStream", ())
    return isinstance(sys.stderr, cell) or (sys.stderr is not None and sys.stderr.isatty())
