"""A model as a table of its layers."""

from dalang.base.wording import counted
from dalang.nn.activations import name_of
from dalang.nn.layers import Layer, Shape
from dalang.nn.model import Model
from dalang.nn.trees import leaves


def headline(model: Model) -> str:
    """One line, for a model inside a List or Record."""
    trained = f"trained for {counted(model.steps, 'step')}" if model.steps else "untrained"
    layers, size = counted(len(model.layers), "layer"), counted(model.layout.size, "parameter")
    return f"{model.kind} of {layers} and {size}, {trained}"


def summary(model: Model) -> str:
    names = model.network.input_names
    shapes = model.network.shapes([port.shape for port in model.inputs])
    rows = [("", "layer", "output", "parameters")]
    for number, (layer, params, shape) in enumerate(
        zip(model.layers, model.params, shapes[len(names) :], strict=True), start=1
    ):
        count = sum(leaf.size for leaf in leaves(params))
        rows.append((str(number), _title(layer), _sizes(shape), str(count)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        f"  {n:>{widths[0]}}  {title:<{widths[1]}}  {shape:>{widths[2]}}  {count:>{widths[3]}}"
        for n, title, shape, count in rows
    ]
    return "\n".join([headline(model), *table, f"  {', '.join(_settings(model))}"])


def _title(layer: Layer) -> str:
    activation = getattr(layer, "activation", "none")
    return layer.kind if activation == "none" else f"{layer.kind}, {name_of(activation)}"


def _sizes(shape: Shape) -> str:
    return " x ".join("?" if size is None else str(size) for size in shape) or "?"


def _settings(model: Model) -> list[str]:
    settings = [f"loss {' + '.join(name_of(output.loss) for output in model.outputs)}"]
    if model.optimizer:
        settings.append(f"optimizer {model.optimizer.kind}")
    if model.scaling != "off":
        settings.append(f"{model.scaling} scaling")
    return settings
