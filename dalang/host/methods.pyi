# Written from the registry by `python -m dalang.host.stub`. Do not edit.
# fmt: off
# ruff: noqa

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

from numpy import float64
from numpy.typing import ArrayLike, NDArray

from dalang.data.figures.figure import Figure
from dalang.host.border import Handle
from dalang.host.handles import Learner, Model, Table

class _Frame(Protocol):  # pandas' or Polars'; a host need have neither
    @property
    def columns(self) -> Any: ...

class _Sparse(Protocol):  # SciPy's
    def toarray(self) -> Any: ...

_Rows: TypeAlias = Table | _Frame | Mapping[str, Any] | Sequence[Mapping[str, Any]]

class ModelMethods(Handle):
    @property
    def kind(self) -> str: ...

    @property
    def layers(self) -> list[dict[str, Any]]: ...

    @property
    def params(self) -> list[dict[str, Any]]: ...

    @property
    def stats(self) -> Any: ...

    @property
    def grads(self) -> Any: ...

    @property
    def frozen(self) -> Any: ...

    @property
    def loss_history(self) -> NDArray[float64]: ...

    @property
    def val_history(self) -> NDArray[float64]: ...

    @property
    def output_loss_history(self) -> Any: ...

    @property
    def output_val_history(self) -> Any: ...

    @property
    def lr_history(self) -> NDArray[float64]: ...

    @property
    def classes(self) -> Any: ...

    @property
    def steps(self) -> float: ...

    @property
    def optimizer(self) -> Any: ...

    def plot_history(
        self,
        *,
        title: str | None = None,
        xlabel: str | None = 'epoch',
        ylabel: str | None = 'loss',
    ) -> Figure:
        """Draw a model's loss over the epochs that it was trained for.

        Args:
            title: The text above the figure.
            xlabel: The text along the horizontal axis.
            ylabel: The text along the vertical axis.

        Returns:
            A Figure, with a second line for the validation loss if that was measured.
        """

    def gradient_check(
        self,
        x: Any,
        y: Any = None,
        *,
        eps: float = 1e-06,
        gradient: Any = None,
        loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
    ) -> dict[str, Any]:
        """Compare a gradient with finite differences of the function.

        Args:
            x: The point, as for `grad`; for a Model, a few samples.
            y: For a Model, the targets of those samples. For a function, a third argument is
                `eps`.
            eps: How far each number is moved to either side.
            gradient: A gradient that you worked out yourself, or a function that gives it at
                `x`. Left out, that of `grad` is checked.
            loss: For a Model, the loss, as in `fit`. Left out, it is the model's own.

        Returns:
            A Record `{ok, max_error}`. `max_error` is the largest relative difference, and `ok`
            tells whether it is below 1e-5.
        """

    def backward(
        self,
        f: Any,
        y: Any = None,
        loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
    ) -> Any:
        """Work out the gradient of a loss, and hand back the parameters holding it.

        Args:
            f: The loss: a function that is given the params' values, in the same nesting, and
                gives one Number. For a Model, the samples X instead.
            y: For a Model, the targets.
            loss: For a Model, the loss, as in `fit`. Left out, it is the model's own.

        Returns:
            The same params, each with a new `grad` and with the function's value as `loss`; or
            the Model with `grads`, which is laid out as its `params` are.
        """

    def optimizer_step(
        self,
        optimizer: Mapping[str, Any] | None = None,
    ) -> Any:
        """Move parameters against the gradients that they hold, and clear those.

        Args:
            optimizer: Such as `sgd(0.1)` or `adam()`. Left out, it is the one last used, or at
                first `adam()`.

        Returns:
            The same params or Model, with new values, no gradient, and the optimizer's state.
        """

    def model_layer(
        self,
        trainable: bool = False,
    ) -> dict[str, Any]:
        """Describe a layer that is a copy of a trained model.

        Args:
            trainable: Whether the copy goes on learning. Its scaling never changes.

        Returns:
            A Record with its `kind` and these arguments. The layer gives what `predict` does,
            or an encoder's code. If it is trainable, its `params` in a model are `{layers}`.
        """

    def summary(
        self,
    ) -> None:
        """Print a model's layers, with the size of each one's output and its number of parameters.

        Returns:
            Nothing.
        """

    def freeze(
        self,
        layers: int | str | Sequence[int | str] | None = None,
    ) -> Model:
        """Keep some of a model's layers as they are while the others learn.

        Args:
            layers: One or several; all if left out. A Number is an index into `model.layers`: 0
                is the first and -1 the last. A String is a kind of layer, such as "batch_norm";
                the number that `summary` shows, such as "2.1"; or an output's name, for the
                layers of that head.

        Returns:
            A new Model, whose optimizer starts afresh. Its field `frozen` lists the frozen
            layers.
        """

    def unfreeze(
        self,
        layers: int | str | Sequence[int | str] | None = None,
    ) -> Model:
        """Let frozen layers learn again.

        Args:
            layers: Indices or names, as for `freeze`; all if left out. A `model_layer` among
                them becomes trainable.

        Returns:
            A new Model, whose optimizer starts afresh.
        """

    def cut(
        self,
        layer: int | str,
    ) -> Model:
        """Give the model up to one of its layers, to read features or to put a new head on.

        Args:
            layer: The last layer to keep: an index or a name, as for `freeze`. -2 takes off the
                last layer of a chain.

        Returns:
            A Model with the same weights and scaling, whose `predict` gives that layer's
            output. Cut at an output, it keeps that one's labels and units. Of a graph, it holds
            just the layers and inputs that this layer depends on.
        """

    def add_head(
        self,
        layers: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        classes: int | Sequence[float | bool | str] | None = None,
        target: str | None = None,
        seed: int | None = None,
    ) -> Model:
        """Put new, untrained layers on the end of a model, so that it can learn another task.

        Args:
            layers: The layers to add. Left out, with no `classes`, a dense layer gives one
                quantity.
            classes: How many classes there are, or their labels. A dense layer with a logit for
                each then comes last, and the loss is "cross_entropy".
            target: For a model that takes a Table, the column to learn; the same one if left
                out.
            seed: Reseeds the random generator before the new weights are drawn.

        Returns:
            A new Model. Its earlier layers keep their weights and scaling, and stay frozen if
            they were. Its optimizer is `adam()`, and without `classes` its loss is "mse".
        """

    def load_weights(
        self,
        path: str | PathLike[str],
        example: Any = None,
        expected: Any = None,
        names: Sequence[str] | None = None,
    ) -> Model:
        """Fill a model with the weights of a PyTorch network that is built the same way.

        Args:
            path: The state dict, as a safetensors file. A pickle from `torch.save` is refused.
            example: A sample or a batch, with channels last. A model that flattens or reshapes
                needs one, unless it knows the size of its samples.
            expected: What PyTorch gives for `example`, in `eval` mode. A difference is then an
                error. The example must then have values that vary.
            names: The modules to take, in the order of the layers. A name such as "encoder"
                stands for all the modules inside it.

        Returns:
            A new Model with those weights and running statistics, which scales neither inputs
            nor targets. A classifier that had no labels gets 0, 1, 2, ….
        """

    def fit(
        self,
        X: Any,
        Y: Any = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: Mapping[str, Any] | None = None,
        lr: float | Mapping[str, Any] | None = None,
        loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
        shuffle: bool = True,
        validation: float | tuple[Any, Any] | _Rows | ArrayLike | _Sparse | None = None,
        patience: int | None = None,
        l1: float | None = None,
        l2: float | None = None,
        clip_norm: float | None = None,
        class_weight: Literal['balanced'] | Mapping[Any, float] | Sequence[float] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        seed: int | None = None,
        time: Any = None,
        group: Any = None,
        sample_weight: Any = None,
        loss_weights: Mapping[Any, float] | None = None,
    ) -> Model:
        """Train a model on rows of data, going on from where it stands.

        Args:
            X: The samples, along the first axis. For more than fits in memory: the path of a
                .npy, Parquet or CSV file; a Stream of batches; or a Function that gives batch
                0, 1, … and then `none`. A batch is a pair `(X, Y)`, or what a file would hold.
            Y: Each sample's target: numbers for a regressor, labels of any kind for a
                classifier. A model from `fit_table` takes a Table as X, and finds the targets
                there. An `autoencoder` or `incremental_pca` needs none. For a .npy file, it may
                be another's path; for a file or batches of Tables, it names the target's
                column, or several.
            epochs: How many times to go through the data; 100 if left out. A stream model goes
                through once, a row at a time.
            batch_size: How many samples make one update; 32 if left out.
            optimizer: Such as `adam()` or `sgd(0.1)`. Like `lr`, `loss`, `l1`, `l2` and
                `clip_norm`, it stays with the model, and is the model's own if left out.
            lr: A new learning rate, or schedule, for the optimizer.
            loss: "mse", "mae", "huber", "poisson", "quantile(0.9)" at any level,
                "cross_entropy", "binary_cross_entropy", or a function `(y, out)` that gives a
                Number or one value a sample.
            shuffle: Whether each epoch takes the rows in a new order.
            validation: A share of the rows to hold out, a pair `(X, Y)`, a Table or an
                encoder's X, whose loss after each epoch goes into `val_history`.
            patience: Early stopping: stop after this many epochs without a new lowest
                validation loss, and return the best epoch's model, or the given one if it is
                trained and no epoch beats it. Without `validation`, a tenth of the rows is held
                out.
            l1: Adds `l1 * sum(abs(w))` over the weights, but not the biases, to what is
                minimised.
            l2: Adds `l2 * sum(w .^ 2)` likewise.
            clip_norm: Shrinks any gradient that is longer than this. 0 turns clipping off.
            class_weight: "balanced" makes every class count alike, however rare. Or give a
                Record of weights by label, or a Vector with one for each output.
            checkpoint: A model file that is written every few seconds, on Ctrl-C and at the
                end. One that holds a more trained model is never replaced: resume from it with
                `load_model`.
            seed: Reseeds the random generator, and draws from it the key for shuffling and
                dropout.
            time: Each row's time, or its column's name. The share held out is then the latest
                rows.
            group: Each row's group, such as a patient, or its column's name. Whole groups are
                then held out; or with `time`, the latest rows of each.
            sample_weight: How much each row counts, or its column's name. Only their ratios
                matter.
            loss_weights: With several outputs, a Record of how much each one's loss counts; 1
                for any that it leaves out. It stays with the model.

        Returns:
            A new Model, with one more entry for each epoch in `loss_history` and `lr_history`.
        """

    def compile(
        self,
        optimizer: Mapping[str, Any] | None = None,
        loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
        l1: float | None = None,
        l2: float | None = None,
        clip_norm: float | None = None,
        replay: int | None = None,
        memory: int | None = None,
        lr: float | Mapping[str, Any] | None = None,
        loss_weights: Mapping[Any, float] | None = None,
    ) -> Model:
        """Set how a model learns, in `fit` and in `learn_one` alike, without training it.

        Args:
            optimizer: Such as `adam()` or `sgd(0.1)`.
            loss: "mse", "mae", "huber", "poisson", "quantile(0.9)" at any level,
                "cross_entropy", "binary_cross_entropy", or a function `(y, out)` that gives a
                Number or one value a sample.
            l1: Adds `l1 * sum(abs(w))` over the weights, but not the biases, to what is
                minimised.
            l2: Adds `l2 * sum(w .^ 2)` likewise.
            clip_norm: Shrinks any gradient that is longer than this. 0 turns clipping off.
            replay: How many earlier samples each update of `learn_one`, `prequential` or a
                Learner also trains on, drawn at random from the memory. 0 turns replay off.
            memory: How many of the latest samples replay draws from; at first 1000.
            lr: A new learning rate, or schedule, for the optimizer.
            loss_weights: With several outputs, a Record of how much each one's loss counts; 1
                for any that it leaves out.

        Returns:
            A new Model. Whatever is left out stays as it was.
        """

    def predict(
        self,
        X: Any,
    ) -> Any:
        """Give a model's outputs for some samples.

        Args:
            X: The samples, along the first axis; or a single sample. A model from `fit_table`
                takes a Table, or a Record.

        Returns:
            A row for each sample: quantities in the target's own units, or a classifier's
            logits.
        """

    def predict_proba(
        self,
        X: Any,
    ) -> Any:
        """Give a classifier's probability for each class.

        Args:
            X: The samples, along the first axis; or a single sample. A model from `fit_table`
                takes a Table, or a Record.

        Returns:
            A row for each sample, with columns in the order of `model.classes`. A model with a
            single output gives one column: the probability of the second of its two classes.
        """

    def predict_class(
        self,
        X: Any,
        threshold: float | None = None,
    ) -> Any:
        """Give the most likely label for each sample.

        Args:
            X: The samples, along the first axis; or a single sample. A model from `fit_table`
                takes a Table, or a Record.
            threshold: For two classes, the probability of the second above which it is chosen.

        Returns:
            The labels as training gave them: a Vector of Numbers or Bools, or a List of
            Strings. A graph with named outputs gives a Record, with a field for each one that
            classifies.
        """

    def evaluate(
        self,
        X: Any,
        Y: Any = None,
        positive: float | bool | str | Mapping[Any, float | bool | str] | None = None,
    ) -> dict[str, Any]:
        """Score a model on samples whose targets are known.

        Args:
            X: The samples, along the first axis.
            Y: Their targets or labels. A model from `fit_table` finds them in the Table.
            positive: The class that `f1` scores, or a Record of these by output. Left out, it
                is the rarer of two classes in Y, or the later in a tie.

        Returns:
            The Record `{loss, accuracy, f1}` for a classifier, or `{loss, mae, rmse, r2}`.
            Where `f1` is that of one class, a further field `positive` says which. Named
            outputs each have such a Record, beside the model's whole `loss`.
        """

    def predict_interval(
        self,
        X: Any,
        level: float = 0.9,
    ) -> dict[str, Any]:
        """Give the range in which each sample's target is likely to lie.

        Args:
            X: The samples, or a single one, as for `predict`.
            level: The share of the targets that is to fall inside.

        Returns:
            The Record `{low, high}`: two Numbers for a Record or a Vector, and otherwise two
            Vectors.
        """

    def forecast(
        self,
        future: _Rows | None = None,
        level: float = 0.9,
    ) -> Table:
        """Forecast the steps after each series' last reading, with a prediction interval.

        Args:
            future: If it has `known` columns: those, and its group and time columns, for each
                coming step. Rows of other steps are ignored.
            level: The share of the readings that the prediction interval is to hold.

        Returns:
            A Table with a row for each series and step: the group and time columns, `forecast`,
            `low` and `high`. Without a time column, `step` counts a series' rows from 0. Dates
            that came as text are given as ISO text.
        """

    def backtest(
        self,
        table: _Rows,
        origins: int = 3,
        level: float = 0.9,
        seed: int | None = None,
    ) -> dict[str, Any]:
        """Score forecasts from earlier moments, beside the naive and the seasonal naive ones.

        Args:
            table: The rows, as for `fit_series`.
            origins: From how many moments to forecast. They lie a horizon apart, at the Table's
                end.
            level: As in `forecast`.
            seed: Reseeds the random generator first.

        Returns:
            A Record of two Tables. `scores` has each method's `mae`, `rmse` and `mase`, and the
            share of readings that the interval held, as `coverage`. `forecasts` has each
            forecast that was scored, with its `origin`, counted from 0, and the `actual`
            reading.
        """

    def plot_forecast(
        self,
        future: _Rows | None = None,
        level: float = 0.9,
        series: str | float | bool | Sequence[str | float | bool] | None = None,
        *,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> Figure:
        """Draw a series' latest readings, and its forecast with the prediction interval.

        Args:
            future: As in `forecast`.
            level: As in `forecast`.
            series: Which one to draw: its value in the group column, or a List for several
                columns. Left out, it is the first.
            title: The text above the figure. Left out, it names the series.
            xlabel: The text along the horizontal axis. Left out, it is the time column's name.
            ylabel: The text along the vertical axis. Left out, it is the target's name.

        Returns:
            A Figure.
        """

    def cross_validate(
        self,
        X: Any,
        Y: Any = None,
        folds: int = 5,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: Mapping[str, Any] | None = None,
        lr: float | Mapping[str, Any] | None = None,
        loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | Mapping[Any, Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any]] | None = None,
        shuffle: bool | None = None,
        validation: float | None = None,
        patience: int | None = None,
        l1: float | None = None,
        l2: float | None = None,
        clip_norm: float | None = None,
        class_weight: Literal['balanced'] | Mapping[Any, float] | Sequence[float] | None = None,
        seed: int | None = None,
        time: Any = None,
        group: Any = None,
        positive: float | bool | str | Mapping[Any, float | bool | str] | None = None,
        scoring: Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str | Callable[..., Any] | Sequence[Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str] | Mapping[Any, Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str | Callable[..., Any]] | None = None,
        predictions: bool = False,
        sample_weight: Any = None,
    ) -> Any:
        """Estimate a model's quality on new data, by testing it on each part of the rows in turn.

        Args:
            X: The samples, along the first axis.
            Y: Their targets or labels. A model from `fit_table` finds them in its Table.
            folds: How many parts to divide the rows into.
            epochs: As in `fit`. For a model that was fitted several times, they add up.
            batch_size: As in `fit`.
            optimizer: As in `fit`.
            lr: As in `fit`.
            loss: As in `fit`.
            shuffle: Whether the rows are put into folds at random, and shuffled in training.
                Left out, they are, except that overlapping windows are not split at random.
            validation: A share of each fold's training rows to hold out for `patience`.
            patience: As in `fit`. It never looks at the rows that test the fold.
            l1: As in `fit`.
            l2: As in `fit`.
            clip_norm: As in `fit`.
            class_weight: As in `fit`.
            seed: Reseeds the random generator before the rows are split.
            time: Each row's time, or its column's name. Each fold then trains on the past, and
                is tested on what follows.
            group: Each row's group, or its column's name. Each group is then tested whole, in
                one fold; or with `time`, each group's own past comes before its test.
            positive: As in `evaluate`. Left out, it is the rarer of two classes in all the
                rows.
            scoring: What to measure in place of `evaluate`'s scores: a metric's name, a
                function `(model, X, y)` of a fold's model and test rows, a List of names, or a
                Record of both.
            predictions: Whether to give each row's prediction too, by the model that did not
                see it.
            sample_weight: As in `fit`. It weighs the training rows, and not the scores.

        Returns:
            A Table with a row for each fold, and a column for each score. With `predictions`, a
            Record of that Table as `scores`; the `rows` of X that were tested, in order; and
            for each of them its `fold`, its target `y`, what was `predicted`, and a
            classifier's `probabilities`.
        """

    def importance(
        self,
        X: Any,
        Y: Any = None,
        scoring: Literal['loss', 'accuracy', 'precision', 'recall', 'f1', 'roc_auc', 'average_precision', 'log_loss', 'mae', 'mse', 'rmse', 'r2'] | str | Callable[..., Any] | None = None,
        goal: Literal['min', 'max'] | None = None,
        repeats: int = 5,
        positive: float | bool | str | Mapping[Any, float | bool | str] | None = None,
        seed: int | None = None,
    ) -> Table:
        """Measure how much a model relies on each column, by shuffling one at a time.

        Args:
            X: Rows that it was not trained on: a Table, an array, or a Record of a graph's
                inputs.
            Y: Their targets or labels. A model from `fit_table` finds them in its Table.
            scoring: One score, as in `cross_validate`. Left out, it is "log_loss" for a
                classifier, "rmse" for a regressor, and "loss" for a graph with several outputs.
            goal: "max" or "min": which way is better, if `scoring` is your own function.
            repeats: How many times each column is shuffled.
            positive: As in `evaluate`.
            seed: Reseeds the random generator before the shuffles.

        Returns:
            A Table with the `column`, its `importance` and that figure's `std` over the
            repeats, the most important first. The importance is how much worse the score gets,
            in its own units.
        """

    def partial_dependence(
        self,
        X: Any,
        column: str | int,
        values: ArrayLike | _Sparse | None = None,
    ) -> Table:
        """Show how the mean prediction changes with one column, while the others stay as they are.

        Args:
            X: The rows to average over: a Table, or an array.
            column: The name of a Table's column, or a place along an array's last axis.
            values: What to set the column to. Left out, they are its different values; or
                beyond 20, the 20 most frequent texts, or the median and a spread over the
                middle 90% of them.

        Returns:
            A Table with a row for each value. After the value comes the mean `prediction`, or
            each class's mean probability in columns such as `p_yes`.
        """

    def save_model(
        self,
        path: str | PathLike[str],
    ) -> None:
        """Write a whole model to a file, from which it predicts and trains on exactly as it would
        have.

        Args:
            path: Where to write, by custom a name that ends in ".safetensors". A file that is
                there is replaced.

        Returns:
            Nothing.
        """

    def export_onnx(
        self,
        path: str | PathLike[str],
        memory: bool = False,
    ) -> None:
        """Write a model's prediction to an ONNX file, which runs without Dalang.

        Args:
            path: Where to write, by custom a name that ends in ".onnx". A file that is there is
                replaced.
            memory: Whether a stream model's remembered rows go into the file, which only its
                owner may then read. Without them, the file predicts as `forget(model)` does.

        Returns:
            Nothing.
        """

    def forget(
        self,
    ) -> Model:
        """Give a model without the rows that it remembers, so that it can be handed on.

        Returns:
            A Model with the same weights. A stream model has lost its remembered rows and its
            last targets, a detector its readings and stretches, one from `fit_series` its
            series, and any other its replay memory and any state from `advance`. They fill
            again.
        """

    def learn_one(
        self,
        x: Any,
        y: Any = None,
        weight: float | None = None,
    ) -> Model:
        """Update a model with a single sample.

        Args:
            x: One sample, such as a row `X[i, :]`. A stream or table model takes a Record, and
                one from `fit_series` its next reading, as a Record or a bare Number.
            y: Its target or label. A model that knows its target's name finds it in `x`, and an
                encoder or a detector needs none. If it is missing, a stream model stays as it
                is.
            weight: For a stream model, how much the sample counts beside the others; at first
                1.

        Returns:
            The Model after one step of its optimizer.
        """

    def predict_one(
        self,
        x: Any,
        proba: bool = False,
        id: float | str | None = None,
    ) -> Any:
        """Predict a single sample, with the least delay.

        Args:
            x: One sample, such as a row `X[i, :]`. A stream or table model takes a Record, and
                never reads the target in it.
            proba: Whether a classifier gives its probabilities instead of a label.
            id: For a Learner, a Number or String under which it keeps the sample, until
                `submit(learner, id = …, y = …)` brings the target.

        Returns:
            A classifier's label, which is `none` until it has seen one. Otherwise the model's
            output for this sample: a Number if there is just one.
        """

    def advance(
        self,
        x: Any,
        y: Any = None,
        proba: bool = False,
    ) -> list[Any]:
        """Take one time step with a recurrent or causal convolutional model, which keeps its
        state.

        Args:
            x: One step: a Vector of its channels, a Number if there is just one, or a token.
            y: The target or label for this step. If it is given, the model also learns.
            proba: Whether a classifier gives its probabilities instead of a label.

        Returns:
            The pair `(output, model)`. The output is what `predict_one` gives for the whole
            sequence so far, or its last step, from before `y` was learned. The Model is ready
            for the next step.
        """

    def reset_state(
        self,
        through: int | None = None,
    ) -> Model:
        """Give a model that is about to take the first step of a new sequence.

        Args:
            through: Through how many of the latest steps it is to learn. More steps find longer
                effects, and take longer. By default it stays as it was, which is 16 at first.

        Returns:
            A Model with the same weights and a state of zeros. As it has a state, a Learner
            gives it one step at a time, and `export_onnx` writes one step. `forget` takes the
            state away.
        """

    def prequential(
        self,
        X: Any,
        Y: Any = None,
        delay: int | None = None,
        weight: ArrayLike | _Sparse | None = None,
    ) -> dict[str, Any]:
        """Go through a stream's rows in order, predicting each before learning it.

        Args:
            X: The samples, along the first axis, in the order in which they came.
            Y: Each sample's target or label. A model that knows its target's name takes a Table
                as X, and finds the targets there.
            delay: How many more rows are predicted before a row's target is known. If left out
                it is 0; or if the targets overlap, as those from `windows` do, their horizon
                less 1.
            weight: For a stream model, how much each row counts in learning, though not in the
                scores.

        Returns:
            A Record. `model` has learned every row. `predictions` holds what `predict_one` gave
            for each, with NaN or `none` before a classifier's first label. `accuracy` or `mae`
            scores them all, and `baseline` is the same score for the best naive baseline: the
            last known target, or the majority label or the mean so far. For windows of a
            series, repeating the last known value over the whole horizon is a guess too.
            `errors` and `baseline_errors` have each row's absolute error, or 1 for a wrong
            label, and `drifts` the rows at which the errors leapt; `plot_stream` draws them. A
            stream model adds `recent_error`, `naive_error` and `shares`, as `status` does.
        """

    def start_learner(
        self,
        budget_ms: float | None = None,
        queue: int = 10000,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_every: float = 30,
        protect: bool = True,
        example: tuple[Any, Any] | None = None,
        missing: Any = None,
        valid: ArrayLike | _Sparse | Mapping[Any, ArrayLike | _Sparse] | None = None,
        pending: int = 10000,
    ) -> Learner:
        """Start training a model in the background, on the samples that `submit` hands over.

        Args:
            budget_ms: The milliseconds within which 99 in 100 calls of `submit` and
                `predict_one` return. A full queue then drops its oldest sample; without a
                budget, `submit` waits. A budget that this model cannot meet on this machine is
                an error.
            queue: How many samples may wait to be learned.
            checkpoint: A model file that is written as it goes, by `stop`, and however the
                script ends. One that holds a more trained model is never replaced: resume with
                `load_model`.
            checkpoint_every: The seconds between checkpoints.
            protect: Whether to reject a sample that cannot be learned, such as one with NaN, to
                undo an update that is not finite, and to bound how hard one error pulls.
            example: One sample `(x, y)`, which is not learned. A budget needs it if the model
                cannot know its samples' sizes, such as the length of a sequence. For an
                encoder, `y` is `none`. An empty stream model needs none, but starts sooner to
                learn with one.
            missing: What stands for a missing value, such as -9999; or several such; or a
                Record of them with names as for `valid`. A sample that has one is rejected, but
                a table or stream model fills such a feature in.
            valid: The range of the inputs, `[low, high]`, or a Matrix with such a row for each
                feature. A sample outside it is rejected. A Record gives ranges by name: for `x`
                and `y`, a graph's inputs and outputs, or columns, which a stream model need not
                have seen.
            pending: How many samples that were predicted with an `id` may wait for their
                targets. To make room, the oldest is forgotten.

        Returns:
            A Learner. Unlike a Model it is a handle: every copy of it is the same Learner.
        """

    def detect(
        self,
        X: Any,
        learn: bool = True,
    ) -> dict[str, Any]:
        """Score each row of a series from the rows before it, and give one alarm for each episode.

        Args:
            X: The rows in order of time: a Table, a Matrix, or a Vector of one channel's
                readings.
            learn: Whether it goes on learning what is usual. If not, it only follows the
                readings, and must have learned 160 rows before.

        Returns:
            A Record. `scores` has a Number for each row: healthy data reaches a score of s
            about once in 10^s rows. `alarms` is a Table of episodes, with the `row` of the
            alarm, the `last` row that scored high, the highest `score` and the `channels` to
            blame. `model` is the detector after the last row, ready for the next ones.
        """

    def score_one(
        self,
        x: Any,
        details: bool = False,
    ) -> Any:
        """Tell how unusual one row would be, if it came next.

        Args:
            x: One row: a Number, a Vector or a Record.
            details: Whether to tell of the alarm too.

        Returns:
            The score. Healthy data reaches a score of s about once in 10^s rows. With
            `details`, a Record of the `score`, whether this row raises an `alarm`, and a List
            of the `channels` to blame, which is empty unless the row starts an episode or keeps
            one going.
        """

    def encode(
        self,
        X: Any,
    ) -> Any:
        """Give the code of each sample.

        Args:
            X: The samples, along the first axis; or a single sample.

        Returns:
            A Matrix with a row for each sample, or a Vector for a single one.
        """

    def decode(
        self,
        Z: ArrayLike | _Sparse,
    ) -> Any:
        """Give what each code stands for.

        Args:
            Z: The codes, as the rows of a Matrix; or a single code.

        Returns:
            Samples in their own shape and units, or a forecaster's forecasts. A single code
            gives a single one, without the first axis.
        """

    def reconstruction_error(
        self,
        X: Any,
    ) -> Any:
        """Measure how much of each sample is lost in its code.

        Args:
            X: The samples, along the first axis; or a single sample.

        Returns:
            Each sample's mean squared error: a Vector, or a Number for a single one. A model
            that scales measures each channel in its standard deviations, and any other in its
            own units.
        """

