"""Giving a traced function the same answers again from files, the clock or the host."""

import functools
from collections import Counter
from collections.abc import Hashable
from typing import Any

from dalang.interp.values.types import PLAIN, TYPE_NAMES, Value

# These lists name what is known to be safe, so a builtin or a type that they miss is merely slow.
_SELF_CONTAINED = tuple(
    f"dalang.builtins.{name}"
    for name in """arrays. collections core foundations. layers.attention lookups random_numbers
    stopping tables.operations text training.metrics training.prediction""".split()  # noqa: SIM905
)
_UNCHANGING = frozenset({"Number", "Bool", "None", "String", "Table", "Model"})


def is_outside(part: Hashable) -> bool:
    """Whether this builtin, or a value of this type, may give something new at each use."""
    if isinstance(part, type):
        return TYPE_NAMES.get(part) not in _UNCHANGING
    builtin = getattr(part, "builtin", None)
    return builtin is not None and not (
        builtin.is_standard and builtin.body.__module__.startswith(_SELF_CONTAINED)
    )


class Replay:
    """For one run of a function: its outside builtins give what they gave in the first run."""

    def __init__(self, readings: dict[Hashable, Value]) -> None:
        self._readings = readings
        self._turns: Counter[Hashable] = Counter()

    def builtins(self, standard: dict[str, Any]) -> dict[str, Any]:
        """The same table of a script's builtins, with a stand-in for each outside one."""
        return {name: self.of(x) for name, x in list(standard.items())}

    def of(self, builtin: Any) -> Any:
        """What stands in for an entry of that table."""
        if not hasattr(builtin, "builtin") or not is_outside(builtin):
            return builtin

        @functools.wraps(builtin)
        def replayed(*given: Value, **named: Value) -> Value:
            if not PLAIN.issuperset(map(type, (*given, *named.values()))):
                return builtin(*given, **named)
            question = builtin, repr((given, named))
            self._turns[question] += 1
            if (key := (question, self._turns[question])) in self._readings:
                return self._readings[key]
            answer = builtin(*given, **named)
            if TYPE_NAMES.get(type(answer)) != "Stream":  # which one run would use up
                self._readings[key] = answer
            return answer

        return replayed
