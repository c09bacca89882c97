"""Using a trained model, keeping it in a file, and training on a table as it comes."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn import compose, impute, neural_network, pipeline, preprocessing
from sklearn.exceptions import ConvergenceWarning

import dalang
from benchmarks import problems
from benchmarks.comparison import Feature, Peers, peer
from benchmarks.harness import value_of
from benchmarks.pytorch import Trainer, with_each_thread_count

_CHUNK = 4096  # rows; PyTorch is faster on chunks that stay in the cache than on all at once


def _trained(problem: problems.Problem, count: int) -> dict[str, Any]:
    """The model's scaling comes from exactly standard rows, so that the peer needs none."""
    first = problem.given(512)
    regressing = problem.draw is problems.rows and problem.sample[-1] == 1
    for name in ["X", "y"] if regressing else ["X"]:
        first[name] = (first[name] - first[name].mean(axis=0)) / first[name].std(axis=0)
    return {**problem.given(count), "net": value_of("net.fit(X, y, epochs = 3)", **first)}


def _pytorch(work: Callable[[Trainer], Any]) -> Peers:
    def peers(net: Any, X: Any, y: Any) -> list[tuple[str, Callable[[], Any]]]:
        trainer = Trainer(problems.design_of(net), X, y)
        trainer.step(trainer.X[:1], trainer.y[:1])  # so that the optimizer has a state to save
        stepped = trainer.optimizer
        trainer.restart()
        trainer.optimizer = stepped
        return with_each_thread_count(torch.inference_mode()(lambda: work(trainer)))

    return peers


def _predict(peer: Trainer, chunk: int = _CHUNK) -> Any:
    return torch.cat([peer.net(part) for part in torch.split(peer.X, chunk)])


def _predicting(problem: problems.Problem, sizes: tuple[int, int], chunk: int = _CHUNK) -> Feature:
    return Feature(
        f"`predict`, {{}} rows, {problem.name}",
        sizes,
        lambda count: _trained(problem, count),
        "result = net.predict(X)",
        _pytorch(lambda peer: _predict(peer, chunk)),
        lambda net, X, y: net.predict(X),
        tolerance=0.01,
    )


def _predict_each(peer: Trainer) -> Any:
    for row in range(len(peer.X)):
        result = peer.net(peer.X[row])
    return result[None]


def _evaluate(peer: Trainer) -> list[float]:
    out = _predict(peer)
    counts = torch.bincount(10 * peer.y + out.argmax(1), minlength=100).view(10, 10)
    f1 = 2 * counts.diag() / (counts.sum(0) + counts.sum(1))
    return [float(x) for x in (peer.loss(out, peer.y), counts.trace() / len(out), f1.mean())]


def _save_and_load(peer: Trainer) -> Any:
    torch.save({"net": peer.net.state_dict(), "adam": peer.optimizer.state_dict()}, "net.pt")
    return torch.load("net.pt")["net"]["0.weight"].T


def _reloaded(net: Any, **_: Any) -> Any:
    net.save_model("net.safetensors")
    return dalang.load_model("net.safetensors")


def _table(count: int) -> dict[str, Any]:
    """Eight columns of numbers with gaps, two of text, and a label that depends on both kinds."""
    random = np.random.default_rng(0)
    numbers, groups = random.normal(size=(count, 8)), random.integers(6, size=(count, 2))
    label = np.where(numbers[:, :3].sum(axis=1) + groups[:, 0] % 2 > 0.5, "yes", "no")
    numbers[random.random(numbers.shape) < 0.02] = np.nan
    texts = {name: np.char.add(name, groups[:, i].astype(str)) for i, name in enumerate("st")}
    return {"data": pd.DataFrame(100 * numbers, columns=list("abcdefgh")).assign(**texts, y=label)}


def _fit_table(data: Any) -> tuple[Any, Any]:
    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    columns = (numbers, list("abcdefgh")), (preprocessing.OneHotEncoder(), list("st"))
    network = neural_network.MLPClassifier(
        64, batch_size=32, max_iter=10, early_stopping=True, validation_fraction=0.15
    )
    narrowing = preprocessing.FunctionTransformer(np.float32)
    whole = pipeline.make_pipeline(compose.make_column_transformer(*columns), narrowing, network)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return whole.fit(data, data["y"] == "yes"), data


FEATURES = [
    Feature(
        "`predict`, {} rows one at a time, 64-64-10",
        (2000, 200),
        lambda count: _trained(problems.SMALL, count),
        "for x in X; result = net.predict(x); end",
        _pytorch(_predict_each),
        lambda net, X, y: [net.predict(x) for x in X][-1],
        tolerance=0.01,
    ),
    _predicting(problems.SMALL, (1_000_000, 100_000)),
    _predicting(problems.dense(8, 32, 1), (1_000_000, 100_000)),
    _predicting(problems.WIDE, (20_000, 2000)),
    _predicting(problems.CNN, (2560, 256), chunk=64),
    Feature(
        "`evaluate`, {} rows, 64-64-10",
        (200_000, 20_000),
        lambda count: _trained(problems.SMALL, count),
        "result = net.evaluate(X, y)",
        _pytorch(_evaluate),
        lambda net, X, y: net.evaluate(X, y),
        checked="[result.loss, result.accuracy, result.f1]",
        tolerance=0.001,
    ),
    Feature(
        "`save_model` and `load_model`, 784-{}-10, with Adam's state",
        (2560, 256),
        lambda width: _trained(problems.dense(784, width, 10), 1),
        'net.save_model("net.safetensors"); result = load_model("net.safetensors")',
        _pytorch(_save_and_load),
        _reloaded,
        checked="result.params[0].w",
    ),
    Feature(
        "`fit_table`, {} × 11, text and gaps, 10 epochs",
        (20_000, 2000),
        _table,
        'result = {net = fit_table(data, "y", epochs = 10, seed = 1), data = data}',
        peer("scikit-learn", _fit_table),
        checked="result.net.evaluate(result.data).accuracy",
        peer_checked=lambda found: found[0].score(found[1], found[1]["y"] == "yes"),
        tolerance=0.05,
    ),
]
