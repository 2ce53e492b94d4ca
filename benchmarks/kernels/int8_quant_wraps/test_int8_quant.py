import pytest
import torch
from int8_quant import dequantize, per_token_quant_int8


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["float32", "bfloat16"])
@torch.inference_mode()
def test_round_trip(dtype):
    x = torch.randn(1, 256, dtype=dtype)

    quantized, scale = per_token_quant_int8(x)

    assert quantized.dtype == torch.int8
    torch.testing.assert_close(dequantize(quantized, scale), x.float(), atol=5e-2, rtol=2e-2)
