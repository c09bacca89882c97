"""Runs tests/scripts/*.da, which say beside each line what it should do.

`# expect: TEXT` is the next line of output. `# expect error: TEXT` is part of the message of the
error on that line, and `# expect hint: TEXT` part of its hint. `# ---` starts a fresh script.
"""

import io
import re
from pathlib import Path

import pytest

import dalang
from dalang.interp.diagnostics.source import Source

SCRIPTS = Path(__file__).with_name("scripts")


def _cases():
    for path in sorted(SCRIPTS.glob("*.da")):
        line = 0
        for part in path.read_text(encoding="utf-8").split("\n# ---"):
            # Blank lines keep each part's line numbers those of the file.
            text = "\n" * line + ("#" if line else "") + part
            yield pytest.param(Source(text, path.name, path), id=f"{path.stem}:{line + 1}")
            line += part.count("\n") + 1


@pytest.mark.parametrize("source", list(_cases()))
def test_script(source):
    output, error = io.StringIO(), None
    try:
        dalang.Engine(stdout=output).interpreter.run(source)
    except dalang.DaError as raised:
        error = raised
    expected_error = re.search("# expect error: (.*)", source.text)
    expected_output = re.findall("# expect: ?(.*)", source.text)
    assert expected_error or expected_output
    if expected_error:
        assert error is not None
        assert expected_error[1] in error.message
        assert error.line == source.position(expected_error.start())[0]
        for hint in re.findall("# expect hint: (.*)", source.text):
            assert hint in (error.hint or "")
    elif error:
        raise error
    assert output.getvalue().splitlines() == expected_output
