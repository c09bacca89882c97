"""`fit_table` as an estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import validate_data

import dalang
from dalang.data.table.table import Table as Columns
from dalang.host import foreign
from dalang.host.labels import renamed
from dalang.sklearn.base import Classifier, Estimator, Regressor

_SETTINGS = "hidden", "members", "dropout", "epochs", "batch_size", "lr", "validation", "l2"


def as_table(estimator: Estimator, X: Any, *, reset: bool) -> dalang.Table:
    """The columns have the names of the frame that was fitted, or else are x0, x1 and so on."""
    is_frame = foreign.is_frame(X)
    checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "dtype": np.float64}
    X = validate_data(estimator, X, reset=reset, skip_check_array=is_frame, **checks)
    unnamed = [f"x{place}" for place in range(X.shape[1])]
    names = list(getattr(estimator, "feature_names_in_", unnamed))
    if not is_frame:
        columns = foreign.dense(X).T if foreign.is_sparse(X) else X.T
        return dalang.Table(Columns(dict(zip(names, columns, strict=True))))
    if isinstance(X, foreign.loaded_class("polars", "DataFrame")):
        return dalang.Table(X.rename(dict(zip(X.columns, names, strict=True))))
    return dalang.Table(X.set_axis(names, axis=1).reset_index(drop=True))  # an index is no feature


@dataclass(eq=False, repr=False, kw_only=True)
class _OnTable(Estimator):
    hidden: int | Sequence[int] | None = None
    members: int | None = None
    dropout: float = 0
    epochs: int | None = None
    batch_size: int | None = None
    lr: float | None = None
    validation: float | None = None
    patience: int | None = 30
    l2: float | None = None
    categorical: str | Sequence[str] | None = None
    random_state: Any = None

    def _inputs(self, X: Any, *, reset: bool) -> dalang.Table:
        return as_table(self, X, reset=reset)

    def _fit_table(self, X: dalang.Table, y: NDArray[Any], **options: Any) -> dalang.Model:
        if len(X) < 2:
            raise ValueError("1 sample is too few to train on")
        target = "y"
        while target in X:
            target += "_"
        rows = dalang.Table(X.core.with_column(target, y.astype(float)))
        options |= self._given(*_SETTINGS, "categorical", "loss", "threshold")
        return rows.fit_table(target, patience=self.patience, seed=self._seed(), **options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class TableClassifier(Classifier, _OnTable):
    """A classifier by `dalang.fit_table`, for frames with text, dates and gaps, or for arrays.

    The settings are those of `fit_table`, and None leaves the choice to it. `random_state` is its
    `seed`. The first call of `partial_fit` is a whole `fit`, and needs rows of every class.
    """

    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None
    threshold: float | None = None

    def _trained(self, X: Any, y: NDArray[Any], weights: Any, *, partly: bool) -> dalang.Model:
        if len(lacking := np.setdiff1d(self.classes_, y)):
            raise ValueError(f"the first call of partial_fit has no row of the classes {lacking}")
        # It learns places, since `fit_table` would merge labels that differ only in case.
        places = np.searchsorted(self.classes_, y)
        counted = self.classes_[np.unique(places if weights is None else places[weights > 0])]
        if len(counted) < 2:
            raise ValueError("sample_weight leaves just one class, and there must be two or more")
        by_class = self.class_weight
        if isinstance(by_class, Mapping):
            by_class = compute_class_weight(dict(by_class), classes=counted, y=counted)
        options = {"task": "classify", "class_weight": by_class, "sample_weight": weights}
        return renamed(self._fit_table(X, places, **options), self.classes_.tolist())


@dataclass(eq=False, repr=False, kw_only=True)
class TableRegressor(Regressor, _OnTable):
    """A regressor by `dalang.fit_table`, for frames with text, dates and gaps, or for arrays.

    The settings are those of `fit_table`, and None leaves the choice to it. `random_state` is its
    `seed`. The first call of `partial_fit` is a whole `fit`.
    """

    loss: str | None = None

    def _trained(self, X: Any, y: NDArray[Any], weights: Any, *, partly: bool) -> dalang.Model:
        return self._fit_table(X, y, task="regress", sample_weight=weights)
