import jax
import jax.numpy as jnp
import numpy as np
from block_fp8 import block_fp8_matmul, quantize_weight


def cosine_similarity(a, b):
    a, b = (np.asarray(value, np.float32).ravel() for value in (a, b))
    return a @ b / (np.linalg.norm(a) * np.linalg.norm(b))


def test_block_fp8_matmul():
    x_key, weight_key = jax.random.split(jax.random.key(0))
    x = jax.random.normal(x_key, (16, 64)).astype(jnp.bfloat16)
    weight = jax.random.normal(weight_key, (64, 64)).astype(jnp.bfloat16)

    out = block_fp8_matmul(x, *quantize_weight(weight))

    expected = jnp.matmul(x, weight.T, preferred_element_type=jnp.float32)
    assert cosine_similarity(out, expected) > 0.99
