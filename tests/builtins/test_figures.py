import errno
import io
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure as Canvas

import dalang
from dalang.builtins.figures import output
from dalang.data.figures.figure import Figure
from dalang.interp.binding.context import ACTIVE, Context


@pytest.fixture
def drawn(evaluate):
    """The Matplotlib axes that the Figure of some code paints."""

    def drawn(code, **variables):
        axes = Canvas().add_subplot()
        evaluate(code, **variables).paint(axes)
        return axes

    return drawn


@pytest.fixture
def no_display(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_each_column_is_a_line(drawn):
    axes = drawn('plot([5, 6], [1, 2; 3, 4], labels = ("_a", "b"))')
    assert [line.get_xydata().tolist() for line in axes.lines] == [
        [[5, 1], [6, 3]],
        [[5, 2], [6, 4]],
    ]
    assert legend(axes) == ["_a", "b"]


def test_a_figure_keeps_the_values_that_it_was_given(drawn):
    assert drawn("v = [1, 2]; f = plot(v); v[0] = 9; f").lines[0].get_ydata().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("color", "names"), [('("b", "a", "b")', ["a", "b"]), ("[7, 3, 7]", ["3", "7"])]
)
def test_classes_get_a_colour_each(drawn, color, names):
    axes = drawn(f"scatter([1, 2, 3], [4, 5, 6], color = {color})")
    assert legend(axes) == names
    assert [dots.get_offsets().tolist() for dots in axes.collections] == [
        [[2, 5]],
        [[1, 4], [3, 6]],
    ]


def test_histogram_counts_as_numpy_does(drawn):
    x = np.random.default_rng(0).normal(size=300)
    bars = drawn("histogram([x, nan, inf], bins = 7)", x=x).patches
    assert [bar.get_height() for bar in bars] == np.histogram(x, 7)[0].tolist()


@pytest.mark.parametrize(("x", "counts"), [("[1, 1, 3]", [2, 0, 1]), ('("a", "b", "b")', [2, 1])])
def test_whole_numbers_and_labels_get_a_bar_each(drawn, x, counts):
    assert [bar.get_height() for bar in drawn(f"histogram({x})").patches] == counts


def test_bars_keep_their_order_and_labels(drawn):
    axes = drawn('bar([3, -1, 2], ("b", "a", "b"))')
    assert [patch.get_height() for patch in axes.patches] == [3, -1, 2]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["b", "a", "b"]


def test_heatmap_names_its_axes_and_centres_on_zero(drawn):
    axes = drawn('heatmap(reshape([-1, 0.25, 300], 1, 3), labels = (("r",), ("a", "b", "c")))')
    assert [label.get_text() for label in axes.get_xticklabels()] == ["a", "b", "c"]
    assert [text.get_text() for text in axes.texts] == ["-1", "0.25", "300"]
    assert axes.images[0].get_clim() == (-300, 300)


@pytest.mark.parametrize(
    ("pixels", "shown"), [("0.5 * ones(2, 2, 1)", 0.5), ("51 * ones(2, 2, 3)", 0.2)]
)
def test_images_keep_their_brightness(drawn, pixels, shown):
    np.testing.assert_allclose(drawn(f"image({pixels})").images[0].get_array(), shown)


@pytest.mark.parametrize("window", [1, 7, 40, 1000])
def test_a_stream_is_drawn_as_rolling_means_that_an_outlier_leaves(drawn, window):
    errors = np.random.default_rng(0).uniform(size=(2, 100))
    errors[0, 20], errors[1, 0], errors[:, 50] = 1e30, np.nan, np.nan
    result = {"errors": errors[0], "baseline_errors": errors[1], "drifts": np.array([49.0])}
    axes = drawn(f"plot_stream(result, {window})", result=result)
    assert (
        legend(axes) == ["model", "naive baseline", "drift"] and axes.lines[2].get_xdata()[0] == 49
    )
    expected = pd.DataFrame(errors.T).dropna().rolling(window, min_periods=1).apply(np.mean)
    for index, line in enumerate(axes.lines[:2]):
        rows = line.get_xdata()
        assert len(rows) > 70
        np.testing.assert_allclose(line.get_ydata(), expected[index][rows])


def test_no_point_is_hidden_by_a_missing_neighbour_or_colour(drawn):
    y = np.r_[1, np.nan, 2, np.inf, np.ones(40)]
    (line,) = drawn("plot(y)", y=y).lines
    assert line.get_marker() == "o" and np.flatnonzero(line.get_markevery()).tolist() == [0, 2]
    (dots,) = drawn("scatter([1, 2], [3, 4], color = [0.5, nan])").collections
    assert dots.get_offsets().tolist() == [[1, 3], [2, 4]] and dots.to_rgba(np.nan)[3] == 1


def test_lines_that_share_a_colour_look_different(drawn):
    lines = drawn("plot(ones(2, 30))").lines
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 30


def test_values_that_differ_only_by_rounding_fill_a_visible_bar(drawn):
    axes = drawn("histogram([0.1 + 0.2, 0.3])")
    tallest = max(axes.patches, key=lambda bar: bar.get_height())
    assert tallest.get_height() == 2 and tallest.get_width() > np.ptp(axes.get_xlim()) / 20


