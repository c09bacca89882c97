"""What the server measures of itself, for `/status`, the page and Prometheus."""

import functools
import math
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from dalang.frontends.serving.service import Service

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_TIMED_REQUESTS, _KEPT_ERRORS = 2000, 300
_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
_HEALTHS = ("warming_up", "nominal", "drifting", "degraded")
_COUNTERS = {
    "predicted": "Rows that were answered.",
    "learned": "Rows that were learned.",
    "forgotten": "Rows that were given up while they waited for a label.",
}
_GAUGES = {
    "steps": "Updates that the model has had.",
    "queued": "Rows that wait to be learned.",
    "pending": "Rows that wait for a label.",
    "recent_error": "The absolute error, or the share of wrong labels, over about 200 rows.",
    "naive_error": "The same for the better naive baseline.",
}


class Monitor(Collector):
    def __init__(self, service: Service) -> None:
        self._service, self._registry = service, CollectorRegistry()
        self._seconds, self._codes = deque[float](maxlen=_TIMED_REQUESTS), Counter[int]()
        self.errors = deque[tuple[int, float, float]](maxlen=_KEPT_ERRORS)
        """Now and then: the rows learned, the recent error and the naive one."""
        timings = Histogram(
            "dalang_request_seconds",
            "The time that a request for rows took.",
            ["path", "code"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._timing = functools.cache(timings.labels)
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def count(self, path: str, code: int, seconds: float) -> None:
        self._timing(path, code).observe(seconds)
        self._seconds.append(seconds)
        self._codes[code] += 1

    def note_errors(self) -> None:
        now = self._service.status()
        point: Any = tuple(map(now.get, ("learned", "recent_error", "naive_error")))
        if None not in point and not (self.errors and self.errors[-1][0] == point[0]):
            self.errors.append(point)

    def status(self) -> dict[str, Any]:
        times = sorted(self._seconds)
        shares = {"p50_ms": 50, "p99_ms": 99}
        return (
            self._service.status()
            | {"responses": {str(code): count for code, count in sorted(self._codes.items())}}
            | {
                x: 1000 * times[len(times) * at // 100] if times else None
                for x, at in shares.items()
            }
        )

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        now = self._service.status()
        for name in (name for name in _COUNTERS if name in now):
            yield CounterMetricFamily(f"dalang_{name}", _COUNTERS[name], now[name])
        for name in (name for name in _GAUGES if name in now):
            value = math.nan if now[name] is None else now[name]
            yield GaugeMetricFamily(f"dalang_{name}", _GAUGES[name], value)
        if "alarms" in now:
            last = now["alarms"][-1]["row"] if now["alarms"] else -1
            yield GaugeMetricFamily("dalang_last_alarm_row", "The latest alarm's row, or -1.", last)
        rejected = CounterMetricFamily("dalang_rejected", "Rows not learned.", labels=["reason"])
        for reason, count in now.get("rejections", {}).items():
            rejected.add_metric([reason], count)
        health = GaugeMetricFamily("dalang_health", "1 for the present state.", labels=["state"])
        for state in _HEALTHS:
            health.add_metric([state], state == now["health"])
        yield from (rejected, health)
