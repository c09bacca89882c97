"""Models whose layers branch and join."""

from typing import Annotated, TypeAlias

from dalang.builtins.arguments import listed
from dalang.builtins.specs import Layers, chained
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import show, show_quoted
from dalang.interp.values.types import register_type
from dalang.nn.model import graphs
from dalang.nn.model.graphs import GraphNode
from dalang.nn.model.model import Model, build

CHAPTER = "Models"

Name: TypeAlias = Annotated[str, Check("a String that is not empty", bool)]
Nodes: TypeAlias = GraphNode | Annotated[list[GraphNode], Check("a List of Nodes", bool)]
Outputs: TypeAlias = (
    GraphNode
    | Annotated[dict[str, GraphNode], Check("a Record of Nodes", lambda x: bool(x) and all(x))]
)

register_type(GraphNode, "Node")


@show.register(GraphNode)
def _(node: GraphNode) -> str:
    return f"<Node: {node.layer.kind if node.layer else f'input {show_quoted(node.name)}'}>"


@builtin
def input_node(name: Name) -> GraphNode:
    """Start a graph of layers at one of its inputs.

    Args:
        name: The field that holds this input's samples, in the Record that the model is given.

    Returns:
        A Node, for `connect`.

    Examples:
        price = input_node("price")
        print(price)

        # A graph with one input takes a plain array as well as a Record.
        net = graph(price |> connect(activation_layer("relu")))
        print(net.predict({price = [-1, 2]}), net.predict([-1, 2]))

    See also:
        connect, graph
    """
    return GraphNode(name)


@builtin(must_use=True)
def connect(nodes: Nodes, layers: Layers) -> GraphNode:
    """Pass one or more nodes of a graph through layers.

    Args:
        nodes: A Node, or a List of them for a layer that takes several, such as `concat_layer()`.
        layers: A layer, or a List of layers that run one after another.

    Returns:
        The Node for the last layer's output.

    Examples:
        x = input_node("x")
        hidden = x |> connect((dense_layer(4, 8, activation = "relu"), dropout_layer(0.1)))
        print(hidden)

        # The last layer sees the input as well as what was made of it.
        out = (x, hidden) |> connect((concat_layer(), dense_layer(12, 1)))
        summary(graph(out))

    How it works:
        Nothing is computed yet. Each call makes new layers, which get weights of their own; a Node
        that is used twice is computed once, with one set of weights and one draw of any dropout.

    See also:
        input_node, graph, concat_layer, add_layer
    """
    return graphs.connect(listed(nodes), chained(layers))


@builtin
def graph(output: Outputs, seed: int | None = None, scale: bool = False) -> Model:
    """Build an untrained model from connected nodes, with any number of inputs and outputs.

    Args:
        output: The Node that the model gives, or a Record of Nodes. With a Record, the targets,
            the predictions and the scores are Records too, and `loss` may be one.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each input, and each target that is not labels.

    Returns:
        A Model, which takes a Record with the samples of each input. Its `layers` and `params`
        are in the order in which they were connected.

    Examples:
        both = (input_node("a"), input_node("b")) |> connect((concat_layer(), dense_layer(2, 1)))
        X = {a = randn(50, seed = 1), b = randn(50)}
        net = graph(both).fit(X, X.a - 2 * X.b, lr = 0.1)
        print(round(net.predict_one({a = 10, b = 1}), 2))

        # One trunk with two heads, each with its own loss.
        iris = read_csv("iris.csv")
        X = iris.drop("species", "petal_width").to_matrix()
        trunk = input_node("flower") |> connect(dense_layer(3, 16, activation = "relu"))
        kind = trunk |> connect(dense_layer(16, 3))
        width = trunk |> connect(dense_layer(16, 1))
        net = graph({kind = kind, width = width}, seed = 1, scale = true).fit(
            X, {kind = iris.species, width = iris.petal_width},
            loss = {kind = "cross_entropy", width = "mse"}, optimizer = adam(0.01)
        )
        guess = net.predict_one([5.0, 3.4, 1.5])
        print("{guess.kind}, with narrow petals: {guess.width < 0.5}")

    How it works:
        The model holds the nodes that its outputs depend on, and runs them as `sequential` runs a
        chain, in one compiled program. Training lowers the sum of the outputs' losses, which
        `loss_weights` in `fit` or `compile` can weigh. Where a sample lacks one of several
        targets, give `none` or NaN. The fields `output_loss_history` and `output_val_history`
        hold each output's own losses.

    Keywords:
        functional api, multiple inputs, multiple outputs, multi-task

    See also:
        input_node, connect, sequential, summary
    """
    network = graphs.network_of(output if isinstance(output, dict) else {"": output})
    return build("graph", network, context().generator(seed), scale=scale)
