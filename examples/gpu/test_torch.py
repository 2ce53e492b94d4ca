import numpy as np
import pytest
from kernel_testing import PAD_RTOL, PAD_STEP, boxes_at, stepping, warp
from tinyops.boxes import nms
from tinyops.testing import numeric_gradient

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

import torch_ops as ops  # noqa: E402


def test_spatial_transformer():
    torch.manual_seed(0)
    image = 1 + 9 * torch.rand(64, 64, device=DEVICE)
    theta = 0.6 * torch.rand(2, 3, device=DEVICE) - 0.3

    warped = ops.spatial_transformer(image, theta, 6)

    expected = warp(image.cpu().numpy(), theta.cpu().numpy(), 6)
    np.testing.assert_allclose(warped.cpu().numpy(), expected, rtol=1e-5)


def test_arange():
    start, step = np.random.uniform(0.1, 5, 2).tolist()
    count = np.random.randint(1, 600)

    values = ops.arange(start, step, count, DEVICE)

    torch.testing.assert_close(values.cpu(), torch.tensor(stepping(start, step, count)), rtol=6e-6, atol=0)


def test_nms():
    boxes = boxes_at(0.4)

    kept = ops.nms(torch.tensor(boxes, device=DEVICE), 0.4)

    assert torch.allclose(kept, torch.tensor(nms(boxes, np.linspace(1, 0, len(boxes)), 0.4)))


def test_sum_pool():
    image = 3 * torch.rand(6, 6, device=DEVICE)
    expected = image.reshape(2, 3, 2, 3).sum(dim=(1, 3))

    torch.testing.assert_close(ops.sum_pool(image, 3), expected, rtol=0, atol=2e-6)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_pad(dtype):
    image = np.random.uniform(-2, 2, (3, 3)).astype(dtype)
    weights = torch.tensor(np.random.uniform(0.5, 1, (5, 5)).astype(dtype), device=DEVICE)
    leaf = torch.tensor(image, device=DEVICE, requires_grad=True)

    def loss(values):
        return (ops.pad(torch.tensor(values, device=DEVICE)) * weights).sum().item()

    ops.pad(leaf).backward(weights)

    expected = numeric_gradient(loss, image, PAD_STEP[dtype])
    np.testing.assert_allclose(leaf.grad.cpu().numpy(), expected, rtol=PAD_RTOL[dtype])


def test_histogram():
    # As if stored in half precision, where a value can round up to 1.
    values = torch.rand(40, device=DEVICE).half().float()

    assert ops.histogram(values, 8).sum() == 40
