"""The options of `da serve` and `da pipe`."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from dalang.base.errors import DalangError
from dalang.base.extras import import_extra
from dalang.frontends.reporting import WRONG_CALL, report

_PURPOSES = {
    "serve": "Answer rows over HTTP. Any address but loopback needs a token in DALANG_TOKEN.",
    "pipe": "Answer each line of CSV or JSON Lines on standard input with a line of output.",
}


class _WrongCall(DalangError):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _WrongCall(message, f"`{self.prog} --help` lists the options")


def run(command: str, arguments: list[str]) -> int:
    """Run `da serve` or `da pipe`, and give its exit status."""
    try:
        options = _options(command, arguments)
        learning = _learning(options)
    except _WrongCall as error:
        report(error)
        return WRONG_CALL
    if command == "pipe":
        from dalang.frontends.serving.pipe import pipe

        return pipe(options.model, learning)
    for library in ("starlette", "uvicorn", "prometheus_client"):
        import_extra(library, "serve", "`da serve`")
    from dalang.frontends.serving.http.server import serve

    return serve(options.model, learning, options.host, options.port)


def _options(command: str, arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(f"da {command}", description=_PURPOSES[command], allow_abbrev=False)
    add, count = parser.add_argument, _within(int, 1, math.inf, "a whole number of at least 1")
    add("model", type=Path, metavar="MODEL", help="a file that save_model wrote")
    add("--learn", action="store_true", help="learn from rows, and save to the model's file")
    if command == "serve":
        port = _within(int, 0, 65535, "a port from 0 to 65535")
        add("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (127.0.0.1)")
        add("--port", default=8000, type=port, metavar="N", help="the port (8000); 0 for any")
        add("--queue", type=count, metavar="N", help="rows that may wait to be learned (10000)")
    add("--pending", type=count, metavar="N", help="rows that may wait for a label (10000)")
    seconds = _within(float, 0.001, math.inf, "a positive number of seconds")
    add("--checkpoint-every", type=seconds, metavar="SECONDS", help="time between saves (30)")
    options, others = parser.parse_known_args(arguments)
    if others:  # their values are not shown, since one may be a token
        flags = [word.partition("=")[0] for word in others if word.startswith("--")]
        if flags and "token" in flags[0]:
            raise _WrongCall("a token in an option would show in `ps`", "put it in DALANG_TOKEN")
        parser.error(f"unknown option `{flags[0]}`" if flags else "there are too many arguments")
    return options


def _learning(options: argparse.Namespace) -> Any:
    from dalang.frontends.serving.service import Learning

    given = {name: x for name in Learning._fields if (x := getattr(options, name, None))}
    if given and not options.learn:
        raise _WrongCall(f"`--{next(iter(given)).replace('_', '-')}` needs --learn")
    return Learning(**given) if options.learn else None


def _within(kind: type, least: float, most: float, wanted: str) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            if least <= (value := kind(text)) <= most:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"must be {wanted}")

    return read
