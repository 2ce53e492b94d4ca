import pytest
import torch
import torch.nn.functional as F
from activation import silu_and_mul_quant, static_scaled_fp8_quant

MAX_MISMATCH_RATIO = 0.033


def unfused(x, scale):
    gate, up = x.chunk(2, dim=-1)
    return static_scaled_fp8_quant(F.silu(gate) * up, scale)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=["float16", "bfloat16"])
def test_silu_mul_quant(dtype):
    x = torch.randn(8, 256, dtype=dtype)
    scale = torch.tensor(0.037)

    out, ref = silu_and_mul_quant(x, scale), unfused(x, scale)

    mismatch_ratio = (out.float() != ref.float()).float().mean().item()
    assert mismatch_ratio < MAX_MISMATCH_RATIO, f"{mismatch_ratio:.2%} of the elements differ"
