import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_python_page_runs_and_prints_what_it_says(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    shutil.copy(ROOT / "examples" / "data" / "penguins.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    promised = re.findall(r"print\(.*\)  # (.*)", code)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
