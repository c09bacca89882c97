"""Reusing a trained model: freezing its layers, cutting it, and giving it a new head."""

from dataclasses import replace
from typing import Annotated, TypeAlias

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.builtins.models.chains import Classes
from dalang.builtins.specs import Layers, chained
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Accepts, accepts
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Dense
from dalang.nn.layers.core.updates import SelfTaught
from dalang.nn.model import cutting, freezing
from dalang.nn.model.components import is_pca
from dalang.nn.model.model import Model
from dalang.nn.optim.optimizers import DEFAULT
from dalang.nn.presets.architectures import class_count, with_classes
from dalang.nn.train.configuring import configure
from dalang.tasks import tables
from dalang.tasks.series.forecasting import is_series_model

CHAPTER = "Models"

Choice: TypeAlias = Annotated[
    int | str, Accepts("a layer's index or name", accepts(int | str).convert)
]
Choices: TypeAlias = Annotated[
    int | str | list[int | str],
    Accepts("a layer's index or name, or several", accepts(int | str | list[int | str]).convert),
]


def _each(layers: Choices | None) -> list[int | str] | None:
    return [layers] if isinstance(layers, int | str) else layers


def _reusable(model: Model, name: str) -> Model:
    if is_pca(model):
        raise DalangError(
            f"`{name}` cannot take an {model.kind}, which has no weights",
            "model_layer(pca) is a frozen layer that gives its code",
        )
    if isinstance(model.layers[0], SelfTaught) or is_series_model(model):
        raise DalangError(
            f"`{name}` takes a network, but a model from {model.kind} learns in a way of its own"
        )
    return model


@builtin(must_use=True)
def freeze(model: Model, layers: Choices | None = None) -> Model:
    """Keep some of a model's layers as they are while the others learn.

    Args:
        model: The Model to start from. It is not changed.
        layers: One or several; all if left out. A Number is an index into `model.layers`: 0 is the
            first and -1 the last. A String is a kind of layer, such as "batch_norm"; the number
            that `summary` shows, such as "2.1"; or an output's name, for the layers of that head.

    Returns:
        A new Model, whose optimizer starts afresh. Its field `frozen` lists the frozen layers.

    Examples:
        X = rand(200, 2, seed = 1)
        net = mlp_regressor(2, [16], seed = 1).fit(X, X[:, 0] - X[:, 1]).freeze(0)
        tuned = net.fit(X, X[:, 0] + X[:, 1], optimizer = adamw(0.01))
        print(equal(tuned.params[0], net.params[0]), equal(tuned.params[1], net.params[1]))
        summary(tuned)

    How it works:
        A frozen layer has no gradient and no optimizer state, and no decay or penalty reaches it.
        Gradients pass through it only if an earlier layer learns. Batch normalisation uses its
        running statistics, and leaves them alone. Dropout and augmentation go on as before.

        An input that leads to a frozen layer keeps its scaling, and so does the target of a frozen
        last layer.

    Keywords:
        transfer learning, fine-tuning, freeze layers, trainable

    See also:
        unfreeze, cut, add_head, model_layer
    """
    return freezing.freeze(_reusable(model, "freeze"), _each(layers))


@builtin(must_use=True)
def unfreeze(model: Model, layers: Choices | None = None) -> Model:
    """Let frozen layers learn again.

    Args:
        model: The Model to start from. It is not changed.
        layers: Indices or names, as for `freeze`; all if left out. A `model_layer` among them
            becomes trainable.

    Returns:
        A new Model, whose optimizer starts afresh.

    Examples:
        # Only the last layer is to learn.
        net = mlp_classifier(4, [16, 16], 3).freeze().unfreeze(-1)
        print(net.frozen, net.unfreeze().frozen)

    Keywords:
        fine-tuning, trainable

    See also:
        freeze
    """
    return freezing.unfreeze(_reusable(model, "unfreeze"), _each(layers))


