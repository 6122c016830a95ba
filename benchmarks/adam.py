"""The peer for `images.py`: a tensor train in JAX, trained by Adam until it fits one labelling."""

import itertools
import math
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

RATES = (1e-4, 2e-4, 3e-4)
BATCHES = (100, 32)
_BOND = 10
_SECONDS_PER_IMAGE = 0.06  # after which a setting is given up


def _values(cores: jax.Array, images: jax.Array) -> jax.Array:
    def site(state: jax.Array, pair: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        core, vectors = pair
        return (vectors[:, :, None] * state[:, None, :]).reshape(len(state), -1) @ core, None

    start = jnp.full((len(images), _BOND), _BOND**-0.5)
    return jax.lax.scan(site, start, (cores, images.swapaxes(0, 1)))[0] @ (-1.0) ** jnp.arange(_BOND)


@partial(jax.jit, donate_argnums=0)
def _epoch(state: tuple, images: jax.Array, signs: jax.Array, rate: float) -> tuple:
    """One pass over batches of images, which also counts the mistakes that it meets."""

    def loss(cores: jax.Array, batch: jax.Array, own: jax.Array) -> tuple[jax.Array, jax.Array]:
        margins = own * _values(cores, batch)
        return jax.nn.softplus(-margins).mean(), (margins <= 0).sum()

    def step(state: tuple, pair: tuple) -> tuple:
        cores, mean, square, count = state
        slope, wrong = jax.grad(loss, has_aux=True)(cores, *pair)
        mean, square, count = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2, count + 1
        change = mean / (1 - 0.9**count) / (jnp.sqrt(square / (1 - 0.999**count)) + 1e-8)
        return (cores - rate * change, mean, square, count), wrong

    return jax.lax.scan(step, state, (images, signs))


def seconds_to_fit(images: np.ndarray, signs: np.ndarray, rate: float, batch: int, longest: float) -> float:
    """Wall time until every sign is right, compilation left out; ∞ if that takes longer than `longest`."""
    rng, values = np.random.default_rng(0), jax.jit(_values)
    # Each vector sums to 1 and each slice is near the identity, or 784 factors would overflow.
    images = (images / images.sum(axis=-1, keepdims=True)).astype(np.float32)
    noise = 0.003 * rng.standard_normal((images.shape[1], 2 * _BOND, _BOND))
    cores = jnp.array(np.tile(np.eye(_BOND), (2, 1)) + noise, jnp.float32)
    state, began = (cores, 0 * cores, 0 * cores, jnp.zeros(())), math.inf
    values(cores, images)
    while time.perf_counter() - began < longest:
        order = np.resize(rng.permutation(len(signs)), (-(-len(signs) // batch), batch))
        state, wrong = _epoch(state, images[order], signs[order], rate)
        if wrong.sum() < 20 and (signs * values(state[0], images) > 0).all():
            return time.perf_counter() - began
        began = min(began, time.perf_counter())
    return math.inf


def best_setting(images: np.ndarray, signs: np.ndarray) -> tuple[float, float, int]:
    """The least seconds over the grid, with its rate and batch size."""
    best = (_SECONDS_PER_IMAGE * len(signs), math.nan, 0)
    for batch, rate in itertools.product(BATCHES, RATES):
        best = min(best, (seconds_to_fit(images, signs, rate, batch, best[0]), rate, batch))
    return best
