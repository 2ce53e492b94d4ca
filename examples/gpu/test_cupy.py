import numpy as np
import pytest
from kernel_testing import PAD_RTOL, PAD_STEP, boxes_at, stepping, warp
from tinyops.boxes import nms
from tinyops.padding import pad_gradient
from tinyops.testing import numeric_gradient

cupy = pytest.importorskip("cupy")
try:
    cupy.cuda.runtime.getDeviceCount()
except cupy.cuda.runtime.CUDARuntimeError:
    pytest.skip("needs a CUDA GPU", allow_module_level=True)

import cupy_ops as ops  # noqa: E402
from cupy.testing import assert_allclose  # noqa: E402


def test_spatial_transformer():
    np.random.seed(0)
    image = np.random.uniform(1, 10, (64, 64)).astype(np.float32)
    theta = np.random.uniform(-0.3, 0.3, (2, 3)).astype(np.float32)

    warped = ops.spatial_transformer(cupy.asarray(image), cupy.asarray(theta), 6)

    assert_allclose(warped, warp(image, theta, 6), rtol=1e-5)


def test_arange():
    start, step = np.random.uniform(0.1, 5, 2).tolist()
    count = np.random.randint(1, 600)

    assert_allclose(ops.arange(start, step, count), stepping(start, step, count), rtol=6e-6)


def test_nms():
    boxes = boxes_at(0.4)

    kept = np.flatnonzero(~ops.nms_suppressed(cupy.asarray(boxes), 0.4).get())

    np.testing.assert_array_equal(kept, nms(boxes, np.linspace(1, 0, len(boxes)), 0.4))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_pad(dtype):
    image = np.random.uniform(-2, 2, (3, 3)).astype(dtype)
    weights = np.random.uniform(0.5, 1, (5, 5)).astype(dtype)

    def loss(values):
        return float((ops.pad(cupy.asarray(values)) * cupy.asarray(weights)).sum())

    expected = numeric_gradient(loss, image, PAD_STEP[dtype])

    assert_allclose(pad_gradient(weights, 1), expected, rtol=PAD_RTOL[dtype])


def test_sum_pool():
    image = np.random.uniform(0, 3, (6, 6)).astype(np.float32)
    expected = image.reshape(2, 3, 2, 3).sum(axis=(1, 3))

    assert_allclose(ops.sum_pool(cupy.asarray(image), 3), expected, rtol=0, atol=2e-6)


def test_atomic_sum():
    values = np.random.uniform(0, 1, 16384).astype(np.float32)

    assert_allclose(ops.atomic_sum(cupy.asarray(values)), [values.sum(dtype=np.float64)], rtol=4e-6)


def test_histogram():
    # As if stored in half precision, where a value can round up to 1.
    values = np.random.uniform(0, 1, 40).astype(np.float16).astype(np.float32)

    counts = ops.histogram(cupy.asarray(values), 8)

    # Nothing here waits for the kernel, so under plain pytest its fault would hit a later test.
    assert counts.shape == (8,)
