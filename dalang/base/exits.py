"""Work that must be done before the process ends.

The `da` command does it itself, so that a failure sets its exit status. In a host program it is
done as Python exits.
"""

import atexit
import sys
from collections.abc import Callable

from dalang.base.errors import DalangError

_PENDING: dict[Callable[[], object], None] = {}


def at_exit(work: Callable[[], object]) -> None:
    # Registered afresh, so that it runs before the exit handlers of what has been loaded since.
    atexit.unregister(_finish_in_host)
    atexit.register(_finish_in_host)
    _PENDING[work] = None


def cancel(work: Callable[[], object]) -> None:
    _PENDING.pop(work, None)


def finish() -> list[DalangError]:
    """Do all that is pending, and give the errors that it met."""
    errors = []
    while _PENDING:
        try:
            _PENDING.popitem()[0]()
        except DalangError as error:
            errors.append(error)
    return errors


def _finish_in_host() -> None:
    for error in finish():
        print(f"error: {error.message}", file=sys.stderr)
