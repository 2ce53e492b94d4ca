import jax
import jax.numpy as jnp


@jax.jit
def top_p_renorm(logits, top_p):
    """Keep the fewest tokens whose probabilities reach top_p, and scale them to add up to one."""
    probs = jax.nn.softmax(logits.astype(jnp.float32))
    order = jnp.argsort(-logits, stable=True)
    ranked = jnp.take_along_axis(probs, order, axis=-1)
    keep = jnp.cumsum(ranked, axis=-1) - ranked < top_p
    kept = jnp.where(jnp.take_along_axis(keep, jnp.argsort(order), axis=-1), probs, 0)
    return (kept / kept.sum(axis=-1, keepdims=True)).astype(logits.dtype)
