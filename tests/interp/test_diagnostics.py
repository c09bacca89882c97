import pytest

import dalang
from dalang.interp.failures import diagnose


def rendered(code):
    with pytest.raises(dalang.DaError) as caught:
        dalang.Engine().run(code, "model.da")
    return caught.value.render()


def test_layers_that_do_not_fit_show_the_call_and_the_fix():
    assert rendered("\n\nnet = sequential((dense_layer(2, 8), dense_layer(16, 1)))") == (
        "error: layer 2 (dense) takes 16 inputs, but layer 1 gives 8\n"
        " --> model.da:3:7\n"
        "  |\n"
        "3 | net = sequential((dense_layer(2, 8), dense_layer(16, 1)))\n"
        "  |       ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^\n"
        "  = help: write dense_layer(8, 1)"
    )


def test_the_calls_that_led_there_are_listed_innermost_first():
    text = rendered("inner(v) := v[9]\nouter(v) := map((v,), x => inner(x))\nouter([1])")
    assert text.splitlines()[5:] == [
        "  = in `inner`, called at model.da:2:28",
        "  = in a function called at model.da:2:13",
        "  = in `outer`, called at model.da:3:1",
    ]


def test_marks_line_up_after_tabs_and_wide_characters():
    assert rendered('\tx = "日本" + 1').splitlines()[3:5] == [
        '1 |     x = "日本" + 1',
        "  |         ^^^^^^^^^^",
    ]


def test_long_lines_and_deep_recursion_are_abridged():
    assert len(rendered("x = " + "1 + " * 5000 + "oops" + " + 1" * 5000)) < 400
    assert len(rendered("f(x) := g(x)\ng(x) := f(x)\nf(1)").splitlines()) < 20


def test_control_characters_cannot_drive_the_terminal():
    text = rendered('error("\x1b[2J [red]")')
    assert "\x1b" not in text
    assert "[red]" in text


def test_text_that_came_from_other_bytes_than_utf_8_is_worded(tmp_path):
    engine = dalang.Engine()
    engine["word"], engine["path"] = "\udcff", str(tmp_path / "out.csv")
    with pytest.raises(dalang.DaError, match="holds bytes that are not UTF-8"):
        engine.run("write_csv(table({a = [word]}), path)")


def test_xla_running_out_of_memory_is_worded():
    plain = diagnose(RuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 48 bytes."))
    assert plain.message == "there is not enough memory for this"


def test_braces_read_from_a_file_stay_text(tmp_path):
    (tmp_path / "in.txt").write_text("{x}")
    engine = dalang.Engine()
    engine["path"] = str(tmp_path / "in.txt")
    assert engine.run('x = 1; "{read_text(path)} {x}"') == "{x} 1"


def test_an_error_in_an_earlier_run_shows_that_runs_source():
    engine = dalang.Engine()
    engine.run("f(v) := v[5]")
    with pytest.raises(dalang.DaError, match=r"1 \| f\(v\) := v\[5\]"):
        engine.run("f([1])")


def test_an_import_cycle_is_an_error_before_anything_runs(tmp_path, capsys):
    (tmp_path / "a.da").write_text('print("a")\nimport "b.da"')
    (tmp_path / "b.da").write_text('import "a.da"')
    with pytest.raises(dalang.DaError, match=r"cycle: a\.da -> b\.da -> a\.da") as caught:
        dalang.Engine().run_file(tmp_path / "a.da")
    assert (caught.value.file, caught.value.line) == (str(tmp_path / "b.da"), 1)
    assert capsys.readouterr().out == ""
