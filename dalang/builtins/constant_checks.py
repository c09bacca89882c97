"""Which written constants a parameter takes, in a form that the index can hold.

Its checks are code, so the index keeps their verdict on some samples. A number passes if the
samples on both sides of it did. What no sample speaks for is left to the checks themselves.
"""

import bisect

from dalang.interp.binding.parameters import Accepts, Mismatch
from dalang.interp.values.types import Value

_WHOLE = [-1.0, 0.0, 1.0, 2.0, 3.0, 10.0, 101.0, 1000.0, 100_001.0, 1e6, 1e9]
_FRACTIONS = [1e-12, 1e-5, 0.01, 0.5, 1 - 1e-9, 1 + 1e-9, 1000.5]
_SAMPLES: list[Value] = [None, False, True, "any text", *_WHOLE, *_FRACTIONS]
_PLACES = {repr(sample): place for place, sample in enumerate(_SAMPLES)}


def is_accepted(expected: Accepts, sample: Value) -> bool:
    try:
        expected.convert(sample)
    except Mismatch:
        return False
    return True


def verdicts(expected: Accepts) -> str:
    """For each sample, "+" if it is accepted and "-" if not."""
    return "".join("+" if is_accepted(expected, sample) else "-" for sample in _SAMPLES)


def passes(constant: Value, verdicts: str) -> bool:
    """Whether these verdicts show that the constant is accepted."""
    samples = ["any text" if isinstance(constant, str) and constant else constant]
    if isinstance(constant, float):
        ladder = _WHOLE if constant.is_integer() else _FRACTIONS
        if ladder[0] < constant < ladder[-1] and constant not in ladder:
            above = bisect.bisect(ladder, constant)
            samples = [ladder[above - 1], ladder[above]]
    return all(repr(x) in _PLACES and verdicts[_PLACES[repr(x)]] == "+" for x in samples)
