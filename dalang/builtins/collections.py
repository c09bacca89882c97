"""Working through the items of a List, Vector, String, Table or Stream."""

import itertools

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.interp.binding.parameters import Size
from dalang.interp.binding.registry import builtin
from dalang.interp.runtime.assignment import appended
from dalang.interp.runtime.indexing import Span, get_index
from dalang.interp.runtime.literals import collected
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array, is_traced, unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Function, List, Stream, Value

CHAPTER = "Text and collections"


def _select(xs: Value, index: Value) -> Value:
    """Some items of `xs`, in a value of the same type."""
    whole_axes = [Span(None, None)] * (len(generic.shape(xs)) - 1)
    return get_index(xs, index, *whole_axes)


def _checked_verdict(verdict: Value) -> bool:
    if type(verdict) is not bool:
        raise DalangError(
            f"the function of `filter` must give true or false, not {describe(verdict)}",
            "where(mask, a, b) works on traced values" if is_traced(unwrap(verdict)) else None,
        )
    return verdict


@builtin(must_use=True)
def append(xs: Value, x: Value) -> Value:
    """Add one item at the end.

    Args:
        xs: A List or Vector, or a Matrix to which a row is added.
        x: The item. Anything but a Number or Bool turns `[]` into a List.

    Returns:
        The longer value. `xs` itself is unchanged, so write `xs = append(xs, x)`.

    Examples:
        print(append([1, 2], 3), append(["a"], "b"))

        runs = []
        for lr in [0.1, 0.01]
            runs = append(runs, {lr = lr})
        end
        print(runs)

    How it works:
        When no other variable holds `xs`, `xs = append(xs, x)` grows it in place, so a loop of
        appends takes linear time.

    Keywords:
        push, add to a list

    See also:
        hstack, vstack, map
    """
    return appended(xs, x)


@builtin
def map_(xs: Value, f: Function) -> Value:
    """Call a function on each item, and gather the results.

    Args:
        xs: Anything that `for … in` can loop over.
        f: A function of one item.

    Returns:
        A Vector if `xs` is an array and every result is a Number or Bool; a Stream that works
        as it is read if `xs` is a Stream; otherwise a List.

    Examples:
        print(map([1, 2, 3], x => x ^ 2), map(["a", "b"], upper))

        # A Matrix gives its rows.
        print(map([3, 4; 5, 12], norm))

        # A Table gives its rows as Records.
        print(read_csv("iris.csv").head(2).map(row => "{row.species}: {row.petal_length} cm"))

    Keywords:
        apply, list comprehension

    See also:
        filter, zip, vector
    """
    f.signature().check_call(1)  # type: ignore[attr-defined]
    if isinstance(xs, Stream):
        return Stream(map(f, xs.items), f"results from {xs.description}")
    # Not through C code, which would take the C stack and limit recursion in Python 3.12.
    results = [f(x) for x in generic.iterate(xs)]
    return collected(results) if isinstance(xs, Array) else List(results)


@builtin(must_use=True)
def filter_(xs: Value, f: Function) -> Value:
    """Keep the items that pass a test.

    Args:
        xs: A List, Vector, String or Stream; or a Matrix, Array or Table, whose rows are tested.
        f: A function of one item that gives true or false.

    Returns:
        The items that passed, in a value of the same type. A Stream is tested as it is read.

    Examples:
        print(filter(1 to 10, n => n mod 3 == 0))
        print(filter(({name = "a", score = 0.7}, {name = "b", score = 0.9}), r => r.score > 0.8))

        # Over a Stream it is lazy: this stops reading at the second heavy penguin.
        heavy = read_rows("penguins.csv") |> filter(bird => bird.body_mass_g > 6000)
        for bird in take(heavy, 2)
            print(bird.species, bird.body_mass_g)
        end

    How it works:
        On an array a mask is quicker: `v[v > 0]`.

    Keywords:
        filter rows, select rows, query, rows by condition

    See also:
        map, find, take
    """
    f.signature().check_call(1)  # type: ignore[attr-defined]

    if isinstance(xs, Stream):
        passed = filter(lambda x: _checked_verdict(f(x)), xs.items)
        return Stream(passed, f"some {xs.description}")
    verdicts = [_checked_verdict(f(x)) for x in generic.iterate(xs)]
    return _select(xs, Array(np.array(verdicts, bool)))


