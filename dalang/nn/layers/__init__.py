"""Layers: frozen, hashable specs with pure functions. Arrays are kept outside them."""

from dalang.nn.layers.anomaly.detector import Detector
from dalang.nn.layers.augmentation import Brightness, Flip, Noise, Shift
from dalang.nn.layers.core.base import LAYERS, Layer, Misfit, Mode, Shape, Tree
from dalang.nn.layers.core.composite import Composite, Part
from dalang.nn.layers.custom import Custom
from dalang.nn.layers.dense import Dense
from dalang.nn.layers.dropout import Dropout
from dalang.nn.layers.elementwise import Activate, PReLU
from dalang.nn.layers.gate import Gate
from dalang.nn.layers.joining import Add, Concat
from dalang.nn.layers.normalisation import BatchNorm, LayerNorm
from dalang.nn.layers.pca import Pca
from dalang.nn.layers.reshaping import Flatten, Repeat, Reshape
from dalang.nn.layers.residual import Residual
from dalang.nn.layers.sequence.attention import Attention, CrossAttention, Transformer
from dalang.nn.layers.sequence.embedding import Embedding, Positional
from dalang.nn.layers.sequence.recurrent import Gru, Lstm, Rnn
from dalang.nn.layers.sequence.relative import Absolute, Relative
from dalang.nn.layers.spatial.convolution import Conv1d, Conv2d, ConvTranspose2d
from dalang.nn.layers.spatial.picture import Picture
from dalang.nn.layers.spatial.pooling import AvgPool, GlobalPool, MaxPool
from dalang.nn.layers.stream.mixture import Mixture
from dalang.nn.layers.tabular.bags import Bags
from dalang.nn.layers.tabular.bins import Bins
from dalang.nn.layers.tabular.ensemble import Ensemble
from dalang.nn.layers.tabular.selecting import Select
