"""Layers: frozen, hashable specs with pure functions. Arrays are kept outside them."""

from dalang.nn.layers.base import LAYERS, Layer, Misfit, Mode, Shape, Tree
from dalang.nn.layers.dense import Dense
from dalang.nn.layers.dropout import Dropout

__all__ = ["LAYERS", "Dense", "Dropout", "Layer", "Misfit", "Mode", "Shape", "Tree"]
