"""Layers that run only when there is something to look at."""

from dalang.builtins.specs import Layers, chained
from dalang.interp.binding.parameters import NonNegative
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Gate, Layer

CHAPTER = "Layers"


@builtin
def gate_layer(layers: Layers, threshold: NonNegative) -> Layer:
    """Describe a gate: layers that read their input only while another is loud.

    Args:
        layers: A layer, or a List of layers, for the payload.
        threshold: The gate opens for a sample whose signal has a root mean square above this, in
            the signal's own units.

    Returns:
        A Record with its `kind` and these arguments, for a graph. It takes the nodes
        `(signal, payload)`, and gives `layers(payload)` where it is open and zeros elsewhere. An
        input that leads only to gates' payloads may be `none`, which closes them; in a batch, it
        is then a List with an array or `none` for each sample.

    Examples:
        gate = gate_layer(activation_layer("relu"), 0.5)
        net = graph((input_node("sound"), input_node("picture")) |> connect(gate))
        print(net.predict({sound = [0.9, -0.9; 0.1, 0.1], picture = [7, 8; 7, 8]}))

        # A picture is there only when it is loud, and then the target is its sum.
        gate = gate_layer(dense_layer(3, 1), 0.5)
        net = graph((input_node("level"), input_node("picture")) |> connect(gate), seed = 1)
        net = net.compile(optimizer = sgd(0.1))
        for t = 1 to 1000
            (level, picture) = (rand(), rand(3))
            if level > 0.5
                net = net.learn_one({level = level, picture = picture}, sum(picture))
            else
                net = net.learn_one({level = level, picture = none}, 0)
            end
        end
        print(round(net.predict({level = [0.9, 0.9], picture = ([1, 2, 3], none)}), 1))

    How it works:
        The compiled program branches, so for a closed sample the layers do not run, forwards or
        backwards. A batch runs them unless all its rows are closed. Closed rows are left out of
        batch statistics, and a `none` payload out of the model's scaling. While the gate is closed
        its weights and their optimizer state stand still: momentum and weight decay do not wear
        away what it has learned.

    See also:
        graph, connect, read_video, cross_attention_layer, pca_layer
    """
    return Gate(chained(layers), threshold)
