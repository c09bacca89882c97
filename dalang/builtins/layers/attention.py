"""Attention as a function of plain or traced arrays."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.builtins.arguments import NumericArray, described
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import namespace
from dalang.nn.functions.attention import attend

CHAPTER = "Attention"


@builtin
def attention(
    Q: NumericArray,
    K: NumericArray,
    V: NumericArray,
    mask: NumericArray | None = None,
    causal: bool = False,
) -> dict[str, Any]:
    """Give each query a mean of the values, weighted by how well their keys match it.

    Args:
        Q: The queries, a row each; a Vector is a single query. Axes before the last two are
            batches or heads, and are the same in `K` and `V`.
        K: The keys, a row each, as wide as the queries.
        V: The values, a row for each key.
        mask: True (or 1) where a query may look. It is a Vector with an element for each key, or
            has the axes of `weights`, where a size of 1 stands for all.
        causal: Whether query `i` sees only the keys 0 to `i`.

    Returns:
        The Record `{output, weights}`. Each has a row for each query; `weights` has a column for
        each key.

    Examples:
        # The query is like the first key, so it gets mostly the first value.
        found = attention([4, 0], [1, 0; 0, 1], [10; 20])
        print(round(found.weights, 3), round(found.output, 2))

        # With nothing to choose by, a causal row is the mean of the steps so far.
        Z = zeros(3, 2)
        print(attention(Z, Z, [1; 2; 6], causal = true).output)

        # A query that may look nowhere gets zeros.
        print(attention(Z, Z, [1; 2; 6], mask = [1, 0, 1; 0, 1, 0; 0, 0, 0]).weights)

        # It can be differentiated, and used in a custom layer.
        print(round(grad(q => sum(attention(q, [1, 0; 0, 1], [10; 20]).output), [0, 0]), 3))

    How it works:
        `weights` is `softmax(Q * K' / sqrt(cols(K)))` over the keys that are allowed, and `output`
        is `weights * V`. Dividing by the root keeps wide keys from saturating the softmax.

    Reference:
        Vaswani and others (2017), Attention Is All You Need, arXiv:1706.03762.

    Keywords:
        scaled dot-product attention

    See also:
        attention_layer, cross_attention_layer, softmax
    """
    queries = Q[None] if Q.ndim == 1 else Q
    _check_sizes(queries, K, V)
    xp = namespace(Q, K, V, *([] if mask is None else [mask]))
    allowed = None if mask is None else xp.asarray(_allowed(mask, (*Q.shape[:-1], K.shape[-2])))
    output, weights = attend(xp.asarray(queries), xp.asarray(K), xp.asarray(V), allowed, causal)
    if Q.ndim == 1:
        output, weights = output[0], weights[0]
    return {"output": output, "weights": weights}


def _check_sizes(Q: Any, K: Any, V: Any) -> None:
    for name, x in (("K", K), ("V", V)):
        if x.ndim < 2 or not x.size:
            raise DalangError(
                f"`{name}` needs a row for each key, but it is {described(x)}",
                "v' makes a Vector a column" if x.ndim < 2 else None,
            )
    if not Q.shape[:-2] == K.shape[:-2] == V.shape[:-2]:
        raise DalangError(
            "`Q`, `K` and `V` must agree in all but their last two axes, but their sizes are "
            f"{sizes(Q.shape)}, {sizes(K.shape)} and {sizes(V.shape)}"
        )
    if Q.shape[-1] != K.shape[-1]:
        raise DalangError(
            f"a query has {counted(Q.shape[-1], 'element')}, but a key has {K.shape[-1]}"
        )
    if K.shape[-2] != V.shape[-2]:
        raise DalangError(f"`K` has {counted(K.shape[-2], 'row')}, but `V` has {V.shape[-2]}")


def _allowed(mask: Any, shape: tuple[int, ...]) -> Any:
    """A Matrix could be samples x keys or queries x keys, so a batch's mask has every axis."""
    pairs = zip(reversed(mask.shape), reversed(shape), strict=False)
    if mask.ndim not in (1, len(shape)) or any(own not in (1, size) for own, size in pairs):
        by_sample = ", ".join(map(str, (shape[0], *[1] * (len(shape) - 2), shape[-1])))
        raise DalangError(
            f"the weights have size {sizes(shape)}, but `mask` has size {sizes(mask.shape)}",
            f"for a row of keys a sample, write reshape(mask, {by_sample})"
            if len(shape) > 2
            else None,
        )
    if isinstance(mask, np.ndarray) and not np.isin(mask, (0, 1)).all():
        raise DalangError(
            "`mask` must hold only true and false, or 1 and 0", "true is where a query may look"
        )
    return mask != 0
