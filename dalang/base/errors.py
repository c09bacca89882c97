"""The base of every error that is meant for a user's eyes."""


class DalangError(Exception):
    """A cause in the user's own terms and, where one helps, what to do about it."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
