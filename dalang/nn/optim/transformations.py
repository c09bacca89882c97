"""Optimizers that Optax lacks, or has in another form than PyTorch's, as Optax transformations.

Each works on one vector of all the weights.
"""

from typing import Any, NamedTuple, TypeAlias

import jax.numpy as jnp
import optax
from jax import Array

from dalang.base.errors import DalangError

Rule: TypeAlias = optax.GradientTransformation
Rate: TypeAlias = Array | float

NEWTON_MOST_WEIGHTS = 10_000


class _AdagradState(NamedTuple):
    sum_of_squares: Array


def adagrad(rate: Rate, eps: float = 1e-10) -> Rule:
    """Duchi, Hazan and Singer (2011). Optax's has `eps` under the root."""

    def update(gradient: Array, state: _AdagradState, weights: Array) -> tuple[Array, Any]:
        squares = state.sum_of_squares + gradient**2
        return -rate * gradient / (jnp.sqrt(squares) + eps), _AdagradState(squares)

    return Rule(lambda w: _AdagradState(jnp.zeros_like(w)), update)


class _NadamState(NamedTuple):
    count: Array  # type: ignore[assignment]  # model files hold this name
    momentum_product: Array
    mu: Array
    nu: Array


def nadam(
    rate: Rate,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    momentum_decay: float = 0.004,
) -> Rule:
    """Dozat (2016), with the rising momentum that Optax's leaves out."""

    def start(weights: Array) -> _NadamState:
        zeros = jnp.zeros_like(weights)
        return _NadamState(jnp.zeros((), "int32"), jnp.ones((), weights.dtype), zeros, zeros)

    def update(gradient: Array, state: _NadamState, weights: Array) -> tuple[Array, Any]:
        count = optax.safe_increment(state.count)
        time = count.astype(gradient.dtype)
        now, upcoming = (beta1 * (1 - 0.96 ** (t * momentum_decay) / 2) for t in (time, time + 1))
        product = state.momentum_product * now
        mu = beta1 * state.mu + (1 - beta1) * gradient
        nu = beta2 * state.nu + (1 - beta2) * gradient**2
        ahead = (1 - now) / (1 - product) * gradient + upcoming / (1 - product * upcoming) * mu
        size = jnp.sqrt(nu / (1 - beta2**time)) + eps
        return -rate * ahead / size, _NadamState(count, product, mu, nu)

    return Rule(start, update)


class _FtrlState(NamedTuple):
    sum_of_squares: Array
    pull: Array
    """The paper's z, where a weight is 0. Elsewhere z follows from the weight."""


def ftrl(rate: Rate, beta: float = 1.0, l1: float = 0.0, l2: float = 0.0) -> Rule:
    """FTRL-Proximal: algorithm 1 of McMahan et al. (2013), written as a change to the weights.

    The paper works each weight out from its sum z. Taking z from the weight instead gives the same
    steps, but starts from any weights, allows a changing rate, and loses no digits in 32 bits.
    """

    def update(gradient: Array, state: _FtrlState, weights: Array) -> tuple[Array, Any]:
        squares = state.sum_of_squares + gradient**2
        own_rate = rate / (beta + jnp.sqrt(squares) + rate * l2)
        pull = gradient + jnp.where(weights == 0, state.pull, -l1 * jnp.sign(weights))
        free = weights - own_rate * pull
        held = abs(free) <= own_rate * l1
        change = jnp.where(held, -weights, -own_rate * (pull + l1 * jnp.sign(free)))
        z = pull - jnp.where(held & (weights != 0), weights / own_rate, 0)
        return change, _FtrlState(squares, jnp.clip(z, -l1, l1))

    return Rule(lambda w: _FtrlState(*[jnp.zeros_like(w)] * 2), update)


class _NewtonState(NamedTuple):
    inverse_root: Array
    """S, where `S S'` is the inverse of `eps I` plus the sum of every gradient's outer product."""


def online_newton(rate: Rate, eps: float = 1.0) -> Rule:
    """Online Newton Step (Hazan, Agarwal and Kale 2007), with no bounds to project onto.

    Updating the inverse itself cancels most of its 32 bits when `eps` is small. Potter's update of
    a square root loses half as many digits, and keeps the inverse positive.
    """

    def start(weights: Array) -> _NewtonState:
        if (count := weights.size) > NEWTON_MOST_WEIGHTS:
            raise DalangError(
                f"online_newton takes at most {NEWTON_MOST_WEIGHTS} parameters, but there are "
                f"{count}, whose matrix would need {4 * count**2 / 1e9:.3g} GB",
                "use a smaller model, or adagrad() or adam()",
            )
        return _NewtonState(jnp.eye(count, dtype=weights.dtype) * eps**-0.5)

    def update(gradient: Array, state: _NewtonState, weights: Array) -> tuple[Array, Any]:
        root = state.inverse_root
        whitened = jnp.dot(gradient, root, precision="highest")
        share = 1 / (1 + (whitened**2).sum())
        direction = share * jnp.dot(root, whitened, precision="highest")
        root -= jnp.outer(direction / (1 + jnp.sqrt(share)), whitened)
        return -rate * direction, _NewtonState(root)

    return Rule(start, update)
