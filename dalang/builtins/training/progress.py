"""The progress bar of a `fit`."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from dalang.nn.train.training import Progress

_QUIET_SECONDS = 0.5  # a fit that is over by then shows nothing
_FORMAT = "epoch {n:.0f}/{total} |{bar:12}| {remaining} left{postfix}"  # fits 80 columns


@contextlib.contextmanager
def progress_bar(epochs: int) -> Iterator[Callable[[Progress], None] | None]:
    """Give a function that draws on standard error, if someone sees that. It leaves no trace."""
    if not _is_watched():
        yield None
        return
    from tqdm import tqdm

    with tqdm(
        total=epochs,
        leave=False,
        delay=_QUIET_SECONDS,
        miniters=0,
        dynamic_ncols=True,
        bar_format=_FORMAT,
    ) as bar:

        def report(progress: Progress) -> None:
            held_out = "" if progress.val_loss is None else f", validation {progress.val_loss:.4g}"
            bar.set_postfix_str(f"loss {progress.loss:.4g}{held_out}", refresh=False)
            bar.n = progress.epochs_done
            bar.update(0)

        yield report


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell, which both redraw a line."""
    cell = getattr(sys.modules.get("ipykernel.iostream"), "OutStream", ())
    return isinstance(sys.stderr, cell) or (sys.stderr is not None and sys.stderr.isatty())