class LearnerMethods(Handle):
    def predict(
        self,
        X: Any,
    ) -> Any:
        """Give a model's outputs for some samples.

        Args:
            X: The samples, along the first axis; or a single sample. A model from `fit_table`
                takes a Table, or a Record.

        Returns:
            A row for each sample: quantities in the target's own units, or a classifier's
            logits.
        """

    def predict_proba(
        self,
        X: Any,
    ) -> Any:
        """Give a classifier's probability for each class.

        Args:
            X: The samples, along the first axis; or a single sample. A model from `fit_table`
                takes a Table, or a Record.

        Returns:
            A row for each sample, with columns in the order of `model.classes`. A model with a
            single output gives one column: the probability of the second of its two classes.
        """

    def predict_class(
        self,
        X: Any,
        threshold: float | None = None,
    ) -> Any:
        """Give the most likely label for each sample.

        Args:
            X: The samples, along the first axis; or a single sample. A model from `fit_table`
                takes a Table, or a Record.
            threshold: For two classes, the probability of the second above which it is chosen.

        Returns:
            The labels as training gave them: a Vector of Numbers or Bools, or a List of
            Strings. A graph with named outputs gives a Record, with a field for each one that
            classifies.
        """

    def predict_interval(
        self,
        X: Any,
        level: float = 0.9,
    ) -> dict[str, Any]:
        """Give the range in which each sample's target is likely to lie.

        Args:
            X: The samples, or a single one, as for `predict`.
            level: The share of the targets that is to fall inside.

        Returns:
            The Record `{low, high}`: two Numbers for a Record or a Vector, and otherwise two
            Vectors.
        """

    def predict_one(
        self,
        x: Any,
        proba: bool = False,
        id: float | str | None = None,
    ) -> Any:
        """Predict a single sample, with the least delay.

        Args:
            x: One sample, such as a row `X[i, :]`. A stream or table model takes a Record, and
                never reads the target in it.
            proba: Whether a classifier gives its probabilities instead of a label.
            id: For a Learner, a Number or String under which it keeps the sample, until
                `submit(learner, id = …, y = …)` brings the target.

        Returns:
            A classifier's label, which is `none` until it has seen one. Otherwise the model's
            output for this sample: a Number if there is just one.
        """

    def submit(
        self,
        x: Any = None,
        y: Any = None,
        weight: float | None = None,
        id: float | str | None = None,
    ) -> None:
        """Hand a Learner one sample, without waiting for it to be learned.

        Args:
            x: One sample, as for `learn_one`. It is copied.
            y: Its target or label. A model that knows its target's name finds it in `x`, and an
                encoder needs none.
            weight: For a stream model, how much the sample counts beside the others; at first
                1.
            id: In place of `x`: the `id` that `predict_one` was given with the sample.

        Returns:
            Nothing.
        """

    def snapshot(
        self,
    ) -> Model:
        """Give a Learner's newest model, while it goes on learning.

        Returns:
            An ordinary Model, which later samples do not change. Queued samples are not in it
            yet.
        """

    def status(
        self,
    ) -> dict[str, Any]:
        """Tell how a Learner is doing.

        Returns:
            A Record. `submitted` is always `learned + queued + dropped + rejected`.
            `rejections` counts the rejected samples by reason, and `rollbacks` those whose
            update was undone. `unusual` counts the learned ones that lay far out. `health` is
            "warming_up", "nominal", "drifting" or "degraded". `p50_ms` and `p99_ms` time the
            last 2000 calls of `submit` and `predict_one`, and `over_budget` counts all that
            took too long. `lag_ms` is the age of the oldest sample that is yet to be learned.
            `pending` samples wait under an `id`, and `forgotten` ones no longer do. `paused` is
            a Bool. `recent_error` is the absolute error, or the share of wrong labels, over
            about 200 samples, each predicted before it was learned, and `naive_error` is the
            same for the better naive baseline. They are NaN unless it is a stream model, or
            takes a Vector and gives one number or label. `shares` has each part's share in a
            stream model's mix. A detector also has `alarms`: a List of the last 100, each with
            its `row`, `score` and `channels`.
        """

    def stop(
        self,
    ) -> Model:
        """Let a Learner learn what is queued, write its checkpoint and end.

        Returns:
            Its last Model.
        """

    def pause(
        self,
    ) -> None:
        """Keep a Learner's model as it is, until `resume`.

        Returns:
            Nothing, once the update that was under way has ended.
        """

    def resume(
        self,
    ) -> None:
        """Let a paused Learner learn again, starting with what was queued meanwhile.

        Returns:
            Nothing.
        """

    def swap(
        self,
        model: Model,
        example: tuple[Any, Any] | None = None,
    ) -> Model:
        """Give a running Learner another model, which predicts and learns from now on.

        Args:
            model: As for `start_learner`. It gets the samples that are queued, and those that
                wait under an `id`.
            example: As for `start_learner`, whose example serves if this is left out.

        Returns:
            The Model that it had.
        """

    def score_one(
        self,
        x: Any,
        details: bool = False,
    ) -> Any:
        """Tell how unusual one row would be, if it came next.

        Args:
            x: One row: a Number, a Vector or a Record.
            details: Whether to tell of the alarm too.

        Returns:
            The score. Healthy data reaches a score of s about once in 10^s rows. With
            `details`, a Record of the `score`, whether this row raises an `alarm`, and a List
            of the `channels` to blame, which is empty unless the row starts an episode or keeps
            one going.
        """

