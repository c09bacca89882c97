"""Searching settings with Optuna's tree-structured Parzen estimator."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from dalang.base.cluster import CLUSTER


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    whole: bool = False


Domain: TypeAlias = Range | Sequence[Any]
"""What a setting may be: a number in a range, or one of some choices."""


def search(
    space: Mapping[str, Domain],
    cost: Callable[[dict[str, Any]], float],
    trials: int | None,
    seconds: float | None,
    seed: int,
) -> Iterator[float]:
    """Call `cost` on settings that are likely to lower it, never twice on the same ones.

    After each call, it gives the share of the budget that is spent.
    """
    import optuna

    started, known = time.monotonic(), dict[tuple[float, ...], float]()
    most = min(trials or math.inf, math.prod(map(_size, space.values())))
    guided, blind = optuna.samplers.TPESampler(seed=seed), optuna.samplers.RandomSampler(seed + 1)
    verbosity = optuna.logging.get_verbosity()  # it belongs to a host that uses Optuna too
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=guided)
    finally:
        optuna.logging.set_verbosity(verbosity)
    distributions = {name: _distribution(domain) for name, domain in space.items()}
    while True:
        for study.sampler in itertools.chain([guided], itertools.repeat(blind)):
            trial = study.ask(distributions)
            if (point := tuple(trial.params[name] for name in space)) not in known:
                break
            study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which no sampler looks at
        settings = {
            name: float(at) if isinstance(domain, Range) else domain[int(at)]
            for (name, domain), at in zip(space.items(), point, strict=True)
        }
        known[point] = cost(settings)
        study.tell(trial, known[point])
        elapsed = CLUSTER.leaders(time.monotonic() - started)
        yield min(1, spent := max(len(known) / most, elapsed / (seconds or math.inf)))
        if spent >= 1:
            return


def _size(domain: Domain) -> float:
    if not isinstance(domain, Range):
        return len(domain)
    return domain.high - domain.low + 1 if domain.whole else math.inf


def _distribution(domain: Domain) -> Any:
    """A choice is drawn as its place. Numbers that rise are like their neighbours."""
    from optuna import distributions

    if isinstance(domain, Range):
        if domain.whole:
            return distributions.IntDistribution(int(domain.low), int(domain.high), domain.log)
        return distributions.FloatDistribution(domain.low, domain.high, domain.log)
    if all(type(choice) is float for choice in domain) and list(domain) == sorted(domain):
        return distributions.IntDistribution(0, len(domain) - 1)
    return distributions.CategoricalDistribution(range(len(domain)))
