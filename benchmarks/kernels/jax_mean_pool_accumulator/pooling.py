from functools import partial

import jax
import jax.numpy as jnp


@partial(jax.jit, static_argnames="num_sequences")
def mean_pool(hidden, sequence_ids, num_sequences):
    """Average the hidden states of each sequence in a packed batch."""
    totals = jax.ops.segment_sum(hidden, sequence_ids, num_sequences)
    lengths = jnp.bincount(sequence_ids, length=num_sequences)
    return (totals.astype(jnp.float32) / lengths[:, None]).astype(hidden.dtype)
