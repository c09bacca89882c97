"""What a Learner needs to know of one model. All that differs between kinds of model is here."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from dalang.nn.model.model import Model
from dalang.nn.online.background.rejections import Fault


class Sample(NamedTuple):
    """As the caller gave it. It is kept until it is learned, since the model may be swapped."""

    x: Any
    y: Any
    weight: float | None = None
    notes: Any = None
    """What `predict` made of `x`, if the target came later."""


class Updates(NamedTuple):
    model: Model
    losses: NDArray[Any]
    """One for each sample that was learned, from before its update."""
    unusual: int
    stuck: bool
    """Whether the update after those was not finite."""


class Holder:
    """Programs that are `held_by` one stay compiled for as long as it exists."""


def restorer(owner: object, **fields: Any) -> Callable[[], None]:
    """For a bookmark: what gives `owner` these values back."""
    return lambda: vars(owner).update(fields)


class Strategy(Protocol):
    first: Model
    """The model to start from."""
    protect: bool

    @property
    def room(self) -> int:
        """How many samples to hand `learn` at once."""

    def read(self, sample: Sample) -> tuple[Any, Any] | Fault:
        """On a caller's thread: a form, which a run of samples share, and the sample in it."""

    def bookmark(self) -> Callable[[], None]:
        """What makes it forget the samples that `read` is given from now on."""

    def usable(self, X: Any) -> Any:
        """One sample or many, as the model is to be asked about them."""

    def predict(self, model: Model, x: Any, proba: bool) -> tuple[Any, Any]:
        """On any caller's thread: the answer, and the notes for learning `x` later."""

    def learn(self, model: Model, form: Any, rows: Sequence[Any]) -> Updates:
        """On the Learner's thread: try the first of what `read` gave, and any number more."""

    def recent(self, model: Model) -> dict[str, Any]:
        """The `recent_error`, `naive_error` and `shares`. What it cannot tell is NaN or None."""

    def release(self) -> None:
        """It will learn no more, so its programs may be evicted."""