@pytest.mark.parametrize(
    "code",
    [
        "plot(eye(3), labels = names, xlabel = names[0])",
        "heatmap(eye(3), labels = names)",
        "plot_importance(table({column = names, importance = 1, std = 0}))",
    ],
)
def test_long_names_stay_in_the_picture_and_apart(evaluate, monkeypatch, code):
    canvases = []
    monkeypatch.setattr(Canvas, "savefig", lambda canvas, *_, **__: canvases.append(canvas))
    evaluate(code, names=[f"{'A long question, ' * 9}{n}" for n in range(3)]).render()
    (canvas,) = canvases
    canvas.draw_without_rendering()
    axes = canvas.axes[0]
    assert all(canvas.bbox.contains(*corner) for corner in axes.get_tightbbox().corners())
    names = axes.get_legend().get_texts() if axes.get_legend() else axes.get_yticklabels()
    assert [name.get_text()[-1] for name in names] == ["0", "1", "2"]


def test_of_very_many_bars_some_are_named_in_their_own_places(drawn):
    axes = drawn("bar(0 to 149, map(0 to 149, string))")
    assert [int(name.get_text()) for name in axes.get_xticklabels()] == [*range(0, 150, 2)]
    assert axes.get_xticks().tolist() == [*range(0, 150, 2)]
    assert axes.figure.get_figwidth() / 75 > 10 / 72  # the height of a line of text


def test_control_characters_leave_an_svg_well_formed(evaluate):
    figure = evaluate("bar([1], (text,), title = text)", text="\0\x1b\ud800 --> <b>")
    assert ElementTree.fromstring(figure.render("svg")).tag.endswith("svg")


def test_history_puts_validation_at_its_own_epochs(drawn):
    axes = drawn("""
        X = randn(20, 2, seed = 1); y = X[:, 0]
        net = mlp_regressor(2, [4]).fit(X, y, epochs = 2).fit(X, y, epochs = 2, validation = 0.2)
        plot_history(net.fit(X, y, epochs = 1))
    """)
    assert legend(axes) == ["training", "validation"]
    assert np.isfinite(axes.lines[1].get_ydata()).tolist() == [False, False, True, True, False]


@pytest.mark.parametrize(
    "call",
    [
        "plot([], ",
        "plot([1, nan, inf], labels = text, ",
        "scatter([1, 2], [1, nan], color = (text, none), ",
        "scatter([1, 2], [1, 2], color = [0.5, nan], ",
        "histogram([1e17, 1e17], ",
        "histogram([0.1 + 0.2, 0.3], ",
        "histogram((text, text), ",
        "heatmap([0, nan; 0, 0], labels = (text, text), ",
        "image(zeros(1, 40), ",
    ],
)
def test_odd_data_draws_and_dollars_are_text(evaluate, call, capfd):
    figure = evaluate(call + "title = text, xlabel = text, ylabel = text)", text=r"$\nope{ 名$")
    assert figure.render().startswith(b"\x89PNG")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_saving_is_repeatable_and_leaves_matplotlib_alone(evaluate, tmp_path, name, start):
    files = []
    with matplotlib.rc_context({"lines.linewidth": 9, "text.parse_math": True}):
        for _ in range(2):
            evaluate("save_plot(plot([1, 2]), path)", path=tmp_path / name)
            files.append((tmp_path / name).read_bytes())
        assert matplotlib.rcParams["lines.linewidth"] == 9
        assert matplotlib.rcParams["text.parse_math"]
    assert files[0] == files[1]
    assert files[0].startswith(start)


@pytest.mark.usefixtures("no_display")
def test_with_no_display_show_writes_a_file_if_it_may(tmp_path):
    with pytest.raises(dalang.DaError, match="may not read or write"):
        dalang.Engine(files=False).run("show(plot([1]))")
    output = io.StringIO()
    dalang.Engine(stdout=output).run("show(plot([1]))")
    assert list(tmp_path.iterdir()) == [Path(output.getvalue().split(" to ", 1)[1].strip())]


def test_show_on_a_full_disk_names_the_file_and_leaves_none(tmp_path, monkeypatch, evaluate):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Figure, "render", lambda *_: b"picture")
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(dalang.DaError, match=r"cannot write .*\.png: no space left"):
        evaluate("show(plot([1]))")
    assert not list(tmp_path.iterdir())


def test_a_front_end_is_handed_the_figure(evaluate):
    figure, shown = evaluate("plot([1])"), []
    token = ACTIVE.set(Context(display=shown.append, files=False))
    output.show(figure)
    ACTIVE.reset(token)
    assert shown == [figure]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("plot([1, 2], [1, 2, 3])", "x has 2 values, but y has 3"),
        ('plot([1, 2], labels = ("a", "b"))', "2 names for 1 line"),
        ("scatter([1], [1], color = [1, 2])", "color has 2"),
        ("histogram([nan])", "no finite numbers"),
        ('heatmap(eye(3), labels = ("a", "b"))', "the Matrix is 3 x 3"),
        ("image(zeros(64))", "has size 64"),
        ('save_plot(plot([1]), "a.jpg")', "cannot save a Figure as a.jpg"),
        ("plot_history(mlp_regressor(2, [4]))", "no history yet"),
        ("plot_stream({mae = 1})", "has no Vector `errors`"),
        ("plot_stream({errors = {a = [1], b = [2]}})", "several outputs"),
    ],
)
def test_mistakes_are_named(evaluate, code, message):
    with pytest.raises(dalang.DaError, match=message):
        evaluate(code)
