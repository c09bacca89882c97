"""Layers: frozen, hashable specs with pure functions. Arrays are kept outside them."""

from dalang.nn.layers.base import LAYERS, Layer, Misfit, Mode, Shape, Tree
from dalang.nn.layers.dense import Dense
from dalang.nn.layers.dropout import Dropout
from dalang.nn.layers.pooling import AvgPool, GlobalPool, MaxPool

__all__ = [
    "LAYERS",
    "AvgPool",
    "Dense",
    "Dropout",
    "GlobalPool",
    "Layer",
    "MaxPool",
    "Misfit",
    "Mode",
    "Shape",
    "Tree",
]
