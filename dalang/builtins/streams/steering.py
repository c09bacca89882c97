"""Holding a Learner still, and giving it another model."""

from dalang.builtins.models.probes import probes_of
from dalang.builtins.streams.learner import Example
from dalang.builtins.streams.strategies import strategy_for, terms_of
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.background.turns import short_turns

CHAPTER = "Continuous training"


@builtin
def pause(learner: Learner) -> None:
    """Keep a Learner's model as it is, until `resume`.

    Args:
        learner: Any Learner. It still predicts, and queues what is submitted.

    Returns:
        Nothing, once the update that was under way has ended.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        learner.pause()
        learner.submit([1], 70)
        print(learner)

    How it works:
        Once the queue is full, a Learner with a budget drops its oldest sample. Without one,
        `submit` is then an error, since it would wait for ever. `stop` learns what is queued, even
        during a pause.

    See also:
        resume, swap, snapshot, start_learner
    """
    learner.pause()


@builtin
def resume(learner: Learner) -> None:
    """Let a paused Learner learn again, starting with what was queued meanwhile.

    Args:
        learner: Any Learner.

    Returns:
        Nothing.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        learner.pause()
        learner.submit([1], 70)
        learner.resume()
        print(learner.status().paused, learner.stop().steps)

    See also:
        pause, swap
    """
    learner.resume()


@builtin
def swap(learner: Learner, model: Model, example: Example | None = None) -> Model:
    """Give a running Learner another model, which predicts and learns from now on.

    Args:
        learner: A Learner that has not been stopped. If it is paused, it stays so.
        model: As for `start_learner`. It gets the samples that are queued, and those that wait
            under an `id`.
        example: As for `start_learner`, whose example serves if this is left out.

    Returns:
        The Model that it had.

    Examples:
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        trained = mlp_regressor(1, [8], seed = 1).learn_one([1], 70)
        old = learner.swap(trained)
        print(old.steps, learner.predict_one([1]))

        # Try a new model on live samples: those that come during the change all reach it.
        learner = start_learner(mlp_regressor(1, [8], seed = 1))
        learner.pause()
        for load in rand(50)
            learner.submit([load], 20 + 50 * load)
        end
        old = learner.swap(mlp_regressor(1, [16], seed = 1))
        learner.resume()
        print("the old model learned {old.steps}, the new one {learner.stop().steps}")

    How it works:
        The new model is compiled, and the budget tried out, before anything changes. If it cannot
        take a sample that is queued, such as one of another size, that is an error, and the
        Learner goes on as it was. The checkpoint is written at once, even if the new model is less
        trained, so save the old one if you may want it. The counts in `status` go on.

    Keywords:
        hot swap, replace a running model

    See also:
        pause, snapshot, start_learner
    """
    learner.raise_failure()
    terms = terms_of(learner)
    with short_turns():  # other threads may be calling the Learner meanwhile
        strategy = strategy_for(model, terms._replace(example=example or terms.example))
        return learner.swap(strategy, learner.settings.checkpoints and probes_of(model))
