"""Counting the samples that a Learner rejects."""

from collections import Counter, deque
from collections.abc import Callable

REJECTED, REJECTED_WITHIN = 25, 100
REASONS = ("not_finite", "missing", "invalid", "token", "label", "unknown_id", "rollback")
MALFORMED = "malformed"
"""The reason for an offer that would be an error in `submit`, such as one of the wrong size."""

Fault = tuple[str, str]
"""Why a sample is rejected: one of the REASONS, and what it was in this sample."""


class Rejections:
    """How many samples were rejected for each reason, and where in the stream the latest were."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.counts, self._warn = Counter[str](), warn
        self._places: deque[int] = deque(maxlen=REJECTED)

    def note(self, place: int, fault: Fault) -> None:
        reason, cause = fault
        self.counts[reason] += 1
        self._places.append(place)
        if self.counts[reason] == 1:
            self._warn(f"the Learner rejected a sample, since {cause}; `status` counts any more")

    def are_frequent(self, now: int) -> bool:
        return len(self._places) == REJECTED and now - self._places[0] < REJECTED_WITHIN
