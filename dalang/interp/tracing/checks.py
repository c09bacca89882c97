"""Checks on traced values, which can be made only when the compiled program has run."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from dalang.base.errors import DalangError
from dalang.interp.tracing.branches import without_gradient
from dalang.interp.values.arrays import is_traced, namespace

Complaint = Callable[[float], DalangError]
"""Words the error for a bad value."""


class Checks(NamedTuple):
    """What a trace has required."""

    findings: list[Any]
    """For each check, a traced pair: 1 if it failed, and the first bad value."""
    complaints: list[Complaint]


_COLLECTED: ContextVar[Checks | None] = ContextVar("dalang_checks", default=None)


def require(good: Any, values: Any, complaint: Complaint) -> None:
    """Raise for the first of `values` that is not `good`: now, or else once they are known.

    A layer's program cannot raise, so the caller must also let a bad traced value give NaN.
    """
    if not is_traced(good):
        if not good.all():
            raise complaint(float(values[~good][0]))
    elif good.size and (checks := _COLLECTED.get()):
        bad = ~good.ravel()
        finding = namespace(good).stack([bad.any(), values.ravel()[bad.argmax()]])
        checks.findings.append(without_gradient(finding.astype(float)))
        checks.complaints.append(complaint)


@contextlib.contextmanager
def collecting() -> Iterator[Checks]:
    """Gather the checks of one trace, apart from those of any trace around it."""
    outside = _COLLECTED.set(checks := Checks([], []))
    try:
        yield checks
    finally:
        _COLLECTED.reset(outside)


def settle(findings: Any, complaints: Sequence[Complaint]) -> None:
    """Require that no check has failed. `findings` holds their pairs, end to end."""
    for at, complaint in enumerate(complaints):
        failed, value = findings[2 * at : 2 * at + 2].reshape(2, 1)
        require(failed == 0, value, complaint)
