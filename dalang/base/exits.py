"""Work that must be done before the process ends.

The `da` command does it itself, so that a failure sets its exit status. In a host program it is
done as Python exits.
"""

import atexit
import sys
from collections.abc import Callable, Hashable

from dalang.base import forks
from dalang.base.errors import DalangError

_PENDING: dict[Hashable, Callable[[], object]] = {}
forks.in_child(_PENDING.clear)  # that work is the parent's to do


def at_exit(key: Hashable, work: Callable[[], object]) -> None:
    """It takes the place of any earlier work with this key."""
    # Registered afresh, so that it runs before the exit handlers of what has been loaded since.
    atexit.unregister(_finish_and_report)
    atexit.register(_finish_and_report)
    _PENDING[key] = work


def cancel(key: Hashable) -> None:
    _PENDING.pop(key, None)


def finish() -> list[DalangError]:
    """Do all that is pending, and give the errors that it met."""
    errors = []
    while _PENDING:
        try:
            _PENDING.popitem()[1]()
        except DalangError as error:
            errors.append(error)
        except BaseException:  # Ctrl-C abandons only the work that it falls in
            _finish_and_report()
            raise
    return errors


def _finish_and_report() -> None:
    for error in finish():
        print(f"error: {error.message}", file=sys.stderr)
