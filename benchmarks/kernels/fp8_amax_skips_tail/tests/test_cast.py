import pytest
import torch
from float8.cast import dequantize, quantize_tensorwise
from tolerances import get_tolerances


@pytest.mark.parametrize("shape", [(16, 64), (25, 76)], ids=["16x64", "25x76"])
def test_tensorwise_round_trip(shape):
    x = torch.randn(shape, dtype=torch.bfloat16)

    data, scale_inv = quantize_tensorwise(x)
    restored = dequantize(data, scale_inv, x.dtype)

    torch.testing.assert_close(restored, x, **get_tolerances(data.dtype))
