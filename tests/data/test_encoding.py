import json
from datetime import UTC, datetime, timedelta

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

from dalang.base.errors import DalangError
from dalang.data.table.table import Table, as_column
from dalang.tasks import encoding
from dalang.tasks.onnx_columns import taking_columns
from dalang.tasks.tables import design
from dalang.tasks.tables import features as column_features


def table(**columns):
    return Table({name: as_column(name, cells) for name, cells in columns.items()})


def learn(rows):
    notes = []
    return column_features.learn(rows, notes.append), notes


def test_numbers_are_filled_and_marked_and_text_is_one_hot():
    features, notes = learn(table(x=[1.0, None, 2.0, 9.0], c=["b", "a", None, "b"], t=[True] * 4))
    later = table(t=[False, True, True], c=["a", "new", None], x=[None, 5.0, 6.0], more=["z"] * 3)
    expected = [[2, 1, 0, 1, 0, 0], [5, 0, 0, 0, 0, 1], [6, 0, 1, 0, 0, 1]]
    np.testing.assert_array_equal(encoding.encode(features, later), expected)
    assert not notes


def test_categories_that_a_later_file_reads_as_numbers_still_match():
    features, _ = learn(table(rooms=["1", "2", "3+", "1"]))
    encoded = encoding.encode(features, table(rooms=[2.0, None]))
    np.testing.assert_array_equal(encoded, [[0, 1, 0], [0, 0, 0]])
    features, _ = learn(table(size=["1.50", "2.00", "XL", "XL"], on=["TRUE", "?!", "?!", "FALSE"]))
    encoded = encoding.encode(features, table(size=[1.5, 2.0], on=[True, False]))
    np.testing.assert_array_equal(encoded, [[1, 0, 0, 0, 0, 1], [0, 1, 0, 0, 1, 0]])


def test_a_category_in_another_case_matches_unless_case_tells_categories_apart():
    features, _ = learn(table(c=["male", "aa", "Aa", "male"]))
    encoded = encoding.encode(features, table(c=["MALE ", "Aa", "AA"]))
    np.testing.assert_array_equal(encoded, [[0, 0, 1], [1, 0, 0], [0, 0, 0]])


ROWS = st.lists(
    st.tuples(
        st.none() | st.floats(-1e9, 1e9), st.sampled_from([None, "", "a", "b", "1"]), st.booleans()
    ),
    min_size=1,
    max_size=12,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(ROWS, ROWS)
def test_a_record_is_encoded_as_its_row_of_a_table(first, later):
    first, later = (
        table(**dict(zip("xct", map(list, zip(*rows, strict=True)), strict=True)))
        for rows in (first, later)
    )
    features = json.loads(json.dumps(learn(first)[0], allow_nan=False))
    whole = encoding.encode(features, later)
    assert whole.shape == (later.height, len(encoding.sources(features)))
    assert np.isfinite(whole).all()
    np.testing.assert_array_equal([encoding.encode(features, x) for x in later.rows()], whole)


def test_identifiers_and_empty_columns_are_left_out_with_a_note():
    count = [float(i) for i in range(50)]
    rows = table(
        name=[f"n{i // 1.5}" for i in range(50)],
        PassengerId=count,
        row_id=count,
        blank=[None] * 50,
        year=count,
        acid=count,
        shop_id=[1.0, 2.0] * 25,
    )
    features, notes = learn(rows)
    assert [feature["name"] for feature in features] == ["year", "acid", "shop_id"]
    assert [note.split("`")[1] for note in notes] == ["name", "PassengerId", "row_id", "blank"]


@pytest.mark.parametrize(
    ("name", "other", "step", "kept"),
    [
        ("c0", "x", 1.0, False),
        ("Unnamed: 0", "x", 1.0, False),
        ("c0", "c1", 1.0, True),
        ("Index", "x", 0.37, True),
    ],
)
def test_row_numbers_are_left_out_but_not_measurements(name, other, step, kept):
    features, _ = learn(table(**{name: [step * i for i in range(50)], other: [1.0, 2.0] * 25}))
    assert (features[0]["name"] == name) == kept


def test_dates_are_told_from_identifiers():
    features, notes = learn(table(day=[None] + [f"2020-01-{day:02}" for day in range(1, 30)]))
    assert [*map(encoding.kind_of, features)] == ["date", "date", "gap"] and not notes
    turn = 2 * np.pi * 2 / 7  # a Saturday, in weeks that start on a Thursday
    found = encoding.encode(features, {"day": "1970-01-03"})
    np.testing.assert_allclose(found, [2 * 86400, np.sin(turn), np.cos(turn), 1, 0])
    _, notes = learn(table(day=[f"{day:02}/01/2020" for day in range(1, 13)] * 3))
    assert len(notes) == 1 and "may have its day or its month first" in notes[0]
    assert "categories" in learn(table(version=["1.2.10", "2.1.11"] * 3))[0][0]


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%B %d, %Y", "%d %b %Y", "%Y/%m/%d"]
)
def test_dates_in_other_forms_are_read_as_training_wrote_them(form):
    days = [datetime(1999, 11, 1) + timedelta(days=n) for n in range(90)]
    features, notes = learn(table(day=[day.strftime(form) for day in days]))
    features, doubtful = json.loads(json.dumps(features)), datetime(2031, 3, 4, tzinfo=UTC)
    cells = [doubtful.strftime(form), "2031-03-04", None]
    whole = encoding.encode(features, table(day=cells))
    assert whole[:2, 0].tolist() == [doubtful.timestamp()] * 2 and not notes
    np.testing.assert_array_equal([encoding.encode(features, {"day": x}) for x in cells], whole)
    with pytest.raises(DalangError, match=r'dates such as .*31.* "soon"'):
        encoding.encode(features, table(day=["soon", *cells]))


