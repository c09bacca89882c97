"""What every ready-made model has in common: hints in its maker's terms, and equality."""

from dataclasses import replace
from pathlib import Path

import pytest

import dalang
from dalang.interp.binding.registry import REGISTRY
from dalang.nn.files import load_model
from dalang.nn.model.advice import SIZE_ARGUMENTS

MAKERS = [
    "mlp_classifier(4, [8], 3)",
    "mlp_regressor(4, [8])",
    "cnn_classifier([8, 2], [4], 3)",
    "resnet_classifier([8, 2], [4], 3)",
    "rnn_classifier(2, [4], 3)",
    "rnn_regressor(2, [4])",
    "transformer_classifier([8, 2], 8, 3)",
    "autoencoder(4, [3], 2)",
    "forecaster(2, [4], 3)",
]


def hint_of(code):
    with pytest.raises(dalang.DaError) as raised:
        dalang.Engine().run(code)
    return raised.value.hint


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("X", ["zeros(6, 5)", "zeros(6, 8, 3)", "zeros(6, 6, 6, 5)"])
def test_a_hint_for_samples_of_the_wrong_size_names_no_layer(maker, X):
    name = maker.partition("(")[0]
    for call in (f"predict({X})", f"fit({X}, zeros(6))", f"predict_one({X})"):
        hint = hint_of(f"{maker}.{call}")
        assert "_layer" not in hint
        assert f"`{SIZE_ARGUMENTS[name]}` that {name}" in hint or "is for samples of" in hint


def test_the_arguments_that_hints_name_exist():
    for name, argument in SIZE_ARGUMENTS.items():
        assert {argument, "scale"} <= {p.name for p in REGISTRY[name].signature.parameters}


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("sequential(dense_layer(4, 8)).predict(zeros(6, 5))", "write dense_layer(5, 8)"),
        ("cnn_classifier([8, 2], [4], 3).advance([1, 2])", "a cnn_classifier reads whole samples"),
        (
            "sequential((dense_layer(2, 3), model_layer(mlp_regressor(4, [], scale = false))))",
            "`in_dim` that mlp_regressor",
        ),
    ],
)
def test_only_layers_that_the_user_wrote_get_advice(code, hint):
    assert hint in hint_of(code)


@pytest.mark.parametrize("maker", ["mlp_regressor(2, [3], seed = {})", "table({{a = [{}, nan]}})"])
def test_scripts_and_python_agree_on_what_is_equal(maker):
    engine = dalang.Engine()
    engine.run("; ".join(f"{x} = {maker.format(n)}" for x, n in (("a", 1), ("b", 1), ("c", 2))))
    assert (engine["a"] == engine["b"], engine["a"] == engine["c"]) == (True, False)
    verdicts = engine.run("(a == b, a != b, a == c, a != c, (a,)[0] == (b,)[0], a == none)")
    assert list(verdicts) == [True, False, False, True, True, False]


@pytest.mark.parametrize("stored", ["version_2_tables/classes", "version_2_streams/classifier"])
def test_models_that_read_or_answer_differently_are_not_equal(stored):
    model = load_model(Path(__file__).parents[1] / "nn" / f"{stored}.safetensors")
    first, *rest = model.encoding["features"]
    renamed = model.encoding | {"features": [first | {"name": "other"}, *rest]}
    leaning = replace(model.outputs[0], leaning=(0.0, 3.0))
    engine = dalang.Engine()
    engine.run("mlp_regressor(2, [3])")
    for changes in ({}, {"encoding": renamed}, {"outputs": (leaning,)}):
        engine.interpreter.variables.globals.update(a=model, b=replace(model, **changes))
        assert engine.run("(a == b, equal(a, b), not (a != b))") == [not changes] * 3
