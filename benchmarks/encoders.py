"""Incremental PCA beside scikit-learn, and the time that a closed gate saves."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA, IncrementalPCA

from benchmarks.harness import Result, duration, script, seconds, side_by_side, value_of

Array = NDArray[np.float64]

HEIGHT, WIDTH, COMPONENTS = 36, 64, 16
FRAMES, MOMENTS = 200, 200
GATED = {
    "two convolutions": """(
        conv2d_layer(1, 16, 3, activation = "relu"), maxpool_layer(2),
        conv2d_layer(16, 32, 3, activation = "relu"), global_pool_layer(), dense_layer(32, 16)
    )""",
    "2304-64-16": """(
        flatten_layer(), dense_layer(2304, 64, activation = "relu"), dense_layer(64, 16)
    )""",
}


def film(count: int) -> Array:
    """A bright blob that wanders over a noisy background."""
    random = np.random.default_rng(0)
    time = np.arange(count)[:, None, None, None] / 20
    y, x, _ = np.ogrid[:HEIGHT, :WIDTH, :1]
    distances = (y - 18 - 12 * np.sin(time)) ** 2 + (x - 32 - 24 * np.cos(0.7 * time)) ** 2
    return np.asarray(np.exp(-distances / 50) + 0.02 * random.normal(size=distances.shape))


def _errors(ours: Any, theirs: Any, frames: Array) -> str:
    rows = frames.reshape(len(frames), -1)
    mine = value_of("mean(pca.reconstruction_error(frames))", pca=ours, frames=frames)
    peer = ((theirs.inverse_transform(theirs.transform(rows)) - rows) ** 2).mean()
    if mine > 1.01 * peer:
        raise AssertionError(f"the components lose more than the peer's: {mine} against {peer}")
    return f"squared error {mine:.3g} against {peer:.3g}"


def _streamed_pca() -> Result:
    frames = film(FRAMES)
    rows = frames.reshape(FRAMES, -1).astype(np.float32)

    def scikit_learn() -> Any:
        pca = IncrementalPCA(COMPONENTS).partial_fit(rows[:COMPONENTS])  # it needs so many at first
        for row in rows[COMPONENTS:]:
            pca.partial_fit(row[None].copy(), check_input=False)
        return pca

    ours = script("pca_stream.da", frames=frames)
    note = f"first run {duration(seconds(ours))}; {_errors(ours(), scikit_learn(), frames)}"
    mine, peer = side_by_side(ours, scikit_learn)
    name = f"`incremental_pca`, one {HEIGHT} × {WIDTH} frame, {COMPONENTS} components"
    return Result(name, "scikit-learn", mine / FRAMES, peer / (FRAMES - COMPONENTS), 3, 10, note)


def _fitted_pca() -> Result:
    frames = film(5000)[:, ::3, ::2].copy()
    rows = frames.reshape(len(frames), -1)
    ours = partial(value_of, f"incremental_pca({COMPONENTS}).fit(frames)", frames=frames)
    peer = partial(PCA(COMPONENTS).fit, rows)
    name = f"`incremental_pca`, `fit`, {len(rows)} × {rows.shape[1]}"
    note = _errors(ours(), peer(), frames)
    return Result(name, "scikit-learn", *side_by_side(ours, peer), must_reach=0.5, note=note)


def _gate(name: str, learns: bool) -> Result:
    loud = {"sound": np.ones(8), "frame": film(1)[0]}
    net = value_of(
        f"""
        layers = (gate_layer({GATED[name]}, 0.5), dense_layer(16, 1))
        out = (input_node("sound"), input_node("frame")) |> connect(layers)
        graph(out, seed = 1, scale = true).learn_one(loud, 1)
        """,
        loud=loud,
    )
    stream = partial(script, "gated_stream.da", net=net, count=MOMENTS, learns=learns)
    times = side_by_side(stream(moment={"sound": np.zeros(8), "frame": None}), stream(moment=loud))
    workload = f"`{'learn_one' if learns else 'predict_one'}`, a closed gate before {name}"
    return Result(workload, "the open gate", times[0] / MOMENTS, times[1] / MOMENTS)


def results() -> Iterator[Result]:
    yield _streamed_pca()
    yield _fitted_pca()
    for name in GATED:
        yield _gate(name, learns=False)
        yield _gate(name, learns=True)
