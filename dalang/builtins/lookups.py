"""Finding items in a collection, and listing the fields of a Record."""

from typing import Annotated, Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean
from dalang.builtins.arguments import Text
from dalang.data.table.table import is_text, missing, of_one_type
from dalang.interp.binding.parameters import Check, Elements
from dalang.interp.binding.registry import builtin
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array, is_traced, namespace, unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import PLAIN, List, Record, Value, equal

CHAPTER = "Text and collections"

_NAN = object()  # a key for NaN, which does not equal itself

Searchable = Annotated[
    Value, Check("a List, an array or a String", lambda xs: isinstance(xs, List | Array | str))
]


def _position(xs: Value, item: Value) -> int | None:
    if isinstance(xs, str):
        if not isinstance(item, str):
            raise DalangError(f"a String holds only text, so {describe(item)} cannot be in it")
        found = xs.find(item)
        return None if found < 0 else found
    wanted = unwrap(item)
    if isinstance(xs, Array) and wanted is not None and namespace(xs.data, wanted) is np:
        return _row_position(xs.data, wanted)
    plain = type(item) if type(item) in PLAIN and item == item else None
    for at, x in enumerate(generic.iterate(xs)):
        if x == item if type(x) is plain else equal(x, item, 0.0):
            return at
    return None


def _row_position(data: Any, wanted: Any) -> int | None:
    """Where a Vector first has this element, or another array this row."""
    if getattr(wanted, "shape", ()) != data.shape[1:] or not len(data):
        return None
    same = (data == wanted) | (np.isnan(data) & np.isnan(wanted))
    hits = same.all(axis=tuple(range(1, data.ndim)))
    first = int(hits.argmax())
    return first if hits[first] else None


def _is_vector(value: Value) -> bool:
    return isinstance(value, Array) and value.data.ndim == 1


def _absent(xs: Value, item: Value, default: float | None) -> float:
    if default is not None:
        return default
    hint = None
    if isinstance(item, str) and isinstance(xs, List):
        hint = did_you_mean(item, (x for x in xs if isinstance(x, str)))
    raise DalangError(
        f"{describe(item)} is not in {describe(xs)}",
        hint or "give a `default`, or test with `contains`",
    )


@builtin
def contains(xs: Value, item: Value) -> bool:
    """Tell whether an item is present.

    Args:
        xs: A List or Vector, whose items are compared as `equal` does; a Matrix, whose rows are;
            a String, searched for a piece of text; or a Record or Table, searched for a name.
        item: What to look for.

    Returns:
        A Bool.

    Examples:
        print(contains([1, 2, 3], 2), contains("penguin", "gui"), contains({lr = 0.1}, "epochs"))

        # Choose columns by a part of their names.
        penguins = read_csv("penguins.csv")
        print(filter(columns(penguins), name => contains(name, "_mm")))

    See also:
        index_of, isin, matches, keys, any
    """
    if isinstance(xs, Record):
        if isinstance(item, str):
            return item in xs
        raise DalangError(
            f"a Record is searched by a field's name, but this is {describe(item)}",
            "contains(values(r), item) searches its values",
        )
    if isinstance(item, str) and generic.field_names(xs):
        return item in generic.field_names(xs)
    if _is_vector(xs) and isinstance(item, List | Array) and generic.shape(item):
        raise DalangError(
            f"`contains` looks for one Number in a Vector, but was given {describe(item)}",
            "isin(items, v) tests each",
        )
    if isinstance(xs, Array) and xs.data.ndim > 1 and not isinstance(item, Array):
        raise DalangError(
            f"`contains` looks for a row in {describe(xs)}, but was given {describe(item)}",
            "any(M == x) looks for an element",
        )
    return _position(xs, item) is not None


