"""Learning in the background."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

from dalang.builtins.models import samples
from dalang.builtins.models.model_files import checkpoint_at, warn
from dalang.builtins.streams.declared import Declared, Valid
from dalang.data.table.missing import ColumnMarks
from dalang.interp.binding.parameters import Check, Count, Positive
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import show
from dalang.interp.values.types import Record, Value, register_type
from dalang.nn.model.model import Model
from dalang.nn.online.background.checkpoints import Checkpoints
from dalang.nn.online.background.learner import Learner, Settings
from dalang.tasks.tables import row_fault

CHAPTER = "Continuous training"

Example: TypeAlias = Annotated[tuple[Value, Value], Check("a pair (x, y)", bool)]

register_type(Learner, "Learner")


@show.register(Learner)
def _(learner: Learner) -> str:
    state = learner.status()
    return (
        f"<Learner: {'stopped' if learner.stopped else state['health']}, "
        f"{state['learned']} of {state['submitted']} samples learned>"
    )


@builtin(must_use=True)
def start_learner(
    model: Model,
    budget_ms: Positive | None = None,
    queue: Count = 10000,
    checkpoint: Path | None = None,
    checkpoint_every: Positive = 30,
    protect: bool = True,
    example: Example | None = None,
    missing: ColumnMarks | None = None,
    valid: Valid | None = None,
) -> Learner:
    """Start training a model in the background, on the samples that `submit` hands over.

    Args:
        model: Any Model, new or already trained. It is not changed.
        budget_ms: The milliseconds within which 99 in 100 calls of `submit` and `predict_one`
            return. A full queue then drops its oldest sample; without a budget, `submit` waits.
            A budget that this model cannot meet on this machine is an error.
        queue: How many samples may wait to be learned.
        checkpoint: A model file that is written as it goes, by `stop`, and however the script
            ends. One that holds a more trained model is never replaced: resume with `load_model`.
        checkpoint_every: The seconds between checkpoints.
        protect: Whether to reject a sample that cannot be learned, such as one with NaN, to undo
            an update that is not finite, and to bound how hard one error pulls.
        example: One sample `(x, y)`, which is not learned. A budget needs it if the model cannot
            know its samples' sizes, such as the length of a sequence. For an encoder, `y` is
            `none`.
        missing: What stands for a missing value, such as -9999; or several such; or a Record of
            them with names as for `valid`. A sample that has one is rejected, but a model from
            `fit_table` fills such a feature in.
        valid: The range of the inputs, `[low, high]`, or a Matrix with such a row for each
            feature. A sample outside it is rejected. A Record gives ranges by name: for `x` and
            `y`, a graph's inputs and outputs, or a table model's columns.

    Returns:
        A Learner. Unlike a Model it is a handle: every copy of it is the same Learner.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        learner.submit([1], 70)
        print(learner.stop().predict_one([1]))

        # A sensor fails twice, and a restart goes on from the checkpoint.
        net = mlp_regressor(1, [8], seed = 1)
        learner = start_learner(net, checkpoint = "plant.safetensors", missing = -9999)
        for t = 0 to 1999
            x = rand(1)
            learner.submit(x, where(t == 500, nan, where(t == 900, -9999, 20 + 5 * x[0])))
        end
        learner.stop()
        print("rejected {learner.status().rejected}")
        learner = start_learner(load_model("plant.safetensors"), checkpoint = "plant.safetensors")
        print(round(learner.predict_one([0.6])), learner.stop().steps)

    How it works:
        A thread takes whatever is queued and makes the updates of `learn_one` in one compiled
        call, which leaves Python free. Only then does it publish the new model, so a prediction
        never waits for an update or sees half of one. All of this is compiled, and the budget
        tried out, before `start_learner` returns.

        No sample is rejected for looking odd. One that lies far from the others has little
        influence, and what keeps coming is learned.

    See also:
        submit, predict_one, status, snapshot, stop, compile
    """
    declared = None if missing is None and valid is None else Declared(model, missing, valid)
    checkpoints = None
    if checkpoint is not None:
        checkpoints = Checkpoints(checkpoint_at(checkpoint, model), checkpoint_every, warn)
    sample = None if example is None else samples.pair(model, *example)
    return Learner(model, Settings(budget_ms, queue, protect, sample, checkpoints, declared), warn)


@builtin
def submit(learner: Learner, x: Value, y: Value = None) -> None:
    """Hand a Learner one sample, without waiting for it to be learned.

    Args:
        learner: A Learner that has not been stopped.
        x: One sample, as for `learn_one`. It is copied.
        y: Its target or label. A model from `fit_table` finds it in `x`, and an encoder needs none.

    Returns:
        Nothing.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        learner.submit([1], 70)
        print(learner.stop().steps)

        # In a loop, predict first and submit once the truth is known. A broken reading is left out.
        learner = start_learner(mlp_regressor(1, [8], seed = 1).compile(optimizer = adam(0.01)))
        for tick = 1 to 1000
            load = rand(1)
            expected = learner.predict_one(load)
            learner.submit(load, where(tick == 500, nan, 20 + 50 * load[0]))
        end
        net = learner.stop()
        print("{learner.status().rejected} rejected; half load gives {net.predict_one([0.5]):.0f}")

    How it works:
        A sample of the wrong size is an error at once. One with NaN or Inf in it, or with a label
        that the model has no room for, is rejected and counted; with `protect = false` it is an
        error too. The first rejection for each reason is reported on standard error.
        If the Learner's thread has failed, this raises its error.

    See also:
        start_learner, status, learn_one
    """
    model, settings, fault = learner.model, learner.settings, None
    if settings.declared:
        x, fault = settings.declared.screened(x, y)
    if model.encoding is not None and settings.protect and isinstance(x, Record):
        fault = fault or row_fault(model, x, y)
    if fault:
        learner.submit(None, None, fault)
    else:
        learner.submit(*samples.pair(model, x, y, scoring=settings.protect))


@builtin
def snapshot(learner: Learner) -> Model:
    """Give a Learner's newest model, while it goes on learning.

    Args:
        learner: Any Learner.

    Returns:
        An ordinary Model, which later samples do not change. Queued samples are not in it yet.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        before = learner.snapshot()
        learner.submit([1], 70)
        learner.stop()
        print(before.steps, learner.snapshot().steps)

        # Keep the model as it stands, to judge later whether more learning has helped.
        X = rand(1000, 1, seed = 1)
        y = 20 + 50 * X[:, 0]
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        kept = learner.snapshot()
        for i = 0 to 899
            learner.submit(X[i], y[i])
        end
        newest = learner.stop()
        score(net) := rmse(y[900:], net.predict(X[900:]))
        print("the newest is better: {score(newest) < score(kept)}")

    See also:
        start_learner, stop, save_model
    """
    learner.raise_failure()
    return learner.model


@builtin
def status(learner: Learner) -> dict[str, Any]:
    """Tell how a Learner is doing.

    Args:
        learner: Any Learner.

    Returns:
        A Record. `submitted` is always `learned + queued + dropped + rejected`. `rejections`
        counts the rejected samples by reason, and `rollbacks` those whose update was undone.
        `unusual` counts the learned ones that lay far out. `health` is "warming_up", "nominal",
        "drifting" or "degraded". `p50_ms` and `p99_ms` time the last 2000 calls of `submit` and
        `predict_one`, and `over_budget` counts all that took too long. `lag_ms` is the age of the
        oldest sample that is yet to be learned.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        learner.submit([1], 70)
        learner.submit([nan], 71)
        learner.stop()
        now = learner.status()
        print("{now.submitted} submitted, {now.learned} learned, {now.rejected} rejected")

        # `health` tells when the world has changed: here the relation turns around near the end.
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        for t = 0 to 1599
            x = rand(1)
            learner.submit(x, where(t < 1500, x[0], 1 - x[0]))
        end
        learner.stop()
        print(learner.status().health)

    How it works:
        It is drifting for 500 updates after the mean of 50 losses is twice that of each of the
        eight such blocks before. It is degraded while checkpoints fail, or while a quarter of the
        last 100 samples are rejected.

    See also:
        start_learner, submit
    """
    learner.raise_failure()
    return learner.status()


@builtin
def stop(learner: Learner) -> Model:
    """Let a Learner learn what is queued, write its checkpoint and end.

    Args:
        learner: Any Learner. Afterwards it still predicts, but takes no more samples.

    Returns:
        Its last Model.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        for t = 1 to 100
            learner.submit([t], 2 * t)
        end
        print(learner.stop().steps, learner)

        # Each shift resumes from the checkpoint that the last one's `stop` wrote.
        net = mlp_regressor(1, [8], seed = 1)
        for shift = 1 to 2
            learner = start_learner(net, checkpoint = "plant.safetensors")
            for load in rand(200)
                learner.submit([load], 20 + 50 * load)
            end
            learner.stop()
            net = load_model("plant.safetensors")
            print("after shift {shift}: {net.steps} samples learned")
        end

    How it works:
        A Learner that is still running when the script ends, be that by an error, Ctrl-C or
        SIGTERM, is stopped then. The checkpoint is written before the queue is learned, and again
        afterwards.

    See also:
        start_learner, snapshot
    """
    return learner.stop()
