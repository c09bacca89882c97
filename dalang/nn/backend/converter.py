"""Turning a JAX function into an ONNX graph with jax2onnx, and leaving JAX as it was.

While it traces, jax2onnx swaps `jax.numpy`'s functions for its own in the whole process. Whatever
another thread traces then fails to compile, and stays in JAX's caches. So the swap is turned off,
and only the converters of JAX's own primitives are loaded: they need no swap, and they load in a
tenth of the time. No public option does that, so any release but the one it was tried with is
refused.
"""

import contextlib
import functools
import importlib
import importlib.metadata
import logging
import os
import pkgutil
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax

from dalang.base.errors import DalangError
from dalang.base.extras import import_extra

if TYPE_CHECKING:
    from onnx import ModelProto

OPSET = 21
RELEASE = "0.20.0"
"""Of jax2onnx. It must be the one that pyproject.toml pins."""

_ONE_AT_A_TIME = threading.Lock()


def require_libraries() -> None:
    """Raise unless all that an export needs is installed."""
    # Unless told otherwise before it loads, ONNX Runtime reports on its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    for module in ("onnx", "onnx_ir", "onnxruntime", "jax2onnx"):
        import_extra(module, "onnx", "export_onnx")
    if (found := importlib.metadata.version("jax2onnx")) != RELEASE:
        command = shlex.join([sys.executable, "-m", "pip", "install", f"jax2onnx=={RELEASE}"])
        raise DalangError(
            f"export_onnx needs jax2onnx {RELEASE}, but {found} is installed",
            f"install it: {command}",
        )


def convert(
    function: Callable[..., Any], inputs: Mapping[str, Sequence[int | str]], outputs: Sequence[str]
) -> "ModelProto":
    """A graph of 64-bit inputs with these names and shapes. A size that is a name may vary."""
    import jax2onnx
    import onnx_ir
    from onnx_ir.passes import common as passes

    blank: Any = jax.ShapeDtypeStruct
    with _ONE_AT_A_TIME, _without_swap(), jax.enable_x64():
        _load_converters()
        converted = jax2onnx.to_onnx(
            function,
            [blank(shape, "float64") for shape in inputs.values()],
            model_name="dalang",
            opset=OPSET,
            input_names=list(inputs),
            output_names=outputs,
        )
    # It leaves constants that nothing uses, and ONNX Runtime would warn of each.
    graph = onnx_ir.serde.deserialize_model(converted)
    passes.LiftSubgraphInitializersToMainGraphPass()(graph)
    passes.RemoveUnusedNodesPass()(graph)
    # Its notes of inner shapes can confuse two loops' lengths. A runtime infers the right ones.
    for node in graph.graph:
        for value in node.outputs:
            if not value.is_graph_output():
                value.shape = value.type = None
    return onnx_ir.serde.serialize_model(graph)


@contextlib.contextmanager
def _without_swap() -> Iterator[None]:
    api: Any = importlib.import_module("jax2onnx.converter.conversion_api")
    swap, api._activate_plugin_worlds = api._activate_plugin_worlds, contextlib.nullcontext
    try:
        yield
    finally:
        api._activate_plugin_worlds = swap


@functools.cache
def _load_converters() -> None:
    # A host that collects logs still gets its warnings, but they are not printed for want of one.
    logging.getLogger("jax2onnx").addHandler(logging.NullHandler())
    for family in ("core", "lax"):
        package = importlib.import_module(f"jax2onnx.plugins.jax.{family}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    for primitive in ("stack", "tile", "unstack"):  # it keeps these with `jax.numpy`'s functions
        importlib.import_module(f"jax2onnx.plugins.jax.numpy.{primitive}")
