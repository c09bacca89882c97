"""Learning in the background."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

from dalang.base.errors import DalangError
from dalang.builtins.models.model_files import checkpoint_at, warn
from dalang.builtins.models.raw_samples import Weight
from dalang.builtins.streams.declared import Valid
from dalang.builtins.streams.strategies import Id, Terms, copied, strategy_for
from dalang.data.table.missing import ColumnMarks
from dalang.interp.binding.parameters import Check, Count, Positive
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import show
from dalang.interp.values.types import Value, register_type
from dalang.nn.model.model import Model
from dalang.nn.online.background.checkpoints import Checkpoints
from dalang.nn.online.background.learner import Learner, Settings
from dalang.nn.online.background.strategy import Sample
from dalang.tasks.series import forecasting

CHAPTER = "Continuous training"

Example: TypeAlias = Annotated[tuple[Value, Value], Check("a pair (x, y)", bool)]

register_type(Learner, "Learner")


@show.register(Learner)
def _(learner: Learner) -> str:
    state = learner.status()
    doing = "stopped" if learner.stopped else "paused" if learner.paused else state["health"]
    return f"<Learner: {doing}, {state['learned']} of {state['submitted']} samples learned>"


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
    pending: Count = 10000,
) -> Learner:
    """Start training a model in the background, on the samples that `submit` hands over.

    Args:
        model: A Model, new or already trained, but not one from `fit_series`. It is not changed.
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
            `none`. An empty stream model needs none, but starts sooner to learn with one.
        missing: What stands for a missing value, such as -9999; or several such; or a Record of
            them with names as for `valid`. A sample that has one is rejected, but a table or stream
            model fills such a feature in.
        valid: The range of the inputs, `[low, high]`, or a Matrix with such a row for each
            feature. A sample outside it is rejected. A Record gives ranges by name: for `x` and
            `y`, a graph's inputs and outputs, or columns, which a stream model need not have seen.
        pending: How many samples that were predicted with an `id` may wait for their targets. To
            make room, the oldest is forgotten.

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
        tried out, before `start_learner` returns. When a stream model has to grow, the thread
        compiles what it needs, while predictions go on with the model as it was.

        No sample is rejected for looking odd. One that lies far from the others has little
        influence, and what keeps coming is learned.

        A model that has a state, from `reset_state` or `advance`, is given one time step at a time.

    Keywords:
        background training, asynchronous training, thread

    See also:
        submit, predict_one, status, snapshot, stop, pause, swap, compile
    """
    forecasting.refuse(model)
    checkpoints = None
    if checkpoint is not None:
        checkpoints = Checkpoints(checkpoint_at(checkpoint, model), checkpoint_every, warn)
    strategy = strategy_for(model, Terms(budget_ms, protect, example, missing, valid))
    return Learner(strategy, Settings(budget_ms, queue, pending, checkpoints), warn)


@builtin
def submit(
    learner: Learner,
    x: Value = None,
    y: Value = None,
    weight: Weight | None = None,
    id: Id | None = None,
) -> None:
    """Hand a Learner one sample, without waiting for it to be learned.

    Args:
        learner: A Learner that has not been stopped.
        x: One sample, as for `learn_one`. It is copied.
        y: Its target or label. A model that knows its target's name finds it in `x`, and an
            encoder needs none.
        weight: For a stream model, how much the sample counts beside the others; at first 1.
        id: In place of `x`: the `id` that `predict_one` was given with the sample.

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

        # The truth about each order comes later, and for some it never does.
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        for order = 1 to 3
            quoted = learner.predict_one([10 * order], id = order)
        end
        learner.submit(id = 2, y = 45)
        print("{learner.stop().steps} learned, {learner.status().pending} pending")

    How it works:
        A sample of the wrong size is an error at once. One with NaN or Inf in it, or with a label
        that the model has no room for, is rejected and counted; with `protect = false` it is an
        error too. The first rejection for each reason is reported on standard error.
        An `id` serves once, and one that is unknown or forgotten is a rejection too. If the
        Learner's thread has failed, this raises its error.

    See also:
        start_learner, status, learn_one
    """
    if (x is None) == (id is None):
        raise DalangError(
            "`submit` takes either a sample or the `id` of one that was predicted",
            "write submit(learner, x, y), or submit(learner, id = 7, y = 1.5)",
        )
    # A target that was in the row when it was predicted is not the one that has come.
    is_unknown = id is not None and y is None and not learner.model.network.rebuilds
    fault = ("missing", "it has no target") if is_unknown else None
    learner.submit(Sample(copied(x), copied(y), weight), id, fault)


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
        oldest sample that is yet to be learned. `pending` samples wait under an `id`, and
        `forgotten` ones no longer do. `paused` is a Bool. `recent_error` is the absolute error, or
        the share of wrong labels, over about 200 samples, each predicted before it was learned, and
        `naive_error` is the same for the better naive baseline. They are NaN unless it is a stream
        model, or takes a Vector and gives one number or label. `shares` has each part's share in
        a stream model's mix. A detector also has `alarms`: a List of the last 100, each with its
        `row`, `score` and `channels`.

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
