from pathlib import Path

import numpy as np
import pytest

from dalang import DaError, Engine
from dalang.nn.train import training
from dalang.tasks.tables import features

ROOT = Path(__file__).parents[2]
PENGUINS = f'penguins = read_csv(r"{ROOT / "examples/data/penguins.csv"}")\n'


@pytest.fixture(scope="module")
def run(evaluate):
    net = evaluate(PENGUINS + 'fit_table(penguins, "species", epochs = 30, seed = 1)')
    return lambda code, **variables: evaluate(PENGUINS + code, net=net, **variables)


def mean_of_five_seeds(evaluate, file, target, train, score):
    folders = ROOT / "examples/data", ROOT.parent / "shared/data"
    path = next((folder / file for folder in folders if (folder / file).exists()), None)
    if path is None:
        pytest.skip(f"{file} is not shipped")
    code = f"""
        data = read_csv(path)
        function score(seed)
            {train}
        end
        mean(map(1 to 5, seed => score(seed).{score}))
    """
    return evaluate(code, path=path, target=target)


@pytest.mark.parametrize(
    ("file", "target", "least"),
    [("digits.csv", "digit", 0.96), ("image_segments.csv", "category", 0.95)],
)
def test_default_fit_on_raw_columns(evaluate, file, target, least):
    train = """
        p = train_test_split(data.drop(target).to_matrix(), data[target], seed = seed)
        net = mlp_classifier(cols(p.X_train), [64], length(unique(data[target])))
        return net.fit(p.X_train, p.y_train).evaluate(p.X_test, p.y_test)
    """
    assert mean_of_five_seeds(evaluate, file, target, train, "accuracy") >= least


@pytest.mark.parametrize(
    ("file", "target", "score", "least"),
    [
        ("penguins.csv", "species", "accuracy", 0.96),
        ("penguins_raw.csv", "Species", "accuracy", 0.96),
        ("diabetes.csv", "progression", "r2", 0.35),
    ],
)
def test_default_fit_table(evaluate, file, target, score, least):
    train = """
        p = train_test_split(data, data[target], seed = seed)
        return fit_table(p.X_train, target).evaluate(p.X_test)
    """
    assert mean_of_five_seeds(evaluate, file, target, train, score) >= least


def test_columns_go_by_name(run):
    assert run("""
        turned = penguins[:, reverse(columns(penguins))].drop("species")
        turned.remark = "new"
        equal(net.predict(turned), net.predict(penguins))
    """)


def test_an_unseen_category_still_predicts(run):
    assert run('penguins.island = "Atlantis"; net.evaluate(penguins).accuracy') > 0.9


def test_a_column_of_identifiers_is_left_out_with_a_note(run, capsys):
    assert run("""
        train(t) := fit_table(t, "species", epochs = 1, members = 1, seed = 1).predict(t)
        tagged = penguins; tagged.tag = map(1 to 344, i => "p{i}")
        equal(train(tagged), train(penguins))
    """)
    assert capsys.readouterr().err.startswith("note: left out the column `tag`")


def test_a_label_that_only_the_test_rows_have_is_a_miss(run, capsys):
    whole, known = run("""
        penguins[0:42, "species"] = "King"
        (net.evaluate(penguins), net.evaluate(penguins[43:, :]))
    """)
    assert whole["accuracy"] == pytest.approx(known["accuracy"] * 7 / 8)
    assert whole["loss"] == pytest.approx(known["loss"], rel=1e-4)
    assert '"King", so it misses 43 rows' in capsys.readouterr().err


def test_two_classes_can_share_one_logit(run):
    classes, width, accuracy = run("""
        net = fit_table(penguins, "sex", loss = "binary_cross_entropy", members = 2, seed = 1)
        (net.classes, cols(net.predict(penguins)), net.evaluate(penguins).accuracy)
    """)
    assert (classes, width) == (["female", "male"], 1) and accuracy > 0.88


def test_text_columns_alone_are_enough(run):
    code = """
        t = penguins.select("island", "species")
        fit_table(t, "species", members = 2, epochs = 30, seed = 1).evaluate(penguins)
    """
    assert run(code)["accuracy"] == pytest.approx(244 / 344)  # each island's commonest species


