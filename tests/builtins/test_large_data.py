"""`fit` and `fit_table` on data that comes in pieces. Pieces are tiny here, so files can be."""

import errno
import tempfile

import numpy as np
import polars as pl
import pytest

import dalang
from dalang import DaError
from dalang.data import pieces
from dalang.nn.train import epochs, stored
from dalang.tasks.tables import survey

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROWS = 2003
LABELS = np.repeat(["c", "b", "a"], [1000, 900, 103])
NET = "mlp_classifier(3, [], 3, seed = 1)"
LINE = "mlp_regressor(3, [], seed = 1)"


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch, tmp_path):
    monkeypatch.setattr(pieces, "CELLS", 1000)
    monkeypatch.setattr(stored, "CHUNK_VALUES", 1000)
    monkeypatch.setattr(survey, "SAMPLED_ROWS", 200)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def X():
    """Sorted by label. Its first column numbers the rows, and its last varies only once."""
    level = np.unique(LABELS, return_inverse=True)[1] + np.random.default_rng(0).normal(
        0, 0.1, ROWS
    )
    X = np.c_[np.arange(ROWS), level, np.arange(ROWS) == 1500]
    frame = pl.DataFrame(X, ["row", "level", "once"]).with_columns(label=LABELS)
    frame.write_csv("rows.csv")
    frame.write_parquet("rows.parquet", row_group_size=300)
    np.save("X.npy", X)
    np.save("by_column.npy", np.asfortranarray(X))
    np.save("y.npy", LABELS)
    return X


@pytest.fixture
def batches(monkeypatch):
    """The first input of the rows of each batch that is trained on, less the origin."""
    seen, run = [], epochs.Epochs.run

    def watched(self, *given):
        state, losses = run(self, *given)
        firsts = np.asarray(self._data.inputs[0])[:, 0]
        seen.extend(firsts[rows[rows >= 0]] for rows in self._order[: len(losses)])
        return state, losses

    monkeypatch.setattr(epochs.Epochs, "run", watched)
    return seen


def numbers(batches, net):
    return np.round(np.concatenate(batches) + net.inputs[0].origin[0]).astype(int)


SOURCES = [
    '"rows.csv", "label"',
    '"rows.parquet", "label"',
    '"X.npy", "y.npy"',
    '"by_column.npy", y',
    'read_chunks("rows.csv"), "label"',
    "batch",
    "generator",
]


@pytest.mark.parametrize("source", SOURCES)
def test_unshuffled_it_trains_as_in_memory(evaluate, X, source):
    def generator():
        return ((X[at : at + 700], tuple(LABELS[at : at + 700].tolist())) for at in (0, 700, 1400))

    settings = 'epochs = 2, shuffle = false, class_weight = "balanced", optimizer = sgd(0.1)'
    found, expected = evaluate(
        f"""
        function batch(i)
            if 500 * i > {ROWS}; return none; end
            wanted = 500 * i to min(500 * i + 499, {ROWS - 1})
            return (X[wanted, :], y[wanted])
        end
        ({NET}.fit({source}, {settings}), {NET}.fit(X, y, {settings}))""",
        X=X,
        y=LABELS,
        generator=generator,
    )
    assert found.classes == expected.classes == (("a", "b", "c"),)
    assert found.inputs[0].origin == pytest.approx(X.mean(axis=0))
    assert found.scales[0].std == pytest.approx(
        [*X.std(axis=0)[:2], expected.scales[0].std[2]], 0.05
    )
    assert found.scales[0].std[2] > 0
    assert found.steps == expected.steps
    assert found.history.loss == pytest.approx(expected.history.loss, rel=0.02)


def test_a_sorted_file_is_mixed_and_each_epoch_has_each_row_once(evaluate, X, batches):
    net = evaluate(f'{NET}.fit("rows.csv", "label", epochs = 2, lr = 0.1)')
    first, second = numbers(batches, net).reshape(2, ROWS)
    assert sorted(first) == sorted(second) == list(range(ROWS))
    assert abs(np.corrcoef([first, second, np.arange(ROWS)]) - np.eye(3)).max() < 0.1
    assert all(set(LABELS[rows]) == {"a", "b", "c"} for rows in np.array_split(first, 8))
    assert evaluate("net.evaluate(X, y).accuracy", net=net, X=X, y=LABELS) > 0.99


def test_a_memory_mapped_array_is_read_in_pieces_as_its_file_is(evaluate, X, monkeypatch):
    np.save("X.npy", X.astype("f4"))
    net, mapped, y = dalang.Engine().run(NET), np.load("X.npy", mmap_mode="r"), LABELS
    expected = net.fit("X.npy", y, 1).loss_history
    assert net.fit(mapped, y, 1).loss_history == expected
    weighed = [net.fit(x, y, 1, sample_weight=X[:, 0]) for x in (mapped, np.array(mapped))]
    assert weighed[0].loss_history == weighed[1].loss_history != expected


