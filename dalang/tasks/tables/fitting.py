"""Training a model for a Table. All that it knows of the columns comes from its training rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.splits import Rows
from dalang.data.table.table import Table
from dalang.nn.functions.losses import Loss
from dalang.nn.inputs.samples import Data, Note, Parts, read
from dalang.nn.model.labels import Label
from dalang.nn.model.model import Model, Output, Restraints, build
from dalang.nn.model.network import chain
from dalang.nn.optim import optimizers
from dalang.nn.optim.optimizers import Optimizer
from dalang.nn.optim.schedules import CosineDecay
from dalang.nn.predict.prediction import with_threshold
from dalang.nn.train import bagging, training, validation
from dalang.nn.train.bagging import Member, OutOfFold
from dalang.nn.train.configuring import configure
from dalang.nn.train.shelving import OnDisk
from dalang.nn.train.training import Plan, Start
from dalang.nn.train.validation import Part
from dalang.tasks import tables
from dalang.tasks.tables import design, features
from dalang.tasks.tables.calibration import calibrated, leaned
from dalang.tasks.tables.intervals import errors_of
from dalang.tasks.tables.survey import Survey

MEMBERS = 8
HIDDEN = (48, 48)
PATIENCE = 30
USUAL_PLAN = Plan(500, patience=PATIENCE)
"""For a model whose file does not say how it was trained."""
OPTIMIZER = optimizers.optimizer("adamw", 0.0002, beta1=0.9, beta2=0.98, eps=1e-8, weight_decay=0.2)
"""Its rate suits a model that goes on learning. While the members train, `_SCHEDULE` stands in."""

_SCHEDULE = CosineDecay(0.015, warmup=20)
_FOLDS = 8
_LATEST_SHARE = 0.15
_AVERAGED_UPDATES = 40


@dataclass(frozen=True)
class Recipe:
    """The design that a model remembers, so that it can be made again from other rows."""

    members: int = MEMBERS
    hidden: Sequence[int] = HIDDEN
    dropout: float = 0.0
    categorical: Sequence[str] = ()
    threshold: float | None = None


@dataclass(frozen=True)
class Job:
    """What is to be learned, and how."""

    target: str
    classes: Sequence[Label] | None
    recipe: Recipe
    loss: Loss | None = None
    optimizer: Optimizer = OPTIMIZER
    restraints: Restraints = Restraints()  # noqa: RUF009 - it is a tuple

    @property
    def has_usual_rate(self) -> bool:
        return self.optimizer.schedule == OPTIMIZER.schedule

    def usual_epochs(self, rows: int) -> int:
        """A linear model, or a rate that the user chose, is slower. `patience` stops it in time."""
        quick = self.has_usual_rate and self.recipe.hidden
        return min(200, math.ceil(60 * (3000 / rows) ** 0.35)) * (1 if quick else 5)


def _usual_batch_size(rows: int) -> int:
    """Of the sizes near the one that suits so many rows, that whose last batch is the fullest."""
    suits = 16 * (rows / 6) ** (1 / 3)
    sizes = range(8 * math.ceil(suits / 10), int(1.25 * suits) + 8, 8)
    return max(sizes, key=lambda size: (rows - 2) % size / size)


def retrained(model: Model, rows: Table, plan: Plan, generator: Generator) -> Model:
    """A new model of the same design and classes, which has learned from these rows alone."""
    kept, (output,) = (model.encoding or {}).get("recipe", {}), model.outputs
    recipe = Recipe(**{x.name: kept[x.name] for x in fields(Recipe) if x.name in kept})
    classes: Any = output.classes
    target, optimizer = str(tables.target_of(model)), model.optimizer or OPTIMIZER
    job = Job(target, classes, recipe, output.loss, optimizer, model.restraints)
    if plan.validation is None and not plan.patience:
        plan = replace(plan, validation=0.0)
    return fit(job, rows, replace(plan, note=lambda text: None), generator)


def fit(
    job: Job,
    rows: Table,
    plan: Plan,
    generator: Generator,
    held_out: Table | None = None,
    planned: Callable[[Model, Plan], tuple[Model, Plan]] = lambda *both: both,
) -> Model:
    """A trained model. Each of the `rows` has a target. A batch size of 0 stands for the usual one.

    With no `validation`, each member holds out its own fold. `planned` may add to the untrained
    model and to its plan.
    """
    splits = _splits(job, rows, plan, held_out is not None)
    trained_on = np.unique(np.concatenate([train for train, _ in splits]))
    known = rows if len(trained_on) == rows.height else rows.take(trained_on)
    model, columns = _untrained(job, known, known.height, plan.note, generator)
    model, samples = read(model, *tables.pair(model, rows))
    model = design.measured(model, columns, samples.inputs[0], trained_on)
    parts = [(samples, own) if len(own) else None for _, own in splits]
    if held_out is not None:
        other = read(model, *tables.pair(model, held_out, plan.note))[1]
        parts = [(other, np.arange(other.size))] * len(splits)
    if parts[0] and len(trained_on) < rows.height:
        validation.note_untrained(model, (samples, trained_on), parts[0], plan.note)
    plan = _for_members(plan, max(len(train) for train, _ in splits), bool(parts[0]))
    model, plan = planned(model, plan)
    start = training.started(model, samples, trained_on, plan)
    members = [
        Member(_drawn(start, trained_on, generator), train, part)
        for (train, _), part in zip(splits, parts, strict=True)
    ]
    return bagging.fit(start, members, plan, lambda *done: _finished(job, start, *done))


def fit_surveyed(
    job: Job,
    survey: Survey,
    plan: Plan,
    generator: Generator,
    held_out: Table | None,
    planned: Callable[[Model, Plan], tuple[Model, Plan]],
) -> Model:
    """As `fit`, for rows on disk. All the members hold out those that the survey has."""
    model, columns = _untrained(job, survey.digest, survey.trained, plan.note, generator)
    X = tables.encoded(model, survey.brief)
    model = design.measured(model, columns, X, np.arange(len(X)))
    other = 0.0 if held_out is None else tables.pair(model, held_out, plan.note)
    reading = replace(plan, validation=other, patience=None)  # the pieces say what is held out
    model, disk, part = training.from_pieces(model, survey.pieces(model), reading)
    model, plan = planned(model, _for_members(plan, disk.train.size, bool(part)))
    samples, rows = next(iter(disk.train))
    readers, held = job.recipe.members, disk.held_out
    disk = OnDisk(disk.train.divided_among(readers), held and held.divided_among(readers))
    start = training.started(model, samples, rows, plan, disk)
    members = [
        Member(_drawn(start, rows, generator), rows, part) for _ in range(job.recipe.members)
    ]
    return bagging.fit(start, members, plan, lambda *done: _finished(job, start, *done))


def _for_members(plan: Plan, rows: int, holds_out: bool) -> Plan:
    return replace(
        plan,
        batch_size=plan.batch_size or _usual_batch_size(rows),
        patience=plan.patience if holds_out else None,
        averaging=_AVERAGED_UPDATES,
    )


def fit_further(model: Model, X: Data, Y: Data, plan: Plan) -> Model:
    """As `training.fit`. Here too, class weights sway the labels and not the probabilities."""
    if plan.class_weight is None:
        return training.fit(model, X, Y, plan)
    model, samples = read(model, X, Y)
    parts = [(samples, np.arange(samples.size))]
    return _with_leaning(model, parts, plan, lambda model, plan: training.fit(model, X, Y, plan))


def fit_stored_further(model: Model, disk: OnDisk, held_out: Part | None, plan: Plan) -> Model:
    def fit(model: Model, plan: Plan) -> Model:
        return training.fit_stored(model, disk, held_out, plan)

    if plan.class_weight is None:
        return fit(model, plan)
    return _with_leaning(model, disk.train, plan, fit)


def _with_leaning(
    model: Model, parts: Parts, plan: Plan, fit: Callable[[Model, Plan], Model]
) -> Model:
    assert plan.class_weight is not None
    if len(model.inputs) in model.held:
        raise DalangError("`class_weight` shifts this model's last layer, which is frozen")
    weights = validation.class_weights(model, parts, plan.class_weight)
    if "recipe" in (own := model.encoding or {}):
        model = replace(model, encoding={**own, "recipe": own["recipe"] | {"threshold": None}})
    if save := plan.checkpoint:
        plan = replace(plan, checkpoint=lambda model: save(calibrated(model, None, weights)))
    plan = replace(plan, class_weight=weights.tolist())
    return calibrated(fit(leaned(model, weights), plan), None, weights)


def _splits(job: Job, rows: Table, plan: Plan, has_others: bool) -> Sequence[tuple[Rows, Rows]]:
    """For each member, the rows that it trains on and those that it holds out."""
    members = job.recipe.members
    if has_others or plan.validation == 0:
        return [(np.arange(rows.height), np.arange(0))] * members
    splitter = tables.splitter(rows, job.target, plan.keys, by_class=job.classes is not None)
    if isinstance(plan.validation, float):
        return [splitter.for_validation(plan.validation, shuffle=plan.shuffle)] * members
    return splitter.for_members(members, _FOLDS, _LATEST_SHARE, shuffle=plan.shuffle)


def _untrained(
    job: Job, known: Table, rows: int, note: Note, generator: Generator
) -> tuple[Model, list[Any]]:
    """A model for so many training rows, and its features. Both come from the `known` rows."""
    recipe, optimizer = job.recipe, job.optimizer
    columns = design.in_order(features.learn(known.drop([job.target]), note, recipe.categorical))
    if not columns:
        raise DalangError(f"this Table has no column to predict `{job.target}` from")
    layers = design.member_layers(
        columns,
        recipe.hidden,
        tables.output_count(job.target, job.classes, job.loss),
        job.loss,
        recipe.dropout,
        rows,
    )
    if job.has_usual_rate:
        optimizer = replace(optimizer, schedule=_SCHEDULE)
    model = build(tables.KIND, chain(layers), generator, scale=not job.classes)  # for the target
    if job.classes:
        named = "cross_entropy" if len(model.params[-1]["b"]) > 1 else "binary_cross_entropy"
        model = replace(configure(model, loss=named), outputs=(Output(named, tuple(job.classes)),))
    if recipe.threshold is not None:
        with_threshold(model, recipe.threshold)  # it raises now, and not after training
    encoding = {"target": job.target, "features": columns, "recipe": _plain(asdict(recipe))}
    model = configure(model, optimizer=optimizer, loss=job.loss)
    return replace(model, restraints=job.restraints, encoding=encoding), columns


def _plain(options: Mapping[str, Any]) -> dict[str, Any]:
    """As a model file gives them back."""
    return {name: list(x) if isinstance(x, tuple) else x for name, x in options.items()}


def _drawn(start: Start, rows: Rows, generator: Generator) -> Model:
    """A member with weights of its own. It starts from the best constant guess."""
    model = build(tables.KIND, start.model.network, generator)
    (output,), y, params = start.model.outputs, start.samples.targets[0][rows].ravel(), model.params
    if output.classes:
        counts: NDArray[Any] = np.bincount(y.astype(np.intp), minlength=len(output.classes))
        logs = np.log(1 + counts * (1 if start.class_weights is None else start.class_weights))
        params[-1]["b"] = logs - logs.mean() if len(params[-1]["b"]) > 1 else np.diff(logs)
    elif output.loss == "poisson":
        params[-1]["b"] = np.log([y.mean() or 1])
    return model.with_params(params)


def _finished(job: Job, start: Start, model: Model, held_out: OutOfFold | None) -> Model:
    if job.classes:
        model = calibrated(model, held_out, start.class_weights)
    elif held_out is not None:
        model = replace(model, encoding={**(model.encoding or {}), "errors": errors_of(held_out)})
    if job.recipe.threshold is not None:
        model = with_threshold(model, job.recipe.threshold)
    return configure(model, optimizer=job.optimizer)
