import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.usefixtures("quick_compilation")
@pytest.mark.parametrize("name", ["README.md", "docs/python.md"])
def test_a_pages_python_runs_and_prints_what_it_says(name, tmp_path, monkeypatch, capsys):
    page = (ROOT / name).read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    shutil.copy(ROOT / "examples" / "data" / "penguins.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    promised = re.findall(r"print\(.*\)  # (.*)", code)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
