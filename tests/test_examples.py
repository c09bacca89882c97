"""The scripts that users run first."""

import io
import re
from pathlib import Path

import pandas as pd
import pytest

import dalang
from dalang.interp.diagnostics.source import Source

ROOT = Path(__file__).parent.parent


def output_of(path):
    output = io.StringIO()
    dalang.Engine(stdout=output).run_file(path)
    return output.getvalue()


def test_make_run_reads_held_out_digits():
    assert float(re.search(r"([\d.]+)%", output_of(ROOT / "examples/digits.da"))[1]) >= 96


def test_two_raw_files_become_a_file_of_predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    engine = dalang.Engine(stdout=(output := io.StringIO()))
    engine.run_file(ROOT / "examples/repeat_orders.da")
    accuracy, guess = re.search(r"accuracy (\S+), against (\S+)", output.getvalue()).groups()
    assert float(accuracy) > float(guess) + 0.2

    orders = pd.read_csv(ROOT / "examples/data/orders.csv").drop_duplicates()
    names = pd.read_csv(ROOT / "examples/data/customers.csv", sep=";")["Customer no"]
    spent = orders.groupby("C-" + orders.customer.astype(str)).amount.sum()
    assert engine.run("latest.spent") == pytest.approx(spent.reindex(names, fill_value=0).values)
    predictions = pd.read_csv("predictions.csv")
    assert sorted(predictions.customer) == sorted(names)
    assert predictions.chance.is_monotonic_decreasing and predictions.chance.between(0, 1).all()


def test_a_seed_fixes_the_whole_run_of_xor():
    found = dalang.Engine().run("""
        X = [0, 0; 0, 1; 1, 0; 1, 1]
        net = sequential((dense_layer(2, 8, activation = "relu"), dense_layer(8, 1)), seed = 42)
        net = net.fit(X, [0; 1; 1; 0], epochs = 2000, lr = 0.5)
        (net.loss_history[0], flatten(net.predict(X)))
    """)
    assert found[0] == pytest.approx(0.9916, abs=5e-5)
    assert found[1] == pytest.approx([0, 1, 1, 0], abs=1e-5)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.da")), ids=lambda path: path.name)
def test_every_example_passes_da_check(path):
    assert dalang.Engine().interpreter.check(Source.read(path)) == []
