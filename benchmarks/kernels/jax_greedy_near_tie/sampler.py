import jax
import jax.numpy as jnp

VOCAB_TILE = 64


@jax.jit
def greedy_sample(hidden, embedding):
    """The best token of each tile of the vocabulary, and then the best of those."""
    tiles = embedding.reshape(-1, VOCAB_TILE, embedding.shape[-1])
    logits = jnp.einsum("bd,tvd->btv", hidden, tiles, preferred_element_type=jnp.float32)
    best_tile = logits.max(axis=-1).argmax(axis=-1, keepdims=True)
    within = jnp.take_along_axis(logits.argmax(axis=-1), best_tile, axis=-1)
    return (VOCAB_TILE * best_tile + within)[:, 0]
