"""The progress bar of a `fit`."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from dalang.nn.training import Progress

_QUIET_SECONDS = 0.5  # a fit that is over by then shows nothing
_FORMAT = "epoch {n:.0f}/{total} |{bar:12}| {remaining} left{postfix}"  # fits 80 columns


@contextlib.contextmanager
def progress_bar(epochs: int) -> Iterator[Callable[[Progress], None] | None]:
    """Give a function that draws on standard error, if that is a terminal. It leaves no trace."""
    if sys.stderr is None or not sys.stderr.isatty():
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
