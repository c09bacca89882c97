"""A constant matrix with few entries in a row, applied along one axis of an array."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray


class Sparse(NamedTuple):
    """A matrix, by the entries that are not zero."""

    shape: tuple[int, int]
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    values: NDArray[np.float64]

    @staticmethod
    def cropped(
        shape: tuple[int, int],
        rows: NDArray[np.intp],
        columns: NDArray[np.intp],
        values: NDArray[np.float64],
    ) -> "Sparse":
        """Without the entries beyond its sides, so that what lies there counts as zeros."""
        kept = (columns >= 0) & (columns < shape[1])
        return Sparse(shape, rows[kept], columns[kept], np.broadcast_to(values, kept.shape)[kept])

    def transposed(self) -> "Sparse":
        return Sparse(self.shape[::-1], self.columns, self.rows, self.values)

    def times(self, x: Array, axis: int) -> Array:
        """XLA makes one loop of this, which adds up a few slices of `x` for each row.

        Around that loop, merge two axes. XLA would else give the arrays another layout, and copy.
        """
        order = np.argsort(self.rows, kind="stable")
        rows = self.rows[order]
        terms = np.arange(len(rows)) - np.searchsorted(rows, rows)
        sources = np.zeros((terms.max(initial=0) + 1, self.shape[0]), np.int32)
        factors = np.zeros(sources.shape, x.dtype)
        sources[:, rows] = self.columns[order]  # a row's spare terms read what is at hand
        sources[terms, rows], factors[terms, rows] = self.columns[order], self.values[order]
        others = tuple(k for k in range(x.ndim) if k != axis)
        numbers = jax.lax.GatherDimensionNumbers(others, (axis,), (axis,))
        sizes = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = (
            jax.lax.gather(x, source[:, None], numbers, sizes, mode="promise_in_bounds")
            * np.expand_dims(factor, others)
            for source, factor in zip(sources, factors, strict=True)
        )
        return functools.reduce(jnp.add, parts)
