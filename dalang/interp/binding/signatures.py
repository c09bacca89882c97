"""Which arguments a function takes, for builtins and the script's own functions alike."""

from collections.abc import Iterable
from dataclasses import dataclass

from dalang.base.errors import DalangError
from dalang.base.wording import counted, did_you_mean, listing
from dalang.interp.diagnostics.hints import MISUSED


@dataclass(frozen=True)
class Parameter:
    name: str
    default: str | None = None
    """As it would be written; "" if leaving it out has a meaning of its own; None if required."""
    repeated: bool = False
    named_only: bool = False

    def __str__(self) -> str:
        if self.repeated:
            return f"{self.name}…"
        return self.name if self.default is None else f"{self.name} = {self.default}".rstrip()


@dataclass(frozen=True)
class Signature:
    """Every Function has a `signature()` method that gives one."""

    name: str
    """Empty for a function written with `=>`."""
    parameters: tuple[Parameter, ...]

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.parameters))
        return f"{self.name}({listed})" if self.name else f"({listed}) => …"

    @property
    def title(self) -> str:
        return f"`{self.name}`" if self.name else "this function"

    def check_call(self, positional_count: int, names: Iterable[str] = ()) -> None:
        """Raise unless a call with these arguments fills each required parameter once."""
        usage = f"the call is {self}" + (f"; {MISUSED[self.name]}" if self.name in MISUSED else "")
        single = [p for p in self.parameters if not p.repeated]
        by_position = [p.name for p in single if not p.named_only]
        if positional_count > len(by_position) and len(single) == len(self.parameters):
            optional = any(p.default is not None for p in single)
            most = ("at most " if optional else "") + counted(len(by_position), "argument")
            raise DalangError(f"{self.title} takes {most}, but was given {positional_count}", usage)
        given = set(by_position[:positional_count])
        known = [p.name for p in single]
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known) or usage
                raise DalangError(f"{self.title} has no argument `{name}`", hint)
            if name in given:
                raise DalangError(f"{self.title} was given `{name}` twice", usage)
            given.add(name)
        if missing := [f"`{p.name}`" for p in single if p.default is None and p.name not in given]:
            raise DalangError(f"{self.title} needs {listing(missing)}", usage)
