"""Printing, inspecting values, errors, and the script's surroundings."""

import re
import time
from pathlib import Path
from typing import Annotated

from dalang.base.errors import DalangError
from dalang.interp import generic, values
from dalang.interp.context import context
from dalang.interp.parameters import Check, NonNegative
from dalang.interp.printing import describe, text_of
from dalang.interp.registry import CONSTANTS, builtin
from dalang.interp.values import List, Value

CHAPTER = "Core"

_NUMBER = re.compile(r"[-+]?((\d+(_\d+)*\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE)
Wait = Annotated[float, Check("a Number from 0 to 1e9", lambda seconds: 0 <= seconds <= 1e9)]
ExitStatus = Annotated[int, Check("a whole number from 0 to 255", lambda n: 0 <= n <= 255)]


@builtin
def print_(*items: Value) -> None:
    """Write values to standard output, with spaces between them and a new line after.

    Args:
        items: Any values.

    Returns:
        Nothing.

    Examples:
        print("total:", 1 + 2, [1, 2; 3, 4])

        # A string takes expressions in braces, each with an optional format.
        rates = [0.9731, 0.5]
        print("rates {rates:.1%}, of which the first is {rates[0]}")

    How it works:
        A whole number prints without a point, and any other with up to 6 decimals. An array or
        List of more than 200 elements prints abridged, with its size.

    See also:
        string
    """
    context().stdout.write(" ".join(map(text_of, items)) + "\n")


@builtin
def help_(name: Value = None) -> None:
    """Print a builtin's reference, the builtins that match a word, or the whole index.

    Args:
        name: A builtin, its name, or a word to search for. Leave it out for the index. For any
            other value, the builtins that speak of its type are listed.

    Returns:
        Nothing.

    Examples:
        help(clock)

        # A word that names no builtin searches them all.
        help("decay")
    """
    topic = name.builtin.name if hasattr(name, "builtin") else name
    if topic is not None and not isinstance(topic, str) and not callable(topic):
        constant = (key for key, value in CONSTANTS.items() if values.equal(value, topic, 0.0))
        topic = next(constant, values.type_name(topic))
    help_text = context().help_text
    # All that is known of a script's own function is its signature.
    print_(topic if callable(topic) or help_text is None else help_text(topic))


@builtin
def type_(value: Value) -> str:
    """Name the type of a value.

    Args:
        value: Any value.

    Returns:
        A String such as "Number", "Vector", "Matrix", "List", "Record" or "Model".

    Examples:
        print(type(1), type([1, 2]), type([1; 2]), type((1, "a")), type({a = 1}), type(print))

        # Find the columns of a table that hold numbers: the others are Lists of text.
        penguins = read_csv("penguins.csv")
        print(filter(columns(penguins), name => type(penguins[name]) == "Vector"))

    See also:
        length
    """
    return values.type_name(value)


@builtin
def length(value: Value) -> int:
    """Count the items of a value.

    Args:
        value: A Vector, List, String or Record. Of a Matrix, Array or Table, the rows count.

    Returns:
        The count. For all but a Record, this is how many turns `for x in value` takes.

    Examples:
        print(length([4, 5, 6]), length("né"), length([1, 2; 3, 4; 5, 6]))

        # How many outputs does a classifier of these rows need?
        patches = read_csv("image_segments.csv")
        print("{length(patches)} rows of {length(unique(patches.category))} classes")

    See also:
        type
    """
    if type(value) in (str, List):
        return len(value)
    shape = generic.shape(value)
    if not shape:
        raise DalangError(f"{describe(value)} has no length")
    return shape[0]


@builtin
def string(value: Value) -> str:
    """Turn a value into the text that `print` would write.

    Args:
        value: Any value.

    Returns:
        A String.

    Examples:
        print("run_" + string(3) + ".csv")

        # Years that should count as categories, not as quantities.
        penguins = read_csv("penguins.csv")
        penguins.year = map(penguins.year, string)
        print(unique(penguins.year))

    See also:
        number, print
    """
    return text_of(value)


@builtin
def number(text: str | float | bool) -> float:
    """Read a Number from text.

    Args:
        text: A String such as "2.5" or "-1e3"; spaces around it are ignored. A Bool gives 0 or 1.

    Returns:
        The Number. Text that is not a number is an error.

    Examples:
        print(number(" 2.5 ") * 2, number("1e3"), number(true))

        # Readings that came as text, where a failed one becomes a gap.
        function reading(text)
            try
                return number(text)
            catch e
                return nan
            end
        end
        print(vector(map(["20.5", "ERR", "21"], reading)))

    See also:
        string
    """
    if isinstance(text, str) and not _NUMBER.fullmatch(text.strip()):
        raise DalangError(f"{describe(text)} is not a number")
    return float(text)


@builtin
def equal(a: Value, b: Value, tolerance: NonNegative = 0) -> bool:
    """Tell whether two values have the same shape and content.

    Args:
        a: Any value.
        b: Any value.
        tolerance: How far apart two numbers may lie and still count as the same.

    Returns:
        One Bool, where `==` on arrays gives one for each element.

    Examples:
        print(equal([1, 2], [1, 2]), equal([1, 2], [1; 2]))
        print(equal(0.1 + 0.2, 0.3), equal(0.1 + 0.2, 0.3, tolerance = 1e-12))

        # Was a system of equations solved? Rounding calls for a tolerance.
        A = randn(20, 20, seed = 1)
        b = randn(20)
        print(equal(A * (A \\ b), b, tolerance = 1e-9))

    How it works:
        Lists and Records are compared item by item, to any depth. Two NaNs count as the same,
        so that every value equals itself.

    See also:
        assert
    """
    return values.equal(a, b, tolerance)


@builtin
def assert_(condition: bool, message: str = "assertion failed") -> None:
    """Stop with an error unless a condition holds.

    Args:
        condition: What must be true.
        message: The error's text.

    Returns:
        Nothing.

    Examples:
        width = 3
        try
            assert(width == 4, "expected 4 columns, found {width}")
        catch e
            print(e.message)
        end

        # Check what a script takes for granted before it spends time on training.
        penguins = read_csv("penguins.csv")
        gaps = sum(isnan(penguins.body_mass_g))
        assert(gaps < 0.05 * rows(penguins), "{gaps} penguins were never weighed")
        print("{gaps} gaps are few enough")

    See also:
        error, equal
    """
    if not condition:
        raise DalangError(message)


@builtin
def error(message: str) -> None:
    """Stop with an error, which `try` can catch.

    Args:
        message: The error's text.

    Returns:
        It does not return.

    Examples:
        try
            error("the sensor is silent")
        catch e
            print("line {e.line}: {e.message}")
        end

        # Refuse a bad argument, and let the caller decide what follows.
        function celsius(kelvin)
            if kelvin < 0
                error("{kelvin} K is below absolute zero")
            end
            return kelvin - 273.15
        end
        for kelvin in [293.15, -9999]
            try
                print(celsius(kelvin))
            catch e
                print("skipped: {e.message}")
            end
        end

    See also:
        assert, exit
    """
    raise DalangError(message)


@builtin
def exit_(status: ExitStatus = 0) -> None:
    """End the script. `catch` does not stop this, but `finally` blocks run.

    Args:
        status: The exit status of the process; 0 means success.

    Returns:
        It does not return.

    Examples:
        try
            exit()
        finally
            print("tidied up")
        end
        print("never printed")

        # End early when there is nothing to do.
        if not file_exists("new_readings.csv")
            print("no new readings")
            exit()
        end
        print(read_csv("new_readings.csv"))

    See also:
        error
    """
    raise SystemExit(status)


@builtin
def script_args() -> tuple[str, ...]:
    """Give the words that follow the script's name on the command line.

    Returns:
        A List of Strings.

    Examples:
        args = script_args()
        epochs = 30
        if length(args) > 0
            epochs = number(args[0])
        end
        print("training for {epochs} epochs")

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

    See also:
        sleep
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

    See also:
        clock
    """
    context().stdout.flush()
    time.sleep(seconds)
