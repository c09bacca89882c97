"""Layers: frozen, hashable specs with pure functions. Arrays are kept outside them."""

from dalang.nn.layers.base import LAYERS, Layer, Misfit, Mode, Shape, Tree
from dalang.nn.layers.composite import Composite, Part
from dalang.nn.layers.dense import Dense
from dalang.nn.layers.dropout import Dropout
from dalang.nn.layers.elementwise import Activate, PReLU
from dalang.nn.layers.joining import Add, Concat
from dalang.nn.layers.normalisation import BatchNorm, LayerNorm
from dalang.nn.layers.pooling import AvgPool, GlobalPool, MaxPool
from dalang.nn.layers.reshaping import Flatten, Repeat, Reshape
from dalang.nn.layers.residual import Residual

__all__ = [
    "LAYERS",
    "Activate",
    "Add",
    "AvgPool",
    "BatchNorm",
    "Composite",
    "Concat",
    "Dense",
    "Dropout",
    "Flatten",
    "GlobalPool",
    "Layer",
    "LayerNorm",
    "MaxPool",
    "Misfit",
    "Mode",
    "PReLU",
    "Part",
    "Repeat",
    "Reshape",
    "Residual",
    "Shape",
    "Tree",
]
