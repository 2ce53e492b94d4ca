import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pooling import mean_pool

RTOL = {"float32": 1e-5, "bfloat16": 4e-2}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_mean_pool(dtype):
    lengths = [40, 200, 144]
    sequence_ids = np.repeat(np.arange(len(lengths)), lengths)
    hidden = (1 + jax.random.normal(jax.random.key(42), (sum(lengths), 32))).astype(dtype)

    pooled = mean_pool(hidden, jnp.asarray(sequence_ids), len(lengths))

    sequences = np.split(np.asarray(hidden, np.float32), np.cumsum(lengths)[:-1])
    expected = np.stack([sequence.mean(axis=0) for sequence in sequences])
    np.testing.assert_allclose(np.asarray(pooled, np.float32), expected, rtol=RTOL[dtype])