class TableMethods(Handle):
    def unique(
        self,
        by: str | Sequence[str] | None = None,
    ) -> Any:
        """Give each distinct element once, or drop the duplicate rows of a Table.

        Args:
            by: For a Table, the column or columns to compare. Left out, all are compared.

        Returns:
            A sorted Vector, or a sorted List of Strings, where a missing element (NaN or
            `none`) comes last, once. For a Table, the first row of each kind, in the Table's
            own order.
        """

    def counts(
        self,
        by: str | Sequence[str] | None = None,
    ) -> Table:
        """Count how often each value occurs.

        Args:
            by: For a Table, the column or columns whose values are counted. Left out, whole
                rows are.

        Returns:
            A Table of each `value`, or each key under its own names, with its `count`. The most
            common comes first, and equally common ones are sorted. Missing values are counted
            too.
        """

    def write_csv(
        self,
        path: str | PathLike[str],
        *,
        append: bool = False,
    ) -> None:
        """Write a Table as a CSV file.

        Args:
            path: The file to write or replace. A .gz file is compressed, and a .tsv file has
                tabs.
            append: Whether to add the rows to the file, which must have the same columns or be
                new.

        Returns:
            Nothing.
        """

    def write_parquet(
        self,
        path: str | PathLike[str],
    ) -> None:
        """Write a Table as a Parquet file, which is compact and keeps each column's type.

        Args:
            path: The file to write or replace.

        Returns:
            Nothing.
        """

    def write_json(
        self,
        path: str | PathLike[str],
        *,
        lines: bool = False,
        indent: int | None = None,
        append: bool = False,
    ) -> None:
        """Write a value as a JSON or JSON Lines file.

        Args:
            path: The file to write or replace. A .gz file is compressed.
            lines: Whether to write JSON Lines, with a line for each row of a Table or item of a
                List. A name that ends in .jsonl or .ndjson says that too.
            indent: As in `to_json`. JSON Lines cannot have it.
            append: Whether to add JSON Lines to the end of the file, which is made if it is not
                there.

        Returns:
            Nothing.
        """

    def columns(
        self,
    ) -> list[str]:
        """List the names of a Table's columns.

        Returns:
            A List of Strings, in the Table's order.
        """

    def select(
        self,
        *names: str | Sequence[str],
    ) -> Table:
        """Keep some columns of a Table.

        Args:
            names: The columns to keep, in the order wanted: Strings, or Lists of them.

        Returns:
            A Table.
        """

    def drop(
        self,
        *names: str | Sequence[str],
    ) -> Table:
        """Leave some columns out of a Table.

        Args:
            names: The columns to leave out: Strings, or Lists of them.

        Returns:
            A Table of the other columns.
        """

    def drop_missing(
        self,
        *names: str | Sequence[str],
    ) -> Table:
        """Leave out the rows of a Table that have a missing cell.

        Args:
            names: The columns to look at; all of them if none is named.

        Returns:
            A Table of the complete rows.
        """

    def head(
        self,
        n: int = 5,
    ) -> Table:
        """Take the first rows of a Table.

        Args:
            n: How many rows to take, at most.

        Returns:
            A Table, which prints with all its rows.
        """

    def describe(
        self,
    ) -> Table:
        """Summarise each column of a Table.

        Returns:
            A Table with one row for each column: its name and ``type``, how many cells are
            `missing`, how many values are `distinct`, and the numbers' `mean`, `std`, `min`,
            `median` and `max`.
        """

    def to_matrix(
        self,
    ) -> Any:
        """Turn a Table of numbers into a Matrix.

        Returns:
            A Matrix with the Table's rows and columns. Missing cells are NaN, and Bools are 0
            and 1.
        """

    def merge(
        self,
        b: _Rows,
        on: str | Sequence[str] | Mapping[Any, str],
        how: Literal['inner', 'left', 'right', 'outer', 'semi', 'anti', 'earlier'] = 'inner',
        *,
        suffix: str = '',
        within: float | None = None,
    ) -> Table:
        """Join two Tables: put side by side the rows that have the same key.

        Args:
            b: The Table whose other columns are added.
            on: The key column, or a List of them. Where the names differ, a Record such as
                `{name_in_a = "name_in_b"}`.
            how: "inner" keeps the rows that match; "left" also those of `a` that do not,
                "right" those of `b`, and "outer" both. "semi" keeps the rows of `a` that match,
                and "anti" those that do not, and neither adds columns. With "earlier" the last
                key is a time, and each row of `a` gets the latest row of `b` that is not after
                it.
            suffix: What to add to the name of a column of `b` that `a` has too. Without it,
                such a column is an error.
            within: With "earlier", how much older the row of `b` may be.

        Returns:
            A Table in the order of `a`, with a row for each match. Unmatched rows of `b` come
            last.
        """

    def sort_by(
        self,
        *keys: str | Sequence[str],
        descending: bool | Sequence[bool] = False,
    ) -> Table:
        """Put a Table's rows in the order of some of its columns.

        Args:
            keys: The columns to sort by. Each settles the ties that those before it leave.
            descending: Whether the greatest comes first: one Bool, or one for each key.

        Returns:
            A Table. Rows with equal keys keep their order, and missing keys come last.
        """

    def rename(
        self,
        names: Mapping[Any, str] | Callable[..., Any],
    ) -> Table:
        """Give columns of a Table new names.

        Args:
            names: A Record such as `{old = "new"}`, or a function from each name to its new
                one.

        Returns:
            A Table with its columns in the same order.
        """

    def fill_missing(
        self,
        value: float | bool | str | Mapping[Any, float | bool | str] | None = None,
        *,
        method: Literal['previous', 'next', 'linear', 'mean', 'median'] | None = None,
        group: _Rows | str | ArrayLike | _Sparse | None = None,
    ) -> Any:
        """Fill the missing cells of a column or a Table.

        Args:
            value: What to put in them. In a Table, a Number fills the columns of numbers, a
                String those of text, and a Record the columns that it names.
            method: Instead of a value: the "previous" or the "next" one in the column; for
                numbers, also a "linear" step from row to row between those two, or the column's
                "mean" or "median".
            group: With a method, what keeps several series apart: a value for each row, a Table
                of them, or the name of a column of `x`.

        Returns:
            A value of the same type. A cell stays missing if the method finds nothing to fill
            it from.
        """

    def group_by(
        self,
        keys: str | Sequence[str],
        summaries: Mapping[Any, Any],
    ) -> Table:
        """Summarise the rows that share a key, such as the mean of each group.

        Args:
            keys: The column to group by, or a List of them.
            summaries: A Record with a field for each column of the result. `("x", "mean")` is a
                statistic of the column x: "count", "distinct", "sum", "mean", "median", "std",
                "var", "min", "max", "first" or "last". `("x", f)` calls a function on each
                group's x. `"count"` alone counts the rows, and a function alone is given each
                group as a Table.

        Returns:
            A Table with a row for each key, sorted by key. Rows whose key is missing form a
            group, which comes last.
        """

    def resample(
        self,
        time: str,
        every: Literal['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'] | float,
        summaries: Mapping[Any, Any],
        *,
        group: str | Sequence[str] | None = None,
    ) -> Table:
        """Summarise the rows of each hour, day, month or other period.

        Args:
            time: The column of times, in seconds as `parse_dates` gives them.
            every: A period's name, or its length in seconds.
            summaries: What to work out for each period, as in `group_by`. A period's rows are
                taken in order of time, so "last" is its latest value.
            group: The column, or columns, that tell several series apart.

        Returns:
            A Table with a row for every period from a series' first to its last, in order. Its
            `time` column holds the period's start.
        """

    def pivot(
        self,
        rows: str | Sequence[str],
        columns: str,
        values: str,
        statistic: Literal['count', 'distinct', 'sum', 'mean', 'median', 'std', 'var', 'min', 'max', 'first', 'last'] | Callable[..., Any] | None = None,
    ) -> Table:
        """Spread a long Table into a wide one, with a column for each value of another.

        Args:
            rows: The column, or columns, whose values each get a row.
            columns: The column whose values each get a column.
            values: The column that fills the cells.
            statistic: How to combine several rows that fall in one cell, as in `group_by`.
                Without it, that is an error.

        Returns:
            A Table whose rows and new columns are sorted. A cell that no row falls in is
            missing, but its "count", "distinct" and "sum" are 0.
        """

    def unpivot(
        self,
        keep: str | Sequence[str],
        names: str = 'name',
        values: str = 'value',
    ) -> Table:
        """Melt a wide Table into a long one, with a row for each cell.

        Args:
            keep: The column, or columns, that say whose row it is. All others become rows.
            names: The name of the new column that holds those columns' names.
            values: The name of the new column that holds their cells.

        Returns:
            A Table with the rows of the first column, then those of the second, and so on.
            Missing cells get rows too.
        """

    def train_test_split(
        self,
        y: Any,
        test_size: float = 0.25,
        shuffle: bool | None = None,
        stratify: bool = False,
        seed: int | None = None,
        time: Any = None,
        group: Any = None,
    ) -> dict[str, Any]:
        """Set some rows aside, to test a model on data that it has not seen.

        Args:
            y: The targets, one for each sample, in any of the same forms.
            test_size: The share of the rows to set aside, rounded up to a whole row.
            shuffle: Whether to choose the rows at random. If false, the last rows are set
                aside. Left out, they are random, unless they are overlapping windows.
            stratify: Whether each class in `y` should have the same share in both parts.
            seed: Makes the choice repeatable.
            time: Each row's time, or the name of its column in X. The latest rows are set
                aside, and rows of one time stay together. Text must be dates such as
                2024-12-31.
            group: Each row's group, such as a patient, or the name of its column. Whole groups
                are set aside, as near to `test_size` as they come. With `time`, each gives its
                latest rows.

        Returns:
            A Record `{X_train, X_test, y_train, y_test}`.
        """

    def plot_importance(
        self,
        top: int = 20,
        *,
        title: str | None = None,
        xlabel: str | None = 'how much worse the score gets when the column is shuffled',
        ylabel: str | None = None,
    ) -> Figure:
        """Draw a bar for each column's importance.

        Args:
            top: How many of its first rows to draw.
            title: The text above the figure.
            xlabel: The text along the horizontal axis.
            ylabel: The text along the vertical axis.

        Returns:
            A Figure. The line on each bar reaches one standard deviation to either side.
        """

    def plot_dependence(
        self,
        *,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = 'mean prediction',
    ) -> Figure:
        """Draw how the mean prediction changes with one column.

        Args:
            title: The text above the figure.
            xlabel: The text along the horizontal axis. Left out, it is the column's name.
            ylabel: The text along the vertical axis.

        Returns:
            A Figure: lines over numbers, or dots over categories.
        """

    def fit_table(
        self,
        target: str,
        hidden: int | Sequence[int] | None = None,
        task: Literal['classify', 'regress'] | None = None,
        dropout: float = 0,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: Mapping[str, Any] | None = None,
        lr: float | Mapping[str, Any] | None = None,
        loss: Literal['mse', 'mae', 'huber', 'poisson', 'cross_entropy', 'binary_cross_entropy'] | str | Callable[..., Any] | None = None,
        shuffle: bool = True,
        validation: float | _Rows | None = None,
        patience: int | None = 30,
        l1: float | None = None,
        l2: float | None = None,
        clip_norm: float | None = None,
        class_weight: Literal['balanced'] | Mapping[Any, float] | Sequence[float] | None = None,
        checkpoint: str | PathLike[str] | None = None,
        seed: int | None = None,
        time: Any = None,
        group: Any = None,
        members: int = 8,
        categorical: str | Sequence[str] | None = None,
        sample_weight: Any = None,
        threshold: float | None = None,
    ) -> Model:
        """Train a model to predict a Table's column from the others, with text and missing values.

        Args:
            target: The name of the column to predict. Rows that lack it are left out, and
                counted.
            hidden: The width of each network's one block, or a Vector with a width for each
                block. Left out, it is [48, 48]. `[]` gives a linear model.
            task: "classify" or "regress". Text, or two values, is classified. From 3 to 20
                different whole numbers could be either, so they need this. Other numbers are
                regressed.
            dropout: The rate of a dropout layer in each block.
            epochs: The most times to go through the rows. Left out, it is 200 for a small
                Table, and fewer for a large one; five times that for a linear model, an
                `optimizer` or an `lr`.
            batch_size: How many rows make one update. Left out, it grows with the Table.
            optimizer: Such as `adam()`. Left out, it is `adamw` with a rate that falls on a
                cosine.
            lr: A learning rate, or schedule, for the optimizer.
            loss: As in `fit`, such as "poisson" for counts or "quantile(0.9)". Left out, it is
                "cross_entropy" or "mse".
            shuffle: Whether each epoch takes the rows in a new order. If not, the last rows are
                the ones held out.
            validation: Left out, each network holds out its own eighth of the rows to decide
                when to stop. Or give one share that all hold out, or a Table of other rows.
                With 0, all rows are trained on, for all the epochs.
            patience: A network stops after this many epochs without a new lowest validation
                loss, and keeps its best epoch. `none` runs all the epochs.
            l1: Adds `l1 * sum(abs(w))` over the weights to what is minimised.
            l2: Adds `l2 * sum(w .^ 2)` likewise.
            clip_norm: Shrinks any gradient that is longer than this.
            class_weight: "balanced" makes every class count alike; or weights, as in `fit`.
                They sway which label is chosen, but not the probabilities.
            checkpoint: A model file that is written as training goes on, as in `fit`.
            seed: Reseeds the random generator before the weights are drawn.
            time: The name of a column of times, or each row's. The latest rows are then held
                out.
            group: The name of a column of groups, such as patients, or each row's. Whole groups
                are then held out; or with `time`, the latest rows of each.
            members: How many networks are averaged. 1 gives one small network.
            categorical: The names of columns whose numbers are categories, such as postal
                codes.
            sample_weight: How much each row counts, or the name of a column that says so and is
                then not an input.
            threshold: For two classes, the probability of the second above which it is chosen.

        Returns:
            A trained Model that takes a Table, or a Record as one sample, and finds its columns
            by name. `fit`, `learn_one`, `evaluate` and `cross_validate` also find the target
            there.
        """

    def fit_series(
        self,
        target: str,
        horizon: int,
        time: str | None = None,
        group: str | Sequence[str] | None = None,
        known: str | Sequence[str] | None = None,
        season: int | None = None,
        seed: int | None = None,
    ) -> Model:
        """Train one model to forecast a series, or thousands.

        Args:
            target: The column to forecast. Values, and whole rows, may be missing.
            horizon: How many steps ahead to forecast. The longest series needs twice as many
                readings, and at least 8.
            time: The column of dates, seconds or step numbers. Left out, each row is a step.
            group: The column, or a List of those, that tells the series apart.
            known: The column, or a List of those, whose future is known, such as a promotion.
            season: How many steps a season has; 1 for none. Left out, it is found from the
                data.
            seed: Reseeds the random generator first, so that the model is the same every time.

        Returns:
            A Model for `forecast`, `plot_forecast`, `backtest` and `learn_one`. It holds each
            series' latest readings, and has the fields `horizon` and `season`.
        """
