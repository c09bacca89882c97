"""The networks, as a plain JAX library. Importing it loads JAX, but starts no device or thread."""

import importlib
import sys

if "jax" not in sys.modules:  # a host that loaded JAX first keeps its own settings
    importlib.import_module("dalang.nn.backend.runtime").tune()
