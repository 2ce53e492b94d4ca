"""Operators that XLA compiles."""

from functools import partial

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates


@partial(jax.jit, static_argnums=2)
def spatial_transformer(image: jax.Array, theta: jax.Array, size: int) -> jax.Array:
    xs, ys = jnp.meshgrid(jnp.linspace(-1, 1, size), jnp.linspace(-1, 1, size))
    across, down = ((row[0] * xs + row[1] * ys + row[2] + 1) * (len(image) - 1) / 2 for row in theta)
    return map_coordinates(image, [down, across], order=1)


@partial(jax.jit, static_argnums=2)
def arange(start: float, step: float, count: int) -> jax.Array:
    return start + step * jnp.arange(count)


@jax.jit
def nms_suppressed(boxes: jax.Array, threshold: float) -> jax.Array:
    """Boxes are x1, y1, x2, y2, best first."""
    sides = jnp.minimum(boxes[:, None, 2:], boxes[:, 2:]) - jnp.maximum(boxes[:, None, :2], boxes[:, :2])
    shared, areas = sides.clip(0).prod(-1), (boxes[:, 2:] - boxes[:, :2]).prod(-1)
    # Multiplying spares a division, and rounds differently.
    overlaps = jnp.triu(shared > threshold * (areas[:, None] + areas - shared), 1)
    return jax.lax.fori_loop(
        0, len(boxes), lambda best, gone: gone | (overlaps[best] & ~gone[best]), jnp.zeros(len(boxes), bool)
    )


@partial(jax.jit, static_argnums=1)
def avg_pool(image: jax.Array, window: int) -> jax.Array:
    return jax.lax.reduce_window(image, 0.0, jax.lax.add, (window,) * 2, (window,) * 2, "VALID") / window**2


def sum_pool(image: jax.Array, window: int) -> jax.Array:
    return avg_pool(image, window) * window**2


@jax.jit
def weighted_pad(image: jax.Array, weights: jax.Array) -> jax.Array:
    return (jnp.pad(image, 1, mode="edge") * weights).sum()


pad_gradient = jax.jit(jax.grad(weighted_pad))


@partial(jax.jit, static_argnums=1)
def histogram(values: jax.Array, bins: int) -> jax.Array:
    """Of values from 0 to 1. The example's real bug: a value of exactly 1 lands past the last bin."""
    return jnp.zeros(bins, int).at[(values * bins).astype(int)].add(1)