def test_a_record_is_one_sample(run):
    assert run("""
        gaps = penguins[3]
        one = penguins[3:3, :]
        assert(equal(net.predict(gaps), net.predict(one)))
        assert(equal(net.predict_one(gaps, proba = true), net.predict_proba(one)[0], 1e-6))
        assert(net.predict_one(gaps) == net.predict_class(one)[0])
        assert(equal(net.learn_one(gaps), net.learn_one(gaps, "Adelie")))
        assert(equal(net.learn_one(gaps), net.fit(one, epochs = 1), 1e-6))
        not equal(net.learn_one(gaps), net.learn_one(gaps, "Gentoo"), 1e-6)
    """)


def test_fit_goes_on_and_files_keep_the_columns(run, tmp_path):
    code = """
        train(epochs) := fit_table(
            penguins, "species", epochs = epochs, validation = 0, seed = 2,
            members = 1, lr = 0.001, batch_size = 32
        )
        train(2).save_model(path)
        resumed = load_model(path).fit(penguins, epochs = 2)
        equal(resumed.predict(penguins), train(4).predict(penguins))
    """
    assert run(code, path=tmp_path / "net")


def test_fit_holds_out_the_rows_that_fit_table_did(run):
    assert run("""
        train(epochs) := fit_table(
            penguins, "body_mass_g", epochs = epochs, patience = none, seed = 2,
            members = 1, lr = 0.001, batch_size = 32, validation = 0.15
        )
        resumed = train(2).fit(penguins, epochs = 2, validation = 0.15)
        equal(resumed.val_history, train(4).val_history)
    """)


def test_rows_with_no_target_are_left_out_and_counted(run, capsys):
    scores = run("""
        net = fit_table(penguins, "sex", [], epochs = 2, members = 1, seed = 1)
        known = penguins[penguins.sex == "male" or penguins.sex == "female", :]
        apart = net.evaluate(penguins.drop("sex"), penguins.sex)
        (net.evaluate(known), net.evaluate(penguins), apart)
    """)
    assert scores[0] == scores[1] == scores[2]
    assert capsys.readouterr().err == "note: left out 11 rows with no `sex`\n" * 3


def test_nothing_is_learned_from_validation_rows(run):
    """Whatever the rows that every member holds out hold, the same networks come out."""
    code = """
        penguins = penguins[permutation(rows(penguins), seed = 1), :]
        changed = penguins
        changed[300:, "body_mass_g"] = 1e6
        changed[300:, "year"] = none
        changed[300:, "island"] = "Atlantis"
        train(t) := fit_table(
            t, "bill_depth_mm", epochs = 2, patience = none, shuffle = false, seed = 1
        )
        (train(penguins), train(changed))
    """
    first, second = run(code)
    assert first.encoding["features"] == second.encoding["features"]
    np.testing.assert_array_equal(first.inputs[0].origin, second.inputs[0].origin)
    np.testing.assert_array_equal(first.state.weights, second.state.weights)
    np.testing.assert_equal(first.state.stats, second.state.stats)
    assert (first.history.val != second.history.val).all()


def test_cross_validation_starts_afresh(run):
    """A model that has learned noise by heart must not score on it."""
    remembered, honest = run("""
        noise = table({a = randn(60, seed = 1), b = randn(60), c = randn(60), y = rand(60) > 0.5})
        net = fit_table(noise, "y", validation = 0, lr = 0.003, members = 1, epochs = 400)
        (net.evaluate(noise).accuracy, mean(cross_validate(net, noise, folds = 3).accuracy))
    """)
    assert remembered == 1 and honest < 0.7


def test_a_fold_trains_as_fit_table_did(run, monkeypatch):
    code = """fit_table(
        penguins, "sex", epochs = 2, class_weight = "balanced", members = 1, sample_weight = "year"
    )"""
    plans, started, weighed = [], training.started, run(code)
    monkeypatch.setattr(training, "started", lambda *all: plans.append(all[-1]) or started(*all))
    run("cross_validate(weighed, penguins, folds = 2, patience = 7)", weighed=weighed)
    assert [(x.epochs, x.patience, x.class_weight) for x in plans] == [(2, 7, "balanced")] * 2
    assert [set(x.sample_weight) for x in plans] == [{2007, 2008, 2009}] * 2