@pytest.mark.parametrize("source", ['"X.npy", {a = a, b = b}', '"gaps.csv", ("a", "b")'])
def test_frozen_layers_and_several_outputs_with_gaps_train_as_in_memory(
    evaluate, X, source, capsys
):
    a, b = np.where(X[:, 0] < 700, np.nan, X[:, 1]), (*LABELS[:1950].tolist(), *[None] * 53)
    pl.DataFrame(X).with_columns(a=a, b=pl.Series(b)).write_csv("gaps.csv")
    found, expected = evaluate(
        f"""
        h = input_node("x") |> connect(dense_layer(3, 3))
        net = graph({{a = connect(h, dense_layer(3, 1)), b = connect(h, dense_layer(3, 3))}})
        net = net.compile(loss = {{a = "mse", b = "cross_entropy"}}).freeze(1)
        on_disk = net.fit({source}, 1, shuffle = false)
        (on_disk, net.fit(X, {{a = a, b = b}}, 1, shuffle = false))""",
        X=X,
        a=a,
        b=b,
    )
    assert found.classes == expected.classes
    assert found.state.weights == pytest.approx(expected.state.weights, abs=1e-5)
    assert capsys.readouterr().err.count("Y.a is missing in 700 rows") == 2


def test_a_file_of_pictures_is_checked_as_they_are_in_memory(evaluate):
    np.save("X.npy", np.full((50, 4, 4, 3), 255, "u1"))
    net = "sequential((picture_layer([4, 4]), global_pool_layer(), dense_layer(3, 1)))"
    for X in '"X.npy"', 'read_npy("X.npy")':
        with pytest.raises(DaError, match="255"):
            evaluate(f"{net}.fit({X}, zeros(50))")


@pytest.mark.parametrize("fault", ["", "write", "open"])
def test_the_copy_is_nameless_and_gone_at_the_end_even_of_a_full_disk(
    evaluate, X, tmp_path, monkeypatch, fault
):
    def full(*given):
        raise OSError(errno.ENOSPC, "No space left on device")

    def opened(**options):
        files.append(full() if fault == "open" else real(**options))
        if fault:
            files[-1].write = full
        return files[-1]

    files, real = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", opened)
    monkeypatch.setenv("DALANG_CACHE", str(tmp_path))
    code = 'fit_table("rows.csv", "label", [], members = 1, epochs = 1, shuffle = false)'
    if fault:
        with pytest.raises(DaError, match=r"cannot keep rows in .*scratch: No space left"):
            evaluate(code)
    else:
        evaluate(code)
    assert len(files) == {"": 3, "write": 1, "open": 0}[fault]
    assert all(file.closed for file in files)
    assert not [*(tmp_path / "scratch").iterdir()]


def test_two_fits_equal_one(evaluate, X):
    step = 'fit("X.npy", "y.npy", epochs = 1)'
    assert evaluate(f'equal({NET}.{step}.{step}, {NET}.fit("X.npy", "y.npy", epochs = 2), 1e-6)')


@pytest.mark.parametrize("shuffle", [True, False])
def test_held_out_rows_are_neither_trained_on_nor_measured(evaluate, X, batches, shuffle):
    code = f'{NET}.fit("X.npy", "y.npy", epochs = 1, validation = 0.25, shuffle = shuffle)'
    net = evaluate(code, shuffle=shuffle)
    held = np.setdiff1d(np.arange(ROWS), trained := numbers(batches, net))
    assert len(held) + len(trained) == ROWS
    assert net.inputs[0].origin == pytest.approx(X[trained].mean(axis=0))
    if shuffle:
        assert np.unique(LABELS[held], return_counts=True)[1] == pytest.approx(
            [26, 225, 250], abs=3
        )
    else:
        assert held.tolist() == list(range(ROWS - 501, ROWS))
    held = held[held != 1500]  # it would lie far out, and count for less
    loss = evaluate("net.evaluate(X, y).loss", net=net, X=X[held], y=LABELS[held])
    assert net.history.val == pytest.approx([loss], rel=0.01)


def test_the_last_windows_of_a_series_are_held_out(evaluate, batches):
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(1003.0), 4)
    np.save("X.npy", windows[:, :3])
    net = evaluate(f'{LINE}.fit("X.npy", y, epochs = 1, validation = 0.1)', y=windows[:, 3])
    assert sorted(numbers(batches, net)) == list(range(900))


def test_a_huge_target_and_a_code_are_judged_in_the_whole_file(evaluate, X, capsys):
    y = np.where(np.arange(ROWS) == 7, 300, X[:, 1])
    X[[5, 900, 1900], 1] = -9999
    X[:, 2] = 0
    np.save("X.npy", X)
    net = evaluate(f'{LINE}.fit("X.npy", y, epochs = 1, lr = 0.01)', y=y)
    assert "column 1 of X has -9999 in 3 places" in capsys.readouterr().err
    assert net.scales[1].std == pytest.approx(y.std())
    near = X[:, 1] > -9999
    mean = evaluate("mean(net.predict(X))", net=net, X=X[near])
    assert mean == pytest.approx(y[near].mean(), abs=1e-3)


