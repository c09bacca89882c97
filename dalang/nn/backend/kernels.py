"""Hints to XLA's compiler for the CPU. They change how fast a program runs, never its meaning."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax.experimental import xla_metadata
from jax.extend.core import subjaxprs

from dalang.base.cores import usable_cores
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.reducing import without_reductions

_LARGEST_ARRAY = 1 << 20  # elements; beyond this the threads repay their cost
_LARGEST_PRODUCT = 1 << 16  # multiplications
_FEW_ROWS, _LONGEST_TILED = 32, 128  # such a product is quick in one piece, whatever its size

# XLA cannot compile every operation in one piece, so a program with any other is left alone.
_PLAIN = frozenset(
    """abs add add_any and argmax broadcast_in_dim bitcast_convert_type ceil clamp concatenate
    cond convert_element_type copy cos custom_jvp_call custom_vjp_call div dot_general
    dynamic_slice dynamic_update_slice empty2 eq exp expm1 floor gather ge gt integer_pow iota
    is_finite jit le log log1p logistic lt max min mul ne neg not or pad platform_index pow
    random_bits random_fold_in random_wrap reduce_and reduce_max reduce_min reduce_or reduce_sum
    rem reshape rev rsqrt scan select_n shift_right_logical sign sin slice split sqrt square squeeze
    stack stop_gradient sub tanh transpose unstack while xla_metadata_value""".split()  # noqa: SIM905
)

WIDE_VECTORS = {"xla_cpu_prefer_vector_width": 512}
UNSPLIT_LOOPS = {**WIDE_VECTORS, "xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
# By default XLA starts each operation as early as it can, and so holds more arrays at once.
FRUGAL = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}
# Neither XLA's library calls nor its splitting among threads work inside a single piece.
_ONE_THREAD = {
    **UNSPLIT_LOOPS,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_multi_thread_eigen": False,  # or a product of matrices takes a number at a time
}

# By default XLA ends the process when a core is 40 s late, as it may seem after Ctrl-Z, and gives
# up on a process after half an hour. One that has died is noticed without these limits.
PATIENCE = {
    "xla_cpu_collective_call_warn_stuck_seconds": 1 << 30,
    "xla_cpu_collective_call_terminate_timeout_seconds": 1 << 30,
    "xla_cpu_collective_timeout_seconds": 1 << 20,
}

PORTABLE = ContextVar("portable", default=False)
"""Set while a program is traced for another runtime, which wants plain operations."""
IN_ONE_PIECE = ContextVar("in_one_piece", default=False)
"""Set while a small program is traced, which will call none of XLA's libraries."""

Result = TypeVar("Result")


def platform() -> str:
    """The kind of device that a program traced now will run on, such as "cpu" or "gpu"."""
    chosen = jax.default_device.value
    return str(getattr(chosen, "platform", chosen) or jax.default_backend())


def tuned_for_cpu() -> bool:
    return platform() == "cpu" and not PORTABLE.get()


def compiler_options(hints: dict[str, Any]) -> dict[str, Any]:
    """These hints, with the level of optimisation that suits the device."""
    runtime.start()
    if platform() != "cpu" or jax.config.values["jax_disable_most_optimizations"]:
        return hints
    # At level 3, a loop along a row of 32 numbers is unrolled, and then uses no vectors at all.
    return {**hints, "xla_backend_optimization_level": 2}


def splits_loops(values: int, devices: int) -> bool:
    """Whether threads should share each loop of a step, which has so many values on each device.

    They repay waking them, and moving its arrays between their caches, only if cores are idle.
    """
    return values > _LARGEST_ARRAY and devices < usable_cores()


def apart(function: Callable[..., Result], *arguments: Any, **marks: str) -> Result:
    """Call a function that XLA must not merge with the operations around it."""
    if not tuned_for_cpu():
        return function(*arguments)
    mark: Callable[..., Result] = xla_metadata.set_xla_metadata
    return mark(jax.jit(function)(*arguments), inlineable="false", **marks)


def stored(arrays: Result) -> Result:
    """Otherwise XLA works them out again in each loop that reads them."""
    return cast(Result, apart(lambda same: same, arrays))


def sum_of_squares(vectors: Sequence[Tensor]) -> jax.Array:
    terms = apart(jnp.concatenate, vectors)
    return terms @ terms


def row_products(matrix: jax.Array, vector: jax.Array) -> jax.Array:
    """`matrix @ vector` for long rows. Merged with what gives them, it takes a number at a time."""
    return apart(jnp.matmul, matrix, vector)


def small_program(
    function: Callable[..., Any], *examples: Any, home: Any = None
) -> Callable[..., Any]:
    """Compile `function(packed, *others)` for arguments like these examples.

    XLA runs each operation as a task, and spreads the tasks over threads. For one sample of a small
    network, waking those threads takes several times longer than the arithmetic, and makes the time
    erratic. A call that is marked as small is compiled in one piece, for the caller's own thread.
    The program runs where `packed` lies, which must be `home`: the CPU, or None for the default.
    """

    def in_one_piece(function: Callable[..., Any], *given: Any) -> Any:
        outside = IN_ONE_PIECE.set(True)
        try:
            return apart(without_reductions(function, apart), *given, xla_cpu_small_call="true")
        finally:
            IN_ONE_PIECE.reset(outside)

    def at_home(kernel: Callable[..., Any]) -> Callable[..., Any]:
        def run(*given: Any) -> Any:
            with jax.default_device(home or jax.default_device.value):
                return kernel(function, *given)

        return run

    if home or platform() == "cpu":
        with jax.default_device(home or jax.default_device.value):
            in_one, unsplit = map(compiler_options, (_ONE_THREAD, UNSPLIT_LOOPS))
        small = runtime.jit(at_home(in_one_piece), compiler_options=in_one)
        operations = list(_inner_operations(cast(Any, small).trace(*examples).jaxpr.jaxpr))
        largest = max((x.aval.size for each in operations for x in each.outvars), default=0)
        if largest <= _LARGEST_ARRAY and all(map(_is_plain, operations)):
            return small
        programs.evict(small)
        if largest <= _LARGEST_ARRAY:
            return runtime.jit(at_home(apart), compiler_options=unsplit)
    return runtime.jit(at_home(apart))


def _inner_operations(jaxpr: Any) -> Iterator[Any]:
    for inner in subjaxprs(jaxpr):
        yield from inner.eqns
        yield from _inner_operations(inner)


def _is_plain(operation: Any) -> bool:
    name = operation.primitive.name
    if name == "dot_general":  # a library does all but small products of matrices far better
        a, b = (x.aval for x in operation.invars)
        if any(x.size == max(x.shape, default=1) for x in (a, b)):
            return True
        (summed, _), (batched, _) = operation.params["dimension_numbers"]
        plain: bool = a.ndim == b.ndim == 2 and len(summed) == 1 and not batched
        sides = a.shape + b.shape
        is_tiled = min(sides) < _FEW_ROWS and max(sides) <= _LONGEST_TILED
        return plain and (is_tiled or a.size * b.size <= _LARGEST_PRODUCT * a.shape[summed[0]])
    return name in _PLAIN
