"""Watching sensors for anomalies."""

from typing import Annotated, Any, TypeAlias

from dalang.base.errors import DalangError
from dalang.builtins.models import raw_samples
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Value
from dalang.nn.layers.anomaly.detector import LEARN, WATCH
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.stream.detecting import is_detector
from dalang.tasks.anomalies import detection

CHAPTER = "Anomalies"

FalseAlarms: TypeAlias = Annotated[
    float, Check("a Number from 1e-9 to 0.01", lambda rate: 1e-9 <= rate <= 0.01)
]
Patience: TypeAlias = Annotated[
    int, Check("a whole number from 64 to 10000000", lambda rows: 64 <= rows <= 10_000_000)
]


@builtin
def anomaly_detector(
    false_alarms: FalseAlarms = 0.001, patience: Patience = 1000, seed: int | None = None
) -> Model:
    """Make a detector that learns what is usual for one sensor or many, with no labels.

    Args:
        false_alarms: How many alarms a row may be expected on healthy data: 0.001 is one in a
            thousand rows. It sets the alarms, and leaves the scores as they are.
        patience: For how many rows a fault is kept from being learned. Then it is the new normal,
            and its channels start afresh. A young detector waits no more rows than it has learned.
        seed: Reseeds the random generator, as for other models. A detector draws no numbers, so its
            scores are the same with any seed.

    Returns:
        A Model that has learned nothing yet. It scores 0 for its first 160 rows.

    Examples:
        flow = 30 + randn(900, seed = 1)
        flow[700] = 45
        found = anomaly_detector(false_alarms = 0.0001).detect(flow)
        print(found.alarms.row)

        # Start from a stretch that is known to be healthy.
        detector = anomaly_detector().fit(30 + randn(1000, seed = 2))
        print(detector.score_one(30.5) < 3, detector.score_one(38) > 3)

    How it works:
        Each channel is compared with a forecast from its last readings, with what the other
        channels imply, and with the nearest stretch that it has shown before. Each of those errors
        is set against its own highest peaks so far, and so is their combined evidence.

        A row is a Number, a Vector or a Record. Each number or Bool in it is a channel, and may be
        missing. Text, such as a time, is passed over.

    Reference:
        Pickands, J. (1975). Statistical inference using extreme order statistics. The Annals of
        Statistics, 3(1).

    Keywords:
        anomaly detection, outlier detection, outliers, novelty detection, fault detection,
        unsupervised

    See also:
        detect, score_one, learn_one, plot_anomalies, start_learner
    """
    return detection.empty(false_alarms, patience, context().generator(seed))


@builtin(must_use=True)
def detect(detector: Model, X: Value, learn: bool = True) -> dict[str, Any]:
    """Score each row of a series from the rows before it, and give one alarm for each episode.

    Args:
        detector: What `anomaly_detector` gave, new or trained. It is not changed.
        X: The rows in order of time: a Table, a Matrix, or a Vector of one channel's readings.
        learn: Whether it goes on learning what is usual. If not, it only follows the readings, and
            must have learned 160 rows before.

    Returns:
        A Record. `scores` has a Number for each row: healthy data reaches a score of s about once
        in 10^s rows. `alarms` is a Table of episodes, with the `row` of the alarm, the `last` row
        that scored high, the highest `score` and the `channels` to blame. `model` is
        the detector after the last row, ready for the next ones.

    Examples:
        wave = sin((0 to 1499) / 8) + 0.05 * randn(1500, seed = 1)
        wave[1200:1259] = wave[1200]  # the sensor sticks
        found = anomaly_detector(false_alarms = 0.0001).detect(wave)
        print(found.alarms.channels, all(found.alarms.row >= 1200))

    How it works:
        It equals a loop of `score_one` and `learn_one`, but hundreds of rows run in one compiled
        call. An episode ends after 16 rows that score well below an alarm. The channels of a Matrix
        are named `c0`, `c1` and so on.

    Keywords:
        anomaly detection, find anomalies, outliers, alerts

    See also:
        anomaly_detector, score_one, plot_anomalies
    """
    done = detection.run(_checked(detector), raw_samples.series(X), LEARN if learn else WATCH)
    scores = done.reports[:, detection.SCORE].astype(float)
    return {"model": done.model, "scores": scores, "alarms": detection.alarms_of(done)}


@builtin
def score_one(detector: Model | Learner, x: Value, details: bool = False) -> Any:
    """Tell how unusual one row would be, if it came next.

    Args:
        detector: What `anomaly_detector` gave. It is not changed, so give it the row with
            `learn_one` afterwards. Or a Learner of one, which first learns what is queued, since a
            score depends on the rows just before.
        x: One row: a Number, a Vector or a Record.
        details: Whether to tell of the alarm too.

    Returns:
        The score. Healthy data reaches a score of s about once in 10^s rows. With `details`, a
        Record of the `score`, whether this row raises an `alarm`, and a List of the `channels` to
        blame, which is empty unless the row starts an episode or keeps one going.

    Examples:
        detector = anomaly_detector(false_alarms = 0.0001)
        heat = 60 + randn(600, seed = 1)
        heat[500:] = heat[500:] + 12
        for t = 0 to 599
            verdict = detector.score_one({heat = heat[t]}, details = true)
            if verdict.alarm; print("row {t}: {verdict.channels}"); end
            detector = detector.learn_one({heat = heat[t]})
        end

    Keywords:
        anomaly score

    See also:
        anomaly_detector, detect, learn_one, start_learner
    """
    if isinstance(detector, Learner):
        _checked(detector.model)
        found = detector.predict_one(x, current=True)[1]
        return found if details else found["score"]
    return detection.score_one(_checked(detector), raw_samples.sample(x), details=details)


def _checked(model: Model) -> Model:
    if not is_detector(model):
        raise DalangError(
            f"this is a {model.kind} model, not a detector",
            "anomaly_detector() makes one; reconstruction_error scores rows with an encoder",
        )
    return model
