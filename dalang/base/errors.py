"""The base of every error that is meant for a user's eyes."""

from collections.abc import Mapping


class DalangError(Exception):
    """A cause in the user's own terms and, where one helps, what to do about it."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


def refuse_given(settings: Mapping[str, object], why: str) -> None:
    """Raise for the first setting that is not None. `why` follows its name."""
    for name in (name for name, value in settings.items() if value is not None):
        raise DalangError(f"`{name}` {why}")
