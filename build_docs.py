"""Runs every builtin's examples and writes stdlib_docs/. See `--help`."""

import sys
from pathlib import Path

import dalang
from dalang.reference.build import main

ROOT = Path(__file__).resolve().parent

if __name__ == "__main__":
    sys.exit(
        main(lambda: dalang.Engine().interpreter, ROOT / "stdlib_docs", ROOT / "examples/data")
    )
