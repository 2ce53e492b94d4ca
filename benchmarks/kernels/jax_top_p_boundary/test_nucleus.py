import jax
import jax.numpy as jnp
import numpy as np
import pytest
from nucleus import top_p_renorm


def reference_renorm(logits, top_p):
    probs = np.asarray(jax.nn.softmax(logits), np.float32)
    expected = np.zeros_like(probs)
    for row, order in enumerate(np.argsort(-np.asarray(logits, np.float32), kind="stable")):
        nucleus = order[: np.searchsorted(np.cumsum(probs[row, order]), top_p) + 1]
        expected[row, nucleus] = probs[row, nucleus] / probs[row, nucleus].sum()
    return expected


@pytest.mark.parametrize("batch, vocab, top_p", [(4, 111, 0.9)])
def test_top_p_renorm(batch, vocab, top_p):
    logits = jax.random.normal(jax.random.PRNGKey(42), (batch, vocab)).astype(jnp.float16)

    renormed = top_p_renorm(logits, top_p)

    expected = reference_renorm(logits, top_p)
    np.testing.assert_allclose(np.asarray(renormed, np.float32), expected, rtol=1e-2, atol=1e-4)