def test_onnx_finds_the_same_words_and_pieces():
    random = np.random.default_rng(0)
    bits = [
        "ab",
        "Straße",
        "STRASSE",
        "İ",
        "é",
        "日本",
        "𐐀",
        "7",
        "_",
        " ",
        " ",
        ", ",
        "<",
        ">",
        "\n",
    ]

    def texts(bits, count, most):
        return ["".join(random.choice(bits, random.integers(most))) for _ in range(count)]

    features, _ = learn(table(a=texts(bits, 200, 20), b=texts(bits, 200, 25)))
    assert [feature["words"] for feature in features] == [True, True]
    features = design.in_order(features)
    ends = [[helper.make_tensor_value_info(x, TensorProto.DOUBLE, None)] for x in "xy"]
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "words", *ends)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    session = onnxruntime.InferenceSession(taking_columns(model, features).SerializeToString())
    others = [*bits, "q", "Ж", "!", "AB", "🙂"]
    for cells in (texts(others, 100, 12), texts(others, 20, 200), [""], ["q"], ["ab"]):
        columns = {"a": np.array(cells, object), "b": np.array(cells[::-1], object)}
        wanted = encoding.encode(features, Table(columns))
        np.testing.assert_array_equal(session.run(None, columns)[0], wanted)


def test_a_stored_models_numbers_mark_their_own_gaps():
    features = [{"name": "x", "fill": 2.0, "marks_gaps": True}]
    assert encoding.encode(features, table(x=[None, 5.0])).tolist() == [[2, 1], [5, 0]]
    assert encoding.encode(features, {"x": None}).tolist() == [2, 1]


def test_many_categories_become_tokens_unless_they_are_rare():
    (feature,), notes = learn(table(town=[f"t{i}" for i in range(300)] * 3 + ["t299", "lone"]))
    assert len(feature["codes"]) == 300 and not notes
    encoded = encoding.encode([feature], table(town=["t299", "lone", None]))
    assert encoded.tolist() == [[1], [0], [0]]
    (feature,), _ = learn(table(town=[f"t{i}" for i in range(150)] + ["t149"] * 300))
    assert len(feature["categories"]) == 100 and "t149" in feature["categories"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "3.O", "4"], 'row 2 has "3.O"'),
        (["0", "1"] * 50 + ["l"], 'row 100 has "l"'),
        ([f"{i}" for i in range(50)] + ["unknown"] * 20, 'row 50 has "unknown"'),
        ([1.0, -np.inf], "-Inf at row 1"),
    ],
)
def test_a_bad_cell_is_shown(cells, message):
    with pytest.raises(DalangError, match=message):
        column_features.check_cells(table(x=cells))


@pytest.mark.parametrize(
    "cells", [["1", "2", "3+"] * 5, [f"{i}" if i % 4 else f"PC {i}" for i in range(60)] * 3]
)
def test_words_that_are_meant_make_categories(cells):
    column_features.check_cells(rows := table(x=cells))
    assert set(learn(rows)[0][0]["categories"]) == set(cells)
