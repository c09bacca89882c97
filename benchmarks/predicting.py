"""`predict` and `evaluate` beside PyTorch and ONNX Runtime, all given the same 64-bit input."""

import functools
import io
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from benchmarks import problems
from benchmarks.comparison import Feature
from benchmarks.harness import value_of
from benchmarks.pytorch import THREADS, Trainer, with_each_thread_count

Ways = list[tuple[str, Callable[[], Any]]]


class Workload(NamedTuple):
    name: str
    given: Callable[[], dict[str, Any]]
    chunk: int
    """The peers are faster on so many rows, which stay in the cache, than on all at once."""
    must_reach: float


def _trained(problem: problems.Problem, count: int) -> dict[str, Any]:
    """The model's scaling comes from exactly standard rows, so that the peers need none."""
    first = problem.given(512)
    for name in ["X", "y"] if problem.sample[-1] == 1 else ["X"]:
        first[name] = (first[name] - first[name].mean(axis=0)) / first[name].std(axis=0)
    return {**problem.given(count), "net": value_of("net.fit(X, y, epochs = 3)", **first)}


def _dense(problem: problems.Problem, count: int) -> Workload:
    return Workload(f"{count:,} rows, {problem.name}", lambda: _trained(problem, count), 4096, 1.5)


def _network(net: Any, X: Any, y: Any) -> torch.nn.Module:
    return Trainer(problems.design_of(net), X[:1], y[:1]).net.eval()


def _forward(chunk: int, net: Any, X: Any, y: Any) -> Callable[[], torch.Tensor]:
    peer, inputs = _network(net, X, y), torch.from_numpy(X).movedim(-1, 1)

    @torch.inference_mode()
    def predict() -> torch.Tensor:
        return torch.cat([peer(part.float()) for part in torch.split(inputs, chunk)])

    return predict


def _pytorch(chunk: int, **given: Any) -> Ways:
    return with_each_thread_count(_forward(chunk, **given))


def _pytorch_scores(chunk: int, net: Any, X: Any, y: Any) -> Ways:
    predict, labels = _forward(chunk, net, X, y), torch.from_numpy(y)

    def scores() -> list[float]:
        logits, true = predict(), labels.long()
        loss = torch.nn.functional.cross_entropy(logits, true)
        return [float(loss), float((logits.argmax(1) == true).float().mean())]

    return with_each_thread_count(scores)


def _onnx_runtime(chunk: int, net: Any, X: Any, y: Any) -> Ways:
    """It runs PyTorch's network, which has none of the checks and scaling of Dalang's export."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    inputs, file = np.moveaxis(X, -1, 1), io.BytesIO()
    example = (torch.from_numpy(inputs[:2]).float(),)
    form: dict[str, Any] = {"f": file, "input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}}
    with warnings.catch_warnings(action="ignore"):  # the newer exporter needs another package
        torch.onnx.export(_network(net, X, y), example, dynamo=False, **form)

    def way(threads: int) -> Callable[[], Any]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # That bridges its chunks. By default its threads spin on into the next side's turn.
        options.add_session_config_entry("session.intra_op.spin_duration_us", "2000")
        session = onnxruntime.InferenceSession(file.getvalue(), options)
        parts = np.split(inputs, range(chunk, len(X), chunk))
        return lambda: np.concatenate(
            [session.run(None, {"x": np.ascontiguousarray(x, np.float32)})[0] for x in parts]
        )

    return [("ONNX Runtime", way(threads)) for threads in THREADS]


def _predict(work: Workload, peers: Callable[..., Ways]) -> Feature:
    must_reach, aim = (work.must_reach, 2) if peers is _pytorch else (None, None)
    return Feature(
        f"`predict`, {work.name}",
        work.given,
        "result = net.predict(X)",
        functools.partial(peers, work.chunk),
        must_reach,
        aim,
        lambda net, X, y: net.predict(X),
        tolerance=0.01,
    )


def _evaluate(work: Workload) -> Feature:
    return Feature(
        f"`evaluate`, {work.name}",
        work.given,
        "result = net.evaluate(X, y)",
        functools.partial(_pytorch_scores, work.chunk),
        None,
        None,
        lambda net, X, y: net.evaluate(X, y),
        checked="[result.loss, result.accuracy]",
        tolerance=0.01,
    )


_MANY_ROWS = _dense(problems.SMALL, 1_000_000)
_WORKLOADS = [
    _dense(problems.SMALL, 1000),
    _MANY_ROWS,
    _dense(problems.dense(8, 32, 1), 1_000_000),
    _dense(problems.WIDE, 20_000),
    Workload("48 pictures of 112 × 112, ResNet-18", lambda: problems.RESNET_18.given(48), 16, 1.2),
]
FEATURES = [
    *(_predict(work, peers) for work in _WORKLOADS for peers in (_pytorch, _onnx_runtime)),
    _evaluate(_MANY_ROWS),
]
