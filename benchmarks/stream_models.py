"""The stream models beside River, on recorded streams: `python -m benchmarks.stream_models FOLDER`.

Each CSV file in the folder is a stream, whose column `y` is a class if it holds whole numbers. It
prints the table of docs/streams.md, and exits with status 1 if a figure is short of its target.
"""

import argparse
import functools
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from river import forest, linear_model, neighbors, preprocessing, tree

import dalang
from benchmarks.harness import in_turns, seconds, value_of

_WARM_UP = 10  # rows that are not scored
_FIRST_ROWS, _SHUFFLES, _SHUFFLED = 50, 20, ("phishing", "segments")


def _peers(classifies: bool) -> dict[str, Callable[[], Any]]:
    def scaled(model: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: preprocessing.StandardScaler() | model()

    def seeded(model: Callable[..., Any]) -> Callable[[], Any]:
        return functools.partial(model, seed=1)

    def nearest(model: Callable[..., Any]) -> Callable[[], Any]:
        return scaled(lambda: model(engine=neighbors.LazySearch(window_size=200)))

    if classifies:
        return {
            "ARF": seeded(forest.ARFClassifier),
            "AMF": seeded(forest.AMFClassifier),
            "HAT": seeded(tree.HoeffdingAdaptiveTreeClassifier),
            "neighbours": nearest(neighbors.KNNClassifier),
            "linear": scaled(linear_model.SoftmaxRegression),
        }
    return {
        "ARF": seeded(forest.ARFRegressor),
        "AMF": seeded(forest.AMFRegressor),
        "HAT": scaled(seeded(tree.HoeffdingAdaptiveTreeRegressor)),
        "neighbours": nearest(neighbors.KNNRegressor),
        "linear": scaled(linear_model.LinearRegression),
    }


class _Stream:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.table, self.y = dalang.Table(frame), frame.y.to_numpy()
        self.classifies = self.y.dtype.kind == "i"
        self.rows = list(zip(frame.drop(columns="y").to_dict("records"), frame.y, strict=True))
        kind = "classifier" if self.classifies else "regressor"
        self.empty = value_of(f'stream_{kind}("y", seed = 1)')

    def error(self, predictions: Any, start: int = _WARM_UP) -> float:
        found, truth = np.array(predictions[start:], float), self.y[start:]
        return float(np.mean(found != truth if self.classifies else abs(found - truth)))

    def prequential(self) -> Any:
        return self.empty.prequential(self.table)["predictions"]

    def loop(self) -> None:
        model = self.empty
        for x, y in self.rows:
            model.predict_one(x)
            model = model.learn_one(x, y)

    def river(self, make: Callable[[], Any]) -> list[Any]:
        model, predictions = make(), []
        for x, y in self.rows:
            predictions.append(model.predict_one(x))
            model.learn_one(x, y)
        return predictions


def _compare(name: str, stream: _Stream) -> list[float]:
    """Prints a row, and gives its three ratios."""
    peers = _peers(stream.classifies)
    errors = {peer: stream.error(stream.river(make)) for peer, make in peers.items()}
    best, last = min(errors, key=errors.__getitem__), stream.error(np.roll(stream.y, 1))
    first_call, ours = seconds(stream.prequential), stream.error(stream.prequential())
    stream.loop()
    sides = stream.prequential, stream.loop, functools.partial(stream.river, peers["ARF"])
    whole, loop, theirs = (1e6 * time / len(stream.y) for time in in_turns(sides, 3))
    ratio = ours / min(errors[best], last)
    print(
        f"| {name}{'' if stream.classifies else ' (MAE)'} | {last:.3f} | {errors[best]:.3f} {best} "
        f"| {ours:.3f} | {ratio:.2f} | {theirs:.0f} | {whole:.0f} | {loop:.0f} "
        f"| {first_call:.1f} |",
        flush=True,
    )
    return [ratio, theirs / whole, theirs / loop]


def _first_rows(name: str, frame: pd.DataFrame) -> bool:
    """Whether the accuracy on the first rows is within 0.02 of that of River's best there."""
    streams = [_Stream(frame.sample(_FIRST_ROWS, random_state=n)) for n in range(_SHUFFLES)]
    ours = 1 - statistics.mean(x.error(x.prequential(), 1) for x in streams)
    theirs = max(
        1 - statistics.mean(x.error(x.river(make), 1) for x in streams)
        for make in _peers(True).values()
    )
    print(f"accuracy on the first {_FIRST_ROWS} rows of {name}: {ours:.3f}; River {theirs:.3f}")
    return ours >= theirs - 0.02


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.csv*"))
    frames = {path.name.partition(".")[0]: pd.read_csv(path) for path in paths}
    if not frames:
        parser.error("the folder has no CSV file")
    print(
        "| stream | last target | River's best | Dalang | ratio | ARF, µs a row "
        "| `prequential`, µs | Python loop, µs | first call, s |\n" + "| --- " * 9 + "|"
    )
    ratios = np.array([_compare(name, _Stream(frame)) for name, frame in frames.items()])
    error, whole, loop = np.exp(np.log(ratios).mean(axis=0))
    print(f"\ngeometric means: error {error:.3f}; speed {whole:.2f}×, and {loop:.2f}× in a loop")
    met = [error <= 0.67, ratios[:, 0].max() <= 1.03, whole >= 2, loop >= 1]
    met += [_first_rows(name, frames[name]) for name in _SHUFFLED if name in frames]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
