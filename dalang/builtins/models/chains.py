"""Building models from layers, and the ready-made ones."""

from typing import Annotated, TypeAlias

from dalang.builtins.arguments import Widths, listed
from dalang.builtins.models import model_type  # noqa: F401  (it makes Model a script's value)
from dalang.builtins.specs import Layers, chained
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Accepts, Check, Count, Finite, Share, accepts
from dalang.interp.binding.registry import builtin
from dalang.nn.model import summary as summaries
from dalang.nn.model.labels import Label
from dalang.nn.model.model import Model, build
from dalang.nn.model.network import chain
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.presets.architectures import class_count, classifier, mlp_layers, regressor
from dalang.tasks.streams import learning

CHAPTER = "Models"

Blocks: TypeAlias = Annotated[int, Check("a whole number from 1 to 1000", lambda n: 1 <= n <= 1000)]
Classes: TypeAlias = Annotated[
    int | list[Label],
    Accepts("a count, or the labels", accepts(Count | list[Finite | str | bool]).convert),
]


@builtin
def sequential(layers: Layers, seed: int | None = None, scale: bool = False) -> Model:
    """Build an untrained model that passes its input through layers, one after another.

    Use it to choose the layers yourself. For a ready-made stack, see `mlp_classifier`; for several
    inputs or outputs, see `graph`.

    Args:
        layers: The layers in running order. Each must take the size that the one before it gives.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises its inputs, and its targets if they are not labels.

    Returns:
        A Model. Its fields are `kind`, `layers`, `params` and `stats` (a Record for each layer),
        `classes`, `frozen`, `optimizer`, `steps`, `loss_history`, `val_history` and
        `lr_history`.

    Examples:
        # Three inputs, five hidden units and one output. Its weights are drawn at once.
        net = sequential((dense_layer(3, 5, activation = "tanh"), dense_layer(5, 1)), seed = 1)
        print(net)
        print(shape(net.params[0].w), net.params[0].b)

        # Exclusive or, which no single layer can learn.
        X = [0, 0; 0, 1; 1, 0; 1, 1]
        y = [0, 1, 1, 0]
        net = sequential((dense_layer(2, 8, activation = "relu"), dense_layer(8, 1)), seed = 42)
        net = net.fit(X, y, epochs = 2000, lr = 0.5)
        print("loss {net.loss_history[0]:.4f} -> {net.loss_history[end]:.4f}")
        print(round(net.predict(X), 3))

        # A classifier of real data. With `scale = true` it takes raw measurements, and the
        # loss makes it keep the labels.
        birds = read_csv("penguins.csv").drop_missing()
        X = birds.select("bill_length_mm", "flipper_length_mm", "body_mass_g").to_matrix()
        parts = train_test_split(X, birds.species, seed = 1)
        net = sequential((
            dense_layer(3, 16, activation = "relu"),
            dropout_layer(0.1),
            dense_layer(16, 3)
        ), seed = 1, scale = true)
        net = net.fit(parts.X_train, parts.y_train, loss = "cross_entropy",
            optimizer = adam(0.005), epochs = 40, validation = 0.2)
        print("accuracy on new birds {net.evaluate(parts.X_test, parts.y_test).accuracy:.2f}")
        print(net.predict_one([47, 217, 5200]))
        show(plot_history(net))

        # Layers that do not fit together are refused before any training.
        try
            net = sequential((dense_layer(2, 8), dense_layer(16, 1)))
        catch e
            print(e.message)
        end

    How it works:
        Weights are drawn layer by layer, row by row, so a seed gives the same model on every
        machine. A dense layer's are normal, with the deviation `sqrt(2 / in_dim)` before "relu"
        and its kin (He) and `sqrt(1 / in_dim)` otherwise (Xavier); its biases start at zero.

        The loss is "mse" until `fit` or `compile` names another. The optimizer is `adam()`,
        unless the first `fit` is given just `lr`, which means `sgd(lr)`.

    Keywords:
        neural network, build a model, create a neural network, define a network

    See also:
        dense_layer, mlp_classifier, graph, fit, summary
    """
    return build("sequential", chain(chained(layers)), context().generator(seed), scale=scale)


