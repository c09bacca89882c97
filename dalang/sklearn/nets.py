"""Any Model as an estimator."""

import abc
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import validate_data

import dalang
from dalang.host.binding import own_random_numbers
from dalang.sklearn.base import Classifier, Estimator, Regressor
from dalang.sklearn.tables import as_table

_Source: TypeAlias = dalang.Model | Callable[[int, int], dalang.Model] | None


@dataclass(eq=False, repr=False, kw_only=True)
class _OnNet(Estimator):
    model: _Source = field(default=None, kw_only=False)
    hidden: int | Sequence[int] = (64,)
    epochs: int | None = None
    batch_size: int | None = None
    optimizer: Mapping[str, Any] | None = None
    lr: float | Mapping[str, Any] | None = None
    loss: str | Callable[..., Any] | None = None
    validation: float | None = None
    patience: int | None = None
    l2: float | None = None
    random_state: Any = None

    @abc.abstractmethod
    def _usual(self, features: int, outputs: int, seed: int) -> dalang.Model: ...

    def _inputs(self, X: Any, *, reset: bool) -> Any:
        columns = isinstance(self.model, dalang.Model) and self.model.core.encoding
        if columns and columns["target"]:  # it finds its columns by name
            return as_table(self, X, reset=reset)
        finite = "allow-nan" if columns else True
        checks = {"accept_sparse": "csr", "allow_nd": True, "ensure_all_finite": finite}
        return validate_data(self, X, reset=reset, **checks)

    def _start(self, outputs: int, seed: int) -> dalang.Model:
        if self.model is None:
            return self._usual(self.n_features_in_, outputs, seed)
        if isinstance(self.model, dalang.Model):
            return self.model
        with own_random_numbers():
            dalang.seed(seed)
            return self.model(self.n_features_in_, outputs)

    def _fit(
        self, model: dalang.Model, X: Any, y: NDArray[Any], *, partly: bool, **options: Any
    ) -> dalang.Model:
        options |= self._given("batch_size", "optimizer", "lr", "l2", "loss")
        options |= {"epochs": 1} if partly else self._given("epochs", "validation", "patience")
        return model.fit(X, y, **options)


@dataclass(eq=False, repr=False, kw_only=True)
class NetClassifier(Classifier, _OnNet):
    """A classifier that trains any Model with `dalang.fit`.

    Args:
        model: The Model that each `fit` starts from, new or trained. Or a function that builds one
            from the counts of features and of classes. Left out, it is an `mlp_classifier`.
        hidden: The widths of that `mlp_classifier`.
        random_state: The `seed` of `fit`, and of the first weights unless `model` is a Model.

    The other settings are those of `fit`, and None leaves the choice to it.
    """

    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    def _usual(self, features: int, outputs: int, seed: int) -> dalang.Model:
        return dalang.mlp_classifier(features, self.hidden, self.classes_.tolist(), seed=seed)

    def _trained(self, X: Any, y: NDArray[Any], weights: Any, *, partly: bool) -> dalang.Model:
        model = self._start(len(self.classes_), seed := self._seed())
        if model.classes is None:
            width = model.core.network.out_shapes([X.shape[1:]])[0][-1]
            model = model.compile(loss="binary_cross_entropy" if width == 1 else "cross_entropy")
        if known := [label for label in model.classes if label is not None]:
            self.classes_ = unique_labels(self.classes_, known)
        options = {"seed": seed, "sample_weight": weights, "class_weight": self.class_weight}
        return self._fit(model, X, y, partly=partly, **options)


class NetRegressor(Regressor, _OnNet):
    """A regressor that trains any Model with `dalang.fit`. y may have several columns.

    The settings are those of `NetClassifier`. A function as `model` gets the counts of features and
    of targets, and with no `model` it trains an `mlp_regressor`.
    """

    def _usual(self, features: int, outputs: int, seed: int) -> dalang.Model:
        return dalang.mlp_regressor(features, self.hidden, outputs, seed=seed)

    def _trained(self, X: Any, y: NDArray[Any], weights: Any, *, partly: bool) -> dalang.Model:
        model = self._start(math.prod(y.shape[1:]), seed := self._seed())
        if model.classes is not None:
            raise ValueError("this Model is a classifier, so it needs NetClassifier")
        return self._fit(model, X, y, partly=partly, seed=seed, sample_weight=weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
