"""Making a function's products of weights alone once, ahead of its many calls.

Winograd's transforms of the kernels are such products. They are larger than the kernels, and would
take most of a prediction's working memory. Other work on weights is cheap where XLA puts it.
"""

from collections.abc import Sequence
from typing import Any

import jax
from jax import Array
from jax.extend.core import ClosedJaxpr, Literal, jaxpr_as_fun


def products(function: Any, weights: Any, inputs: Any) -> list[Array]:
    """Those of a jitted `function(weights, inputs)`. Of the inputs it needs only the shapes."""
    closed, given = function.trace(weights, inputs).jaxpr, jax.tree.leaves(weights)
    early, found = _of_weights_alone(closed.jaxpr, len(given))
    jaxpr = closed.jaxpr.replace(
        invars=closed.jaxpr.invars[: len(given)], outvars=found, eqns=early
    )
    return list(jaxpr_as_fun(ClosedJaxpr(jaxpr, closed.consts))(*given))


def reusing(made: Sequence[Array], function: Any, weights: Any, inputs: Any) -> list[Array]:
    """The arrays that the function gives, with its `products` taken as they were `made`."""
    closed = function.trace(weights, inputs).jaxpr
    _, found = _of_weights_alone(closed.jaxpr, len(jax.tree.leaves(weights)))
    late = [step for step in closed.jaxpr.eqns if set(found).isdisjoint(step.outvars)]
    jaxpr = closed.jaxpr.replace(invars=[*found, *closed.jaxpr.invars], eqns=late)
    given = jax.tree.leaves((made, weights, inputs))
    return list(jaxpr_as_fun(ClosedJaxpr(jaxpr, closed.consts))(*given))


def _of_weights_alone(jaxpr: Any, count: int) -> tuple[list[Any], list[Any]]:
    """The steps that need only the first `count` arguments, and the results that are products."""
    known, steps = {*jaxpr.constvars, *jaxpr.invars[:count]}, []
    for step in jaxpr.eqns:
        if not step.effects and all(isinstance(x, Literal) or x in known for x in step.invars):
            known.update(step.outvars)
            steps.append(step)
    return steps, [step.outvars[0] for step in steps if step.primitive.name == "dot_general"]