def test_a_table_model_knows_what_comes_late_but_not_what_is_held_out(evaluate, X, batches, capsys):
    row = np.arange(ROWS)
    town = np.where(row == 1700, "late", np.where(row == ROWS - 1, "held", "usual"))
    frame = pl.read_csv("rows.csv").with_columns(town=town, gappy=np.where(row == 800, np.nan, 1))
    frame[3, "label"], frame[1600, "label"] = None, "B "
    frame.write_parquet("towns.parquet")
    net = evaluate(
        'fit_table("towns.parquet", "label", [], members = 1, epochs = 1, shuffle = false)'
    )
    features = net.encoding["features"]
    assert next(x for x in features if x["name"] == "town")["categories"] == ["late", "usual"]
    assert {"name": "gappy", "marks": "gaps"} in features
    assert next(x for x in features if x["name"] == "once")["two_values"]
    assert net.classes == (("a", "b", "c"),)
    assert len(np.concatenate(batches)) == 1902
    notes = capsys.readouterr().err
    assert notes.count("left out 1 row with no `label`") == notes.count('took "B " as "b"') == 1


def test_a_table_model_learns_a_sorted_file_and_goes_on_with_one(evaluate, X):
    scores = evaluate("""
        net = fit_table("rows.csv", "label", 8, members = 2, epochs = 5, seed = 1)
        more = net.fit("rows.parquet", epochs = 1, class_weight = "balanced")
        map((net, more), x => x.evaluate(read_csv("rows.csv")).accuracy)""")
    assert min(scores) > 0.98


def test_a_file_of_one_piece_is_trained_on_in_memory(evaluate, X, monkeypatch):
    monkeypatch.setattr(pieces, "CELLS", 10_000)
    code = f'equal({NET}.fit("rows.csv", "label", epochs = 1), {NET}.fit(X, y, epochs = 1))'
    assert evaluate(code, X=X, y=LABELS)


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "X.npy", "by_column.npy"])
@pytest.mark.parametrize("parts", [1, 3])
def test_the_shares_of_a_file_hold_each_row_once(X, tmp_path, name, parts):
    rows = {}
    for place in range(parts):
        for start, piece in pieces.pieces(
            tmp_path / name, pieces.CsvOptions(), pieces.Share(place, parts)
        ):
            own = piece if name.endswith("npy") else piece.drop(["label"]).to_matrix()
            assert not rows.keys() & range(start, start + len(own))
            rows.update(enumerate(own, start))
    assert np.array_equal([rows[at] for at in range(ROWS)], X)


REFUSED = {
    'net.fit("nan.npy", "y.npy")': "rows of nan.npy from 999 on, X has NaN at row 1, column 2",
    'net.fit("cut.npy", "y.npy")': "cut.npy is not a .npy file of rows, or it is damaged",
    'net.fit("X.npy", [1, 2])': "X.npy has 2003 rows, but Y has 2",
    'net.fit("X.npy")': "needs targets",
    'net.fit("rows.csv")': "Y must name the column",
    'net.fit("rows.csv", "lable")': "no column `lable`",
    'net.fit("rows.csv", "label", group = "row")': "`group` needs the rows in memory",
    'net.fit("nowhere.csv", "label")': "there is no file nowhere.csv",
    'net.fit("-", "label")': "standard input can be read only once",
    "net.fit(i => none)": "no rows to train on",
    "net.fit(() => 3)": "must give a Stream",
    "net.fit(i => (ones(2, 3), [i, i]))": "in batch 3, the model has room for 3 classes",
    'incremental_pca(1).fit("X.npy")': "takes its rows from memory",
    'fit_table("X.npy", "y")': "fit_table learns from Tables",
    'fit_table("typo.csv", "label")': "1250 on, the column `level` holds numbers, but row 5 has",
    'fit_table(i => table({a = [1]}).rename({a = "c{i}"}), "c0")': "1, the column `c0` is missing",
}


@pytest.mark.parametrize(("code", "message"), REFUSED.items())
def test_bad_input_is_refused_with_its_cause(evaluate, X, tmp_path, code, message):
    X[1000, 2] = np.nan
    np.save("nan.npy", X)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "X.npy").read_bytes()[:-8])
    frame = pl.read_csv("rows.csv", infer_schema=False)
    frame[1255, "level"] = "oops"
    frame.write_csv("typo.csv")
    with pytest.raises(DaError) as caught:
        evaluate(f"net = {NET}; other = {code}")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "code", [f'{NET}.fit("X.npy", y)', 'fit_table("rows.csv", "label")', f"{NET}.fit(i => none)"]
)
def test_an_engine_without_files_reads_and_keeps_none(X, code):
    with pytest.raises(DaError, match="may not read or write files"):
        dalang.Engine(files=False).run(f"y = zeros({ROWS}); net = {code}")
