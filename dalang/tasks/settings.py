"""The settings of a model's latest `fit`, as the plain data in `Model.fitted_with`."""

from collections.abc import Mapping
from typing import Any, TypeVar

from dalang.base.errors import DalangError
from dalang.nn.model.model import Model
from dalang.nn.train.training import Plan

Given = TypeVar("Given")

_OF_PLAN = ("epochs", "batch_size", "shuffle", "validation", "patience", "class_weight")


def settings_of(plan: Plan, earlier_epochs: int = 0, **per_row: object) -> dict[str, Any]:
    """What is remembered of a plan, which is nothing that belongs to particular rows.

    Of an argument with a value for each row, that is its column's name, or only that it was given.
    """
    settings = {name: getattr(plan, name) for name in _OF_PLAN}
    settings["epochs"] += earlier_epochs
    if not isinstance(plan.validation, float):
        settings["validation"] = None
    elif not plan.validation:
        settings |= {"validation": None, "patience": None}
    columns = {name: x for name, x in per_row.items() if x is not None}
    return settings | {
        "per_row": {name: x if isinstance(x, str) else None for name, x in columns.items()}
    }


def plan_of(model: Model, usual: Plan, given: Mapping[str, Any]) -> Plan:
    """Each setting as it is given, or else as the model was trained, or else as is usual."""
    own = model.fitted_with or vars(usual)
    settings: dict[str, Any] = {name: own.get(name) for name in _OF_PLAN}
    if given.get("validation") == 0:
        settings["patience"] = None
    return Plan(**settings | {name: x for name, x in given.items() if x is not None})


def per_row(model: Model, name: str, given: Given) -> Given | str:
    """An argument such as `group`. Left out, it is the column that the model was trained with."""
    own = model.fitted_with["per_row"] if model.fitted_with else {}
    if given is not None or name not in own:
        return given
    if own[name] is None:
        raise DalangError(
            f"this model was trained with a `{name}` for each row, which it does not keep",
            f"give `{name}` here too",
        )
    return str(own[name])
