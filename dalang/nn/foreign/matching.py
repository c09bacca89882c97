"""Which of a file's modules belongs to each layer.

A safetensors file sorts its keys by the alphabet, so it does not say which module runs first.
Shapes settle most. For modules of one shape, the order must come from the caller's names or from
the indices of a Sequential, unless the result is going to be checked.
"""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dalang.base.errors import DalangError
from dalang.base.wording import counted, did_you_mean, listing, sizes
from dalang.nn.foreign.conversions import Conversion, Sizes
from dalang.nn.foreign.state_dicts import Module
from dalang.nn.foreign.unfolding import Leaf

_SHOWN = 6


class _Entry(NamedTuple):
    rank: int
    """The place among the caller's names of the one that stands for it."""
    name: str


def matched(
    leaves: Sequence[Leaf],
    wanted: Mapping[int, Conversion],
    modules: Mapping[str, Module],
    names: Sequence[str] | None,
    will_be_checked: bool,
) -> dict[int, str]:
    """A module's name for each of the wanted leaves. Raises unless every module is used."""
    entries = _entries(modules, names)
    groups: dict[tuple[_Entry, ...], list[int]] = {}
    for index, conversion in wanted.items():
        fitting = tuple(entry for entry in entries if conversion.fits(modules[entry.name]))
        groups.setdefault(fitting, []).append(index)
    pairs, left, unfilled = [], dict.fromkeys(entries), []
    # The choosiest go first: an embedding cannot take a bias, and a dense layer may lack one.
    for fitting, indices in sorted(groups.items(), key=lambda group: len(group[0])):
        if len(free := [entry for entry in fitting if entry in left]) != len(indices):
            unfilled += indices
            continue
        pairs.append(list(zip(indices, free, strict=True)))
        left = {entry: None for entry in left if entry not in free}
    if unfilled or left:
        ours = [f"{leaves[i].title} with {_shapes(wanted[i].needed)}" for i in sorted(unfilled)]
        raise _mismatch(ours, [_described(entry.name, modules[entry.name]) for entry in left])
    for group in () if will_be_checked else pairs:
        for (first, before), (second, after) in itertools.pairwise(group):
            follows = first in leaves[second].upstream and _are_indexed(before.name, after.name)
            if before.rank == after.rank and not follows:
                raise DalangError(
                    f"`{before.name}` and `{after.name}` have the same shape, and the file does "
                    f"not say which is {leaves[first].title} and which {leaves[second].title}",
                    "give `names`, with the file's modules in the order of the layers; or give "
                    "an `example`, and PyTorch's output for it as `expected`",
                )
    return {index: entry.name for group in pairs for index, entry in group}


def _entries(modules: Mapping[str, Module], names: Sequence[str] | None) -> list[_Entry]:
    ordered = sorted(modules, key=_natural)
    if names is None:
        return [_Entry(0, name) for name in ordered]
    entries = []
    for rank, given in enumerate(names):
        starts = f"{given}.", f"{given}["
        inside = [given] if given in modules else [x for x in ordered if x.startswith(starts)]
        if not inside:
            raise DalangError(
                f"the file has no module `{given}`",
                did_you_mean(given, ordered) or f"it has {listing(ordered)}",
            )
        entries += [_Entry(rank, name) for name in inside]
    return entries


def _natural(name: str) -> list[str | int]:
    return [int(x) if at % 2 else x for at, x in enumerate(re.split(r"([0-9]{1,9})", name))]


def _are_indexed(*names: str) -> bool:
    """Whether they part at an index, as "body.2" and "body.10" do, or at a recurrent level."""
    steps = zip(*(re.findall(r"[^.\[\]]+", name) for name in names), strict=False)
    return next((a.isdigit() and b.isdigit() for a, b in steps if a != b), False)


def _mismatch(ours: Sequence[str], theirs: Sequence[str]) -> DalangError:
    def side(items: Iterable[str], count: int, noun: str) -> str:
        return f"{counted(count, noun)} left" + f": {listing(items, limit=_SHOWN)}" * bool(count)

    return DalangError(
        f"the weights do not fit the model. The model has {side(ours, len(ours), 'layer')}. "
        f"The file has {side(theirs, len(theirs), 'module')}",
        "build the model as the PyTorch one is built; shapes are shown in PyTorch's order. "
        "`names` can leave modules out, or use one twice",
    )


def _described(name: str, module: Module) -> str:
    return f"`{name}` with {_shapes({own: array.shape for own, array in module.items()})}"


def _shapes(shapes: Mapping[str, Sizes]) -> str:
    return f"({', '.join(f'{name} {sizes(shape) or 1}' for name, shape in shapes.items())})"
