"""Layers that act only in training. What they draw is tested in test_augmentation.py."""

from dalang.nn.layers import Brightness, Flip, Noise, Shift

CASES = {
    layer.kind: {"layer": layer, "inputs": [(2, 3, 2)], "reference": lambda p, x: x}
    for layer in (Flip("both"), Shift(1), Brightness(0.5, 0.2), Noise(0.3))
}
