import ml_dtypes
import numpy as np
import pytest
from collectives import ring_reduce_scatter

CONFIGS = [
    pytest.param(4, np.float32, 1e-5, 1e-5, id="4-float32"),
    pytest.param(4, np.float16, 2e-3, 5e-3, id="4-float16"),
    pytest.param(4, ml_dtypes.bfloat16, 1.6e-2, 1.2e-2, id="4-bfloat16"),
]


@pytest.mark.parametrize("world_size, dtype, rtol, atol", CONFIGS)
def test_reduce_scatter(world_size, dtype, rtol, atol):
    rng = np.random.default_rng()
    gradients = [rng.standard_normal(2048).astype(dtype) for _ in range(world_size)]

    shards = ring_reduce_scatter(gradients)

    expected = np.sum(gradients, axis=0, dtype=np.float32)
    np.testing.assert_allclose(np.concatenate(shards).astype(np.float32), expected, rtol=rtol, atol=atol)
