"""A model as a table of its layers."""

from collections.abc import Iterator, Sequence

from dalang.base.wording import counted
from dalang.nn.backend.trees import leaves, map_leaves
from dalang.nn.functions.activations import name_of
from dalang.nn.layers import Layer, Shape, Tree
from dalang.nn.layers.core.base import Place, inside, show_shape
from dalang.nn.layers.core.composite import Composite
from dalang.nn.layers.core.places import replaced
from dalang.nn.layers.core.wiring import Node, infer_shapes
from dalang.nn.model.model import Model
from dalang.nn.model.model_layer import ModelLayer


def headline(model: Model) -> str:
    """One line, for a model inside a List or Record."""
    trained = f"trained for {counted(model.steps, 'step')}" if model.steps else "untrained"
    if model.inherited and not model.steps:
        has_head = any(map(leaves, model.params[model.inherited :]))
        trained = "with an untrained head" if has_head else "already trained"
    layers, size = counted(len(model.layers), "layer"), counted(model.layout.size, "parameter")
    if frozen := model.layout.size - model.unfrozen.layout.size:
        size += f" ({frozen} frozen)"
    return f"{model.kind} of {layers} and {size}, {trained}"


def summary(model: Model) -> str:
    network, inputs = model.network, [port.shape for port in model.inputs]
    network.shapes(inputs)  # words any misfit, as of a function that a loaded model was given
    rows = [("", "layer", "output", "parameters", "from")]
    names = network.input_names
    rows += [
        ("", name, show_shape(s), "", "") for name, s in zip(names, inputs, strict=True) if name
    ]
    rows += _rows(network.nodes, model.params, inputs, names, "", model.frozen)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        f"  {n:<{widths[0]}}  {title:<{widths[1]}}  {shape:>{widths[2]}}  {count:>{widths[3]}}"
        + (f"  {sources}" if names[0] else "")
        for n, title, shape, count, sources in rows
    ]
    if network.output_names[0]:
        labels = [*names, *(f"layer {index + 1}" for index in range(len(network.nodes)))]
        pairs = zip(network.output_names, network.outputs, strict=True)
        table.append(f"  outputs {', '.join(f'{name} = {labels[i]}' for name, i in pairs)}")
    return "\n".join([headline(model), *map(str.rstrip, table), f"  {', '.join(_settings(model))}"])


def _rows(
    nodes: Sequence[Node],
    params: Sequence[Tree],
    inputs: Sequence[Shape],
    names: Sequence[str],
    prefix: str,
    frozen: frozenset[Place],
) -> Iterator[tuple[str, str, str, str, str]]:
    """A row for each layer, followed by those of the layers inside it."""
    shapes = infer_shapes(nodes, inputs)
    labels = [*names, *(f"{prefix}{index + 1}" for index in range(len(nodes)))]
    for index, ((layer, sources), tree) in enumerate(zip(nodes, params, strict=True), len(inputs)):
        count = sum(leaf.size for leaf in leaves(tree))
        read = [labels[source] for source in sources]
        place = index - len(inputs)
        title = "  " * prefix.count(".") + _title(layer, tree, place, frozen)
        # Brackets mark a count that is already in the row of the layer around this one.
        shown = f"({count})" if prefix else str(count)
        yield labels[index], title, show_shape(shapes[index]), shown, ", ".join(read)
        if isinstance(layer, Composite):
            inner, given = layer.nodes(len(sources)), layer.handed_in(*(shapes[x] for x in sources))
            number, within = f"{labels[index]}.", inside(frozen, place)
            yield from _rows(inner, layer.spread(tree), given, read, number, within)


def _title(layer: Layer, params: Tree, place: int, frozen: frozenset[Place]) -> str:
    if isinstance(layer, ModelLayer):
        state = "trainable" if layer.trainable else "frozen"
        if within := inside(frozen, place):
            blank = map_leaves(lambda _: None, every := layer.spread(params))
            state = "partly " * bool(leaves(replaced(layer.inner, every, blank, within))) + "frozen"
        return f"{layer.model.model.kind}, {state}"
    function = getattr(layer, "activation", getattr(layer, "f", "none"))
    title = layer.kind if function == "none" else f"{layer.kind}, {name_of(function)}"
    return title + ", frozen" * ((place,) in frozen)


def _settings(model: Model) -> list[str]:
    terms = (f"{x.weight:g} * " * (x.weight != 1) + name_of(x.loss) for x in model.outputs)
    settings = [f"loss {' + '.join(terms)}"]
    if model.optimizer:
        settings.append(f"optimizer {model.optimizer.kind}")
    if model.scaling in ("running", "fixed"):
        settings.append(f"{model.scaling} scaling")
    return settings
