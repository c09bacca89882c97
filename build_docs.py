"""Runs the examples of the reference and the manual, and renews their pages. See `--help`."""

import sys
from pathlib import Path

import dalang.builtins
from dalang.base.cores import usable_cores
from dalang.interp.interpreter import Interpreter
from dalang.reference.build import main

ROOT = Path(__file__).resolve().parent


def new_interpreter() -> Interpreter:
    return dalang.Engine().interpreter


if __name__ == "__main__":
    if "--check" not in sys.argv:
        dalang.builtins.renew_index()
    builtins = new_interpreter().builtins
    sys.exit(main(builtins, new_interpreter, ROOT, workers=min(usable_cores(), 4)))