@builtin
def mlp_classifier(
    in_dim: Count,
    hidden: Widths,
    classes: Classes,
    dropout: Share = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a multilayer perceptron that sorts rows of numbers into classes.

    Args:
        in_dim: How many features a row has.
        hidden: The width of each hidden layer. `[]` gives logistic regression.
        classes: How many classes there are, or their labels in the order of the outputs.
        dropout: The rate of a dropout layer after each hidden layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises its inputs itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer `adam()`.

    Examples:
        X = [1; 2; 3; 7; 8; 9]
        sizes = ["small", "small", "small", "large", "large", "large"]
        net = mlp_classifier(1, [8], 2, seed = 1).fit(X, sizes, epochs = 300)
        print(net.predict_class([0; 10]))

        # Classification of handwritten digits, straight from their pixel values.
        data = read_csv("digits.csv")
        parts = train_test_split(data.drop("digit").to_matrix(), data.digit, seed = 1)
        net = mlp_classifier(64, [64], 10, seed = 1).fit(parts.X_train, parts.y_train, epochs = 30)
        print("accuracy {net.evaluate(parts.X_test, parts.y_test).accuracy:.2f}")

    How it works:
        It is a `sequential` of dense layers with "relu", and a last one that gives a logit for
        each class. Each feature is scaled by its mean and deviation in the training data, which it
        follows for as long as the model trains.

    Keywords:
        classification, neural network, mlp, logistic regression, feedforward

    See also:
        mlp_regressor, fit, predict_class, predict_proba
    """
    generator = context().generator(seed)
    layers = mlp_layers(in_dim, listed(hidden), class_count(classes), dropout)
    return classifier("mlp_classifier", layers, classes, generator, scale=scale)


@builtin
def mlp_regressor(
    in_dim: Count,
    hidden: Widths,
    out_dim: Count = 1,
    dropout: Share = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a multilayer perceptron that predicts quantities from rows of numbers.

    Args:
        in_dim: How many features a row has.
        hidden: The width of each hidden layer. `[]` gives linear regression.
        out_dim: How many quantities it predicts for each row.
        dropout: The rate of a dropout layer after each hidden layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises its inputs and targets itself.

    Returns:
        An untrained Model with the loss "mse" and the optimizer `adam()`.

    Examples:
        # Neither the years nor the prices need scaling by hand.
        year = 2000 to 2024
        price = 150000 + 8000 * (year - 2000)
        net = mlp_regressor(1, [], seed = 1).fit(year, price, epochs = 500, lr = 0.05)
        print(round(net.predict_one([2030]), -3))

        X = rand(500, 2, seed = 1)
        y = sin(3 * X[:, 0]) .* X[:, 1]
        net = mlp_regressor(2, [32, 32], seed = 1).fit(X[0:399], y[0:399])
        print("R² on new rows: {net.evaluate(X[400:], y[400:]).r2:.2f}")

    How it works:
        It is a `sequential` of dense layers with "relu", and a plain last one. The network learns
        standardised targets, and predictions are turned back into the target's own units. Until
        it has seen a target, a model that scales predicts 0.

    Keywords:
        regression, neural network, mlp, linear regression, curve fitting

    See also:
        mlp_classifier, fit, predict, learn_one
    """
    generator = context().generator(seed)
    layers = mlp_layers(in_dim, listed(hidden), out_dim, dropout)
    return regressor("mlp_regressor", layers, generator, scale=scale)


@builtin
def summary(model: Model) -> None:
    """Print a model's layers, with the size of each one's output and its number of parameters.

    Args:
        model: Any Model.

    Returns:
        Nothing.

    Examples:
        summary(mlp_classifier(64, [128, 32], 10, dropout = 0.1))

        # Where do a network's parameters lie? Here, mostly in the last layer.
        summary(cnn_classifier([28, 28, 1], [16, 32], 10))

    How it works:
        Sizes are those of one sample. A `?` stands for a size that only the data can tell. The
        layers inside layer 2 are numbered 2.1, 2.2 and so on, here and in errors.

    Keywords:
        model summary, count parameters, architecture

    See also:
        sequential
    """
    lines = [summaries.summary(model), *(learning.described(model) if mixture_of(model) else ())]
    context().stdout.write("\n".join(lines) + "\n")
