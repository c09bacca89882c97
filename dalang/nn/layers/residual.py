"""The residual connection (He et al. 2016)."""

from collections.abc import Sequence

from dalang.nn.layers.core.base import Layer, Misfit, Shape, common_shape, show_shape
from dalang.nn.layers.core.composite import Composite, Part
from dalang.nn.layers.core.masking import with_masks
from dalang.nn.layers.core.steps import require_masked_steps
from dalang.nn.layers.core.wiring import Node, infer_shapes
from dalang.nn.layers.joining import Add


class Residual(Composite):
    """`layers(x) + shortcut(x)`, where no shortcut means `x` itself."""

    kind = "residual"
    takes_nodes = (1, 2)
    mask_place = 1

    layers: tuple[Layer, ...]
    shortcut: tuple[Layer, ...] | None = None

    @property
    def in_width(self) -> int | None:
        return self.layers[0].in_width

    @property
    def keeps_steps(self) -> bool:
        return all(layer.keeps_steps for layer in self.shortcut or ())

    def nodes(self, input_count: int) -> list[Node]:
        nodes = super().nodes(input_count)
        return with_masks(nodes, 2, known={0: 1}) if input_count == 2 else nodes

    def parts(self, input_count: int) -> Sequence[Part]:
        return (
            Part("layers", self.layers, (0,)),
            Part("shortcut", self.shortcut or (), (0,)),
            Part("sum", Add(), ("layers", "shortcut")),
        )

    def out_shape(self, *shapes: Shape) -> Shape:
        *branches, join = self.nodes(1)
        found = infer_shapes(branches, shapes[:1])
        require_masked_steps(shapes)
        main, short = (found[source] for source in join.sources)
        shape = common_shape(main, short)
        if self.shortcut:
            if shape is None:
                raise Misfit(
                    "a shortcut that gives the same shape as its layers",
                    f"they give {show_shape(main)} and the shortcut {show_shape(short)}",
                    f"end the shortcut with a layer that gives {show_shape(main)}",
                    source=None,
                )
            return shape
        if shape is None:
            raise self._changed(short, main)
        if shape != short:  # the sum has fixed a size that was open, and the layers must take it
            try:
                infer_shapes(branches, [shape])
            except Misfit:
                raise self._changed((*short[:-1], self.in_width), main) from None
        return shape

    def _changed(self, before: Shape, after: Shape) -> Misfit:
        hint = f"give it a `shortcut` that turns {show_shape(before)} into {show_shape(after)}"
        if before and after and before[:-1] == after[:-1] and before[-1] and after[-1]:
            hint = f"write shortcut = dense_layer({before[-1]}, {after[-1]})"
        return Misfit(
            "layers that keep the shape of their input",
            f"they turn {show_shape(before)} into {show_shape(after)}",
            hint,
            source=None,
        )
