"""What scikit-learn asks of every classifier and regressor, whatever its model."""

import abc
import contextlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted

import dalang
from dalang.base.errors import DalangError


@contextlib.contextmanager
def as_value_errors() -> Iterator[None]:
    """scikit-learn's callers expect bad data and bad settings to raise ValueError."""
    try:
        yield
    except DalangError as error:
        raise ValueError(str(error)) from error


class Estimator(BaseEstimator, abc.ABC):
    model_: dalang.Model
    random_state: Any

    @abc.abstractmethod
    def _inputs(self, X: Any, *, reset: bool) -> Any:
        """X as the model takes it. With `reset`, later ones must have its columns."""

    @abc.abstractmethod
    def _targets(self, y: Any, classes: Any, *, reset: bool) -> NDArray[Any]: ...

    @abc.abstractmethod
    def _trained(self, X: Any, y: NDArray[Any], weights: Any, *, partly: bool) -> dalang.Model:
        """A new model. `partly`, it is the start of a run of `partial_fit`."""

    def _continued(self, X: Any, y: NDArray[Any], weights: Any) -> dalang.Model:
        options = self._given("batch_size", "class_weight")
        return self.model_.fit(X, y, epochs=1, sample_weight=weights, **options)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a model on these rows, and forget any earlier training."""
        self.__dict__.pop("model_", None)
        return self._learn(X, y, sample_weight, partly=False)

    def _learn(self, X: Any, y: Any, weights: Any, *, partly: bool, classes: Any = None) -> Self:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        reset = not self.__sklearn_is_fitted__()
        with as_value_errors():
            X, y = self._inputs(X, reset=reset), self._targets(y, classes, reset=reset)
            if weights is not None:
                weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
                if weights.ndim > 1 or weights.min() < 0 or not weights.any():
                    raise ValueError("sample_weight must be 1D, not negative, and not all zero")
            check_consistent_length(range(X.shape[0]), y, weights)
            if reset:
                self.model_ = self._trained(X, y, weights, partly=partly)
            else:
                self.model_ = self._continued(X, y, weights)
        return self

    def _ask(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        with as_value_errors():
            return getattr(self.model_, method)(self._inputs(X, reset=False))

    def _given(self, *names: str) -> dict[str, Any]:
        """These settings, less those that are None, which leave the choice to Dalang."""
        return {name: x for name in names if (x := getattr(self, name, None)) is not None}

    def _seed(self) -> int:
        """A whole number means what `seed` does in Dalang."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    classes_: NDArray[Any]
    class_weight: Any

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Go once more through these rows. The first call's `classes` lists all the labels."""
        if self.class_weight == "balanced":
            raise ValueError('partial_fit never sees all the rows, so it cannot be "balanced"')
        return self._learn(X, y, sample_weight, partly=True, classes=classes)

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's label, in the type that the labels had."""
        labels = self._ask("predict_class", X)
        return self.classes_[np.searchsorted(self.classes_, np.ravel(labels))]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each row's probabilities, with columns in the order of `classes_`."""
        found = self._ask("predict_proba", X)
        if found.shape[1] == 1:  # that of the second class
            found = np.hstack([1 - found, found])
        chances = np.zeros((len(found), len(self.classes_)))
        for label, column in zip(self.model_.classes, found.T, strict=True):
            if label is not None:
                chances[:, np.searchsorted(self.classes_, label)] = column
        return chances

    def _targets(self, y: Any, classes: Any, *, reset: bool) -> NDArray[Any]:
        if hasattr(y, "to_numpy"):  # `check_array` would make floats of a nullable Int64 or boolean
            y = y.to_numpy()
        y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
        check_classification_targets(y)
        if reset:
            self.classes_ = np.unique(y if classes is None else classes)
        elif classes is not None and not np.isin(classes, self.classes_).all():
            raise ValueError(f"`classes` must stay {self.classes_}, as in the first call")
        if len(unique_labels(y, self.classes_)) > len(self.classes_):
            raise ValueError(
                f"y has the labels {np.setdiff1d(y, self.classes_)}, which are not in `classes_`; "
                "give the first call of partial_fit all the labels as `classes`"
            )
        if len(self.classes_) < 2:
            raise ValueError(f"y has just one class, {self.classes_[0]}, and needs two or more")
        return np.asarray(y)


class Regressor(RegressorMixin, Estimator):
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go once more through these rows."""
        return self._learn(X, y, sample_weight, partly=True)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Give each row's prediction, in the shape of a row of y."""
        found: NDArray[np.float64] = self._ask("predict", X)
        return found.reshape(len(found), *self._y_shape)

    def _targets(self, y: Any, classes: Any, *, reset: bool) -> NDArray[Any]:
        y = check_array(y, dtype=np.float64, ensure_2d=False, allow_nd=True, input_name="y")
        if not self.__sklearn_tags__().target_tags.multi_output:
            y = column_or_1d(y, warn=True)
        if reset:
            self._y_shape: tuple[int, ...] = y.shape[1:]
        return np.asarray(y)
