import jax
import jax.numpy as jnp
import numpy as np
from sampler import greedy_sample


def test_greedy_tokens():
    keys = jax.random.split(jax.random.PRNGKey(42))
    hidden = jax.random.normal(keys[0], (8, 32)).astype(jnp.bfloat16)
    embedding = jax.random.normal(keys[1], (256, 32)).astype(jnp.bfloat16)

    expected = jnp.argmax(hidden @ embedding.T, axis=-1)

    np.testing.assert_array_equal(greedy_sample(hidden, embedding), expected)
