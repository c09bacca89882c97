from pathlib import Path

import pytest

import dalang


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Runs code in a new engine with these variables. A Table comes back as its columns' lists."""

    def run(code, /, **variables):
        engine = dalang.Engine()
        for name, value in variables.items():
            engine[name] = value
        result = engine.run(code)
        if not isinstance(result, dalang.Table):
            return result
        columns = result.core.columns.items()
        return {name: [x if x == x else None for x in column.tolist()] for name, column in columns}

    return run


@pytest.fixture
def read(run):
    """Writes text or bytes to a file, and gives it to a reader."""

    def read(reader, content, options="", name="a"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run(f'read_{reader}("{name}", {options})')

    return read
