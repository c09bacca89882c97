import time
from pathlib import Path

import dalang


def test_script_dir_is_the_folder_of_the_running_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lib").mkdir()
    Path("lib/where.da").write_text("folder = script_dir()")
    engine = dalang.Engine()
    engine.run_file("lib/where.da")
    assert Path(engine["folder"]) == tmp_path.resolve() / "lib"
    assert Path(dalang.Engine().run("script_dir()")) == tmp_path.resolve()


def test_the_clock_counts_the_seconds_that_sleep_waits(evaluate, monkeypatch):
    waits = [100.0]
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "perf_counter", lambda: sum(waits))
    assert evaluate("start = clock(); sleep(2.5); clock() - start") == 2.5


def test_now_is_on_the_scale_of_parse_dates_and_needs_no_files(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 86400.5)
    assert dalang.Engine(files=False).run('now() - parse_dates("1970-01-02")') == 0.5
