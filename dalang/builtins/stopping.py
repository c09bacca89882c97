"""Stopping a script, with an error or without."""

from typing import Annotated

from dalang.base.errors import DalangError
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin

CHAPTER = "Core"

ExitStatus = Annotated[int, Check("a whole number from 0 to 255", lambda n: 0 <= n <= 255)]


@builtin
def assert_(condition: bool, message: str = "assertion failed") -> None:
    """Stop with an error unless a condition holds.

    If it is a comparison, `all` of one, or a call of `equal`, the error shows both sides.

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
        missing = sum(isnan(penguins.body_mass_g))
        assert(missing < 0.05 * rows(penguins), "{missing} penguins were never weighed")
        print("{missing} missing values are few enough")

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

    Keywords:
        raise, throw, exception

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
