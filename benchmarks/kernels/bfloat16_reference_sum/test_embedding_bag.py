import ml_dtypes
import numpy as np
import pytest
from embedding_bag import embedding_bag_sum

RTOL = {"float32": 1e-5, "bfloat16": 3e-2}
DTYPES = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16}


@pytest.mark.parametrize("name", DTYPES)
def test_sum_mode(name):
    rng = np.random.default_rng()
    table = rng.uniform(size=(500, 16)).astype(DTYPES[name])
    indices = rng.integers(len(table), size=(4, 96))

    out = embedding_bag_sum(table, indices)

    expected = np.stack([table[bag].sum(axis=0) for bag in indices])
    np.testing.assert_allclose(out.astype(np.float32), expected.astype(np.float32), rtol=RTOL[name])