def test_each_fold_learns_its_own_encoding(run, monkeypatch):
    seen, learn = [], features.learn
    monkeypatch.setattr(
        features, "learn", lambda rows, *others: seen.append(rows) or learn(rows, *others)
    )
    assert run("min(cross_validate(net, penguins, folds = 2, seed = 1).accuracy)") > 0.95
    assert [rows.height for rows in seen] == [172, 172]


@pytest.mark.parametrize(
    ("target", "task", "classes"),
    [
        ("x mod 2 + 0.5", "none", [0.5, 1.5]),
        ("x > 9", "none", [False, True]),
        ("x mod 3 + 1", '"classify"', [1, 2, 3]),
        ("x mod 3", '"regress"', None),
        ("x mod 3 / 2", "none", None),
        ("x mod 21", "none", None),
    ],
)
def test_the_task_follows_from_the_target(run, target, task, classes):
    code = f"""
        x = 1 to 42
        fit_table(table({{x = x, y = {target}}}), "y", [], {task}, epochs = 1, members = 1)
    """
    assert run(code).outputs[0].classes == (classes and tuple(classes))


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('fit_table(penguins, "Species")', "no column `Species`"),
        ('fit_table(penguins, "year")', "3 different whole numbers"),
        ('fit_table(penguins, "sex", task = "regress")', "can only be classified"),
        ('fit_table(penguins[0:9, :], "species")', 'is always "Adelie"'),
        ('fit_table(penguins.select("species"), "species")', "no column to predict"),
        ('fit_table(penguins[[], :], "species")', "no row"),
        ('penguins.n = map(1 to 344, i => "p{i}"); fit_table(penguins, "n")', "too many"),
        (
            'penguins.x = map(0 to 343, i => "{i}"); penguins[7, "x"] = "3g"\n'
            'fit_table(penguins, "sex")',
            'the column `x` holds numbers, but row 7 has "3g"',
        ),
        ('net.predict(penguins.drop("island"))', "needs the column `island`"),
        ("net.predict_one({year = 2007})", "which this Record lacks"),
        ('penguins.year = "late"; net.predict(penguins)', 'row 0 has "late"'),
        ('p = penguins[0]; p.year = "late"; net.predict_one(p)', 'this Record has "late"'),
        ("p = penguins[0]; p.year = inf; net.learn_one(p)", "`year` has Inf"),
        ("p = penguins[0]; p.year = [1, 2]; net.predict(p)", "must be a single value"),
        ("p = penguins[0]; p.species = none; net.learn_one(p)", "no value for the target"),
        ('net.learn_one(penguins[0], "Emperor")', '"Emperor", which the model was not trained on'),
        ('penguins[5, "species"] = "King"; net.fit(penguins)', '`species` has "King"'),
        ('fit_table(penguins, "species", threshold = 0.3)', "two classes"),
        ('fit_table(penguins, "sex", categorical = "yaer")', "no column `yaer`"),
        ('fit_table(penguins, "species", sample_weight = -ones(344))', "0 or more"),
        ('fit_table(penguins, "species", sample_weight = zeros(344))', "every row 0"),
        ('fit_table(penguins, "species", sample_weight = [1, 2])', "`sample_weight` has 2"),
        ('fit_table(penguins, "year", loss = "quantile")', "quantile.0.9."),
        ('penguins.year[0] = -1; fit_table(penguins, "year", loss = "poisson")', "is for counts"),
        ('mlp_regressor(1, []).compile(loss = "poisson")', "outputs above 0"),
        ('fit_table(penguins, "species", loss = "mse")', "is taken for classes"),
        ('fit_table(penguins, "body_mass_g", loss = "cross_entropy")', "taken for quantities"),
        ('fit_table(penguins, "species", loss = "binary_cross_entropy")', "separates two classes"),
        ("net.predict_one(ones(15))", "takes a Table"),
        ("net.learn_one(penguins)", "must be one sample"),
        ('net.evaluate(penguins.drop("species"))', "the model's target"),
        ('net.evaluate(penguins, ["Adelie", "Gentoo"])', "has 2 rows"),
        ("mlp_regressor(1, []).fit([1, 2])", "needs targets"),
    ],
)
def test_bad_input_is_named(run, code, message):
    with pytest.raises(DaError, match=message):
        run(code)


def test_the_penguins_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Engine().run_file(ROOT / "examples/penguins.da")
    printed = capsys.readouterr().out
    assert float(printed.split()[1].rstrip(",")) >= 0.96
    assert "the unweighed bird: Gentoo" in printed