@builtin(must_use=True)
def cut(model: Model, layer: Choice) -> Model:
    """Give the model up to one of its layers, to read features or to put a new head on.

    Args:
        model: A Model. It is not changed.
        layer: The last layer to keep: an index or a name, as for `freeze`. -2 takes off the last
            layer of a chain.

    Returns:
        A Model with the same weights and scaling, whose `predict` gives that layer's output. Cut at
        an output, it keeps that one's labels and units. Of a graph, it holds just the layers and
        inputs that this layer depends on.

    Examples:
        X = rand(200, 2, seed = 1)
        net = mlp_regressor(2, [16], seed = 1).fit(X, X[:, 0] - X[:, 1])
        print(shape(net.cut(-2).predict(X)))

    How it works:
        A model can be cut inside an `ensemble_layer`, such as that of a model from `fit_table`,
        and then gives its members' features side by side. It cannot be cut inside other layers.

    Keywords:
        feature extraction, backbone, remove the last layer, intermediate output

    See also:
        add_head, freeze, model_layer
    """
    return tables.without_recipe(cutting.cut(_reusable(model, "cut"), layer))


@builtin(must_use=True)
def add_head(
    model: Model,
    layers: Layers | None = None,
    classes: Classes | None = None,
    target: str | None = None,
    seed: int | None = None,
) -> Model:
    """Put new, untrained layers on the end of a model, so that it can learn another task.

    Args:
        model: A Model with one output, usually from `cut`. It is not changed.
        layers: The layers to add. Left out, with no `classes`, a dense layer gives one quantity.
        classes: How many classes there are, or their labels. A dense layer with a logit for each
            then comes last, and the loss is "cross_entropy".
        target: For a model that takes a Table, the column to learn; the same one if left out.
        seed: Reseeds the random generator before the new weights are drawn.

    Returns:
        A new Model. Its earlier layers keep their weights and scaling, and stay frozen if they
        were. Its optimizer is `adam()`, and without `classes` its loss is "mse".

    Examples:
        # Learn from many pictures of the digits 0 to 6, and then from a few of the others.
        data = read_csv("digits.csv")
        X = data.drop("digit").to_matrix()
        old = data.digit < 7
        net = mlp_classifier(64, [64], 7, seed = 1).fit(X[old], data.digit[old], epochs = 10)

        (X, y) = (X[not old], data.digit[not old])
        net = net.cut(-2).freeze().add_head(classes = 3).fit(X[:99], y[:99], lr = 0.01)
        print(net.classes, net.evaluate(X[100:], y[100:]).accuracy > 0.7)

    Keywords:
        transfer learning, fine-tuning, replace the last layer

    See also:
        cut, freeze, model_layer
    """
    if len(names := _reusable(model, "add_head").network.output_names) > 1:
        raise DalangError(
            f"a head goes on one output, but this model has {listing(names)}",
            "`cut` it first, at the last layer that they share",
        )
    generator = context().generator(seed)
    if layers is not None:
        model = cutting.extended(model, chained(layers), generator)
    if layers is None or classes is not None:
        (shape,) = model.network.out_shapes([port.shape for port in model.inputs])
        if not shape or shape[-1] is None:
            raise DalangError(
                "only the data can tell how many features this model gives",
                "give `add_head` its layers, such as dense_layer(…)",
            )
        last = Dense(shape[-1], 1 if classes is None else class_count(classes))
        model = cutting.extended(model, [last], generator)
    model = configure(model, optimizer=DEFAULT)
    model = tables.without_recipe(model if classes is None else with_classes(model, classes))
    if target is None:
        return model
    if not model.encoding or "features" not in model.encoding:
        raise DalangError("`target` names a column, but this model does not take a Table")
    if target in tables.columns_of(model):
        raise DalangError(f"the model reads the column `{target}`, so that cannot be its target")
    return replace(model, encoding=model.encoding | {"target": target})