@builtin
def index_of(xs: Searchable, items: Value, default: float | None = None) -> Any:
    """Find where an item first occurs, or where each of several does.

    Args:
        xs: A List or Vector; a Matrix, searched for a row; or a String, searched for text.
        items: One item, or a List or Vector of items.
        default: The Number to give for an item that is absent. Without it, that is an error.

    Returns:
        An index, or a Vector of indices.

    Examples:
        print(index_of(["low", "mid", "high"], "high"), index_of("penguin", "gui"))

        # Characters become the indices that an embedding takes.
        letters = split("banana", "")
        print(index_of(unique(letters), letters))

        # Words outside the vocabulary share one index.
        print(index_of(["?", "to", "be"], split("to be or not"), default = 0))

    Keywords:
        position, lookup, search a list

    See also:
        contains, unique, find, one_hot
    """

    def searched(item: Value) -> float:
        place = _position(xs, item)
        return _absent(xs, item, default) if place is None else place

    is_row = isinstance(xs, Array) and xs.data.ndim > 1
    if not (isinstance(items, List) or (_is_vector(items) and not is_row)):
        return searched(items)
    # A table of first places keeps the time linear, for a whole text of characters.
    firsts: dict[Value, float] = {}
    is_complete = not isinstance(xs, str)
    for place, x in enumerate(generic.iterate(xs)):
        if type(x) in PLAIN:
            firsts.setdefault(x if x == x else _NAN, place)
        else:
            is_complete = False

    def looked_up(item: Value) -> float:
        if type(item) not in PLAIN:
            return searched(item)
        if (key := item if item == item else _NAN) not in firsts:
            firsts[key] = _absent(xs, item, default) if is_complete else searched(item)
        return firsts[key]

    return np.fromiter(map(looked_up, generic.iterate(items)), float)


@builtin
def isin(x: Elements | Text, values: Elements | Text) -> Any:
    """Tell which elements are among some values.

    Args:
        x: A Number, an array, a String or a List of Strings.
        values: The Numbers or Strings to look for. NaN or `none` finds what is missing.

    Returns:
        Bools, in the shape of `x`.

    Examples:
        print(isin([1, 2, 3], [3, 1]), isin("b", ("a", "b")))

        penguins = read_csv("penguins.csv")
        print(rows(penguins[isin(penguins.island, ("Dream", "Biscoe")), :]))

    See also:
        contains, merge, matches
    """
    if any(map(is_traced, (x, values))):
        raise DalangError("`isin` cannot take a traced value", "compare with `==`")
    cells, wanted = (
        np.asarray(v, object if isinstance(v, str | list) else None) for v in (x, values)
    )
    flat, wanted = of_one_type([cells.ravel(), wanted.ravel()], "what `isin` compares")
    if is_text(flat):
        found = np.fromiter(map({*wanted.tolist()}.__contains__, flat.tolist()), bool, flat.size)
    else:
        found = np.isin(flat, wanted) | (missing(flat) & missing(wanted).any())
    return found.reshape(cells.shape)


@builtin
def keys(record: Value) -> list[str]:
    """List the names of a value's fields.

    Args:
        record: A Record, or another value with fields, such as a Table or Model.

    Returns:
        A List of Strings, in the order of the fields.

    Examples:
        scores = {loss = 0.21, accuracy = 0.94}
        for name in keys(scores)
            print("{name}: {scores[name]}")
        end

        # Lay a run's own settings over the usual ones.
        settings = {lr = 0.001, epochs = 100, batch_size = 32}
        changes = {epochs = 20, patience = 5}
        for name in keys(changes)
            settings[name] = changes[name]
        end
        print(settings)

    See also:
        values, contains
    """
    names = list(generic.field_names(record))
    if not names and not isinstance(record, Record):
        raise DalangError(f"{describe(record)} has no fields")
    return names


@builtin
def values(record: Value) -> list[Value]:
    """List what a value's fields hold.

    Args:
        record: A Record, or another value with fields, such as a Table.

    Returns:
        A List, in the order of `keys`.

    Examples:
        counts = {adelie = 152, gentoo = 124}
        print(values(counts), sum(values(counts)))

        # A row of a file, as the Vector that a model takes.
        for flower in take(read_rows("iris.csv"), 2)
            print(vector(values(flower)[0:3]))
        end

    See also:
        keys
    """
    if isinstance(record, Record):
        return List(record.values())
    return [generic.get_field(record, name) for name in keys(record)]