@builtin
def zip_(first: Value, *others: Value) -> Value:
    """Pair up the items of several values, place by place.

    Args:
        first: Anything that `for … in` can loop over.
        others: More of them. All but Streams must have the same length.

    Returns:
        A List of Lists. If any is a Stream, a Stream of Lists that ends with the shortest.

    Examples:
        print(zip(["a", "b"], [1, 2]))

        for (x, label) in zip([0, 1; 1, 1], ["no", "yes"])
            print(x, label)
        end

        # Name each column's mean.
        iris = read_csv("iris.csv").drop("species")
        for (name, average) in zip(columns(iris), mean(iris.to_matrix(), axis = 0))
            print("{name}: {average:.1f}")
        end

    See also:
        map
    """
    sources = (first, *others)
    zipped = zip(*map(generic.iterate, sources), strict=False)
    lengths = [generic.item_count("zip", xs) for xs in sources if not isinstance(xs, Stream)]
    if len(set(lengths)) > 1:
        raise DalangError(
            f"`zip` needs values of one length, but they have {listing(map(str, lengths))} items",
            "take(xs, n) shortens one",
        )
    # Stop before reading a Stream's next item, which would be lost or might never come.
    groups = map(List, itertools.islice(zipped, lengths[0] if lengths else None))
    return Stream(groups, "zipped items") if Stream in map(type, sources) else List(groups)


@builtin(must_use=True)
def take(xs: Value, n: Size) -> Value:
    """Keep the first few items.

    Args:
        xs: A List, Vector, String or Stream; or a Matrix, Array or Table, whose rows are taken.
        n: How many to keep. If there are fewer, all are kept.

    Returns:
        A value of the same type. Reading a taken Stream moves the original on by as much.

    Examples:
        print(take(10 to 20, 3), take("network", 3), take([1, 2], 5))

        # Look at the start of a file of any size, without reading the rest.
        for day in take(read_rows("trump_approval.csv"), 3)
            print("{day.five_thirty_eight:.1f}")
        end

    See also:
        collect, filter
    """
    if isinstance(xs, Stream):
        return Stream(itertools.islice(xs.items, min(n, 2**63 - 1)), xs.description)
    return _select(xs, Span(0.0, min(n, generic.item_count("take", xs)) - 1.0))


@builtin
def collect(stream: Value) -> Value:
    """Read all the items of a Stream into a List.

    Args:
        stream: A Stream, or anything else that `for … in` can loop over.

    Returns:
        A List. A Stream gives each item once, so it is empty afterwards.

    Examples:
        print(collect([1, 2; 3, 4]))

        print(read_rows("iris.csv") |> map(row => row.species) |> take(2) |> collect)

    See also:
        take, map, vector
    """
    return List(generic.iterate(stream))


@builtin(must_use=True)
def reverse(xs: Value) -> Value:
    """Put the items in the opposite order.

    Args:
        xs: A List, Vector or String; or a Matrix, Array or Table, whose rows are reversed.

    Returns:
        A value of the same type.

    Examples:
        print(reverse([1, 2, 3]), reverse("stressed"), reverse([1, 2; 3, 4]))

        # The three heaviest penguins: `argsort` puts the lightest first.
        birds = read_csv("penguins.csv").drop_missing().select("species", "body_mass_g")
        print(birds[reverse(argsort(birds.body_mass_g)), :].head(3))

    See also:
        sort
    """
    count = generic.item_count("reverse", xs)
    return _select(xs, Array(np.arange(count - 1.0, -1, -1)))
