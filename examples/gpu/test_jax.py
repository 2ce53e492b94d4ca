import numpy as np
import pytest
from kernel_testing import PAD_RTOL, PAD_STEP, boxes_at, stepping, warp
from numpy.testing import assert_allclose, assert_array_equal
from tinyops.boxes import nms
from tinyops.testing import numeric_gradient

jax = pytest.importorskip("jax")

import jax_ops as ops  # noqa: E402


def test_spatial_transformer():
    first, second = jax.random.split(jax.random.key(0))
    image = jax.random.uniform(first, (64, 64), minval=1, maxval=10)
    theta = jax.random.uniform(second, (2, 3), minval=-0.3, maxval=0.3)

    warped = ops.spatial_transformer(image, theta, 6)

    assert_allclose(warped, warp(np.asarray(image), np.asarray(theta), 6), rtol=1e-5)


def test_arange():
    start, step = np.random.uniform(0.1, 5, 2).tolist()

    assert_allclose(ops.arange(start, step, 500), stepping(start, step, 500), rtol=7e-6)


def test_nms():
    boxes = boxes_at(0.4)

    kept = np.flatnonzero(~ops.nms_suppressed(boxes, 0.4))

    assert_array_equal(kept, nms(boxes, np.linspace(1, 0, len(boxes)), 0.4))


def test_sum_pool():
    image = np.random.uniform(0, 3, (6, 6)).astype(np.float32)
    expected = image.reshape(2, 3, 2, 3).sum(axis=(1, 3))

    assert_allclose(ops.sum_pool(image, 3), expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_pad(dtype):
    image = np.random.uniform(-2, 2, (3, 3)).astype(dtype)
    weights = np.random.uniform(0.5, 1, (5, 5)).astype(dtype)

    expected = numeric_gradient(lambda x: float(ops.weighted_pad(x, weights)), image, PAD_STEP[dtype])

    assert_allclose(ops.pad_gradient(image, weights), expected, rtol=PAD_RTOL[dtype])


def test_histogram():
    # As if stored in half precision, where a value can round up to 1.
    values = np.random.uniform(0, 1, 40).astype(np.float16).astype(np.float32)

    assert ops.histogram(values, 8).sum() == len(values)
