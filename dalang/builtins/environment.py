"""A script's arguments, its folder and the time."""

import time
from pathlib import Path
from typing import Annotated

from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin

CHAPTER = "Core"

Wait = Annotated[float, Check("a Number from 0 to 1e9", lambda seconds: 0 <= seconds <= 1e9)]


@builtin
def script_args() -> tuple[str, ...]:
    """Give the words that follow the script's name on the command line.

    Returns:
        A List of Strings.

    Examples:
        print(script_args())

        # After `da train.da 100` this prints 100.
        args = script_args()
        epochs = 30
        if length(args) > 0
            epochs = number(args[0])
        end
        print("training for {epochs} epochs")

    Keywords:
        argv, command line arguments

    See also:
        script_dir, number
    """
    return context().script_args


@builtin
def script_dir() -> Path:
    """Give the folder of the running script, to find the files that lie beside it.

    Returns:
        An absolute path, as a String. For code that has no file, it is the current folder.

    Examples:
        path = script_dir() + "/iris.csv"
        print(type(path))

        # Data that lies beside the script is found from whatever folder it is run in.
        print(shape(read_csv(script_dir() + "/iris.csv")))

    See also:
        script_args
    """
    context().require_files()
    return context().script_dir or Path.cwd()


@builtin
def now() -> float:
    """Give the date and time, by the computer's clock.

    Returns:
        Seconds since 1970 in UTC, as `parse_dates` gives them.

    Examples:
        print(now() > parse_dates("2024-01-01"))

        # Stamp each line of a log, and later find how old it is.
        write_json({time = now(), loss = 0.25}, "log.jsonl", append = true)
        age = now() - read_json("log.jsonl").time[end]
        print("under an hour old: {age < 3600}")

    Keywords:
        current time, today, current date, timestamp

    See also:
        clock, parse_dates
    """
    return time.time()


@builtin
def clock() -> float:
    """Read a clock that never goes back, for timing.

    Returns:
        Seconds since an arbitrary moment; only differences mean anything.

    Examples:
        start = clock()
        sleep(0.01)
        print("at least 10 ms passed: {clock() - start >= 0.01}")

        # Spend a fixed time on a search, however fast the machine is.
        deadline = clock() + 0.02
        best = inf
        while best == inf or clock() < deadline
            best = min(best, min((rand(10000) - 0.3) .^ 2))
        end
        print("came close: {best < 1e-4}")

    Keywords:
        timer, stopwatch, elapsed time, measure time

    See also:
        sleep, now
    """
    return time.perf_counter()


@builtin
def sleep(seconds: Wait) -> None:
    """Wait, after sending on everything printed so far.

    Args:
        seconds: How long to wait.

    Returns:
        Nothing.

    Examples:
        for tick = 1 to 3
            print("tick {tick}")
            sleep(0.001)
        end

        # Tick at 200 Hz. Waiting for a moment, not for a span, keeps delays from adding up.
        start = clock()
        for tick = 1 to 4
            sleep(max(0, start + tick / 200 - clock()))
        end
        print("four ticks took 20 ms or more: {clock() - start > 0.0199}")

    Keywords:
        delay, wait

    See also:
        clock
    """
    context().stdout.flush()
    time.sleep(seconds)
