"""Refusing training that cannot fit in memory, before anything is compiled."""

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.nn.backend.kernels import platform
from dalang.nn.inputs.samples import Samples
from dalang.nn.model.model import Model
from dalang.nn.optim.optimizers import DEFAULT, averages

# The weights and the optimizer's averages, before and after an update, and the gradient.
_COPIES_OF_WEIGHTS = {"sgd": 3, "adagrad": 5, "rmsprop": 5}
_COPIES_WITH_TWO_AVERAGES = 7


def check_training_fits(model: Model, samples: Samples, batch_size: int) -> None:
    """It counts only what must exist at once, so some that pass are still refused by XLA."""
    kind, options = (model.optimizer or DEFAULT).kind, (model.optimizer or DEFAULT).options
    copies = _COPIES_OF_WEIGHTS.get(kind, _COPIES_WITH_TWO_AVERAGES) + 2 * averages(options)
    weights = 2 * model.layout.size + (copies - 2) * model.unfrozen.layout.size
    _check(weights, f"training {counted(model.layout.size, 'parameter')} with {kind}", None)
    check_batch_fits(model, samples, batch_size, "use a smaller batch_size")


def check_batch_fits(model: Model, samples: Samples, rows: int, hint: str) -> None:
    """For the gradient of so many rows at once."""
    held = model.network.values_held([x.shape[1:] for x in samples.inputs])
    _check(rows * held, f"a batch of {counted(rows, 'row')}", hint if rows > 1 else None)


def _check(values: int, what: str, hint: str | None) -> None:
    try:
        check_fits((values,), what, item_bytes=4)
    except DalangError as error:
        if platform() == "cpu":  # a GPU's memory is its own, and XLA checks that
            raise DalangError(error.message, hint) from None
