import pytest
import torch
import torch.nn.functional as F
from gated_norm import gated_rms_norm


def forward_native(x, gate, weight):
    hidden = x.float()
    hidden = hidden * torch.rsqrt(hidden.square().mean(dim=-1, keepdim=True) + 1e-5)
    return (hidden * weight.float() * F.silu(gate.float())).to(x.dtype)


@pytest.mark.parametrize("dtype", [torch.bfloat16], ids=["bfloat16"])
def test_matches_native(dtype):
    x = torch.randn(16, 1024, dtype=dtype)
    gate = torch.randn_like(x)
    weight = torch.randn(1024, dtype=dtype)

    assert torch.equal(gated_rms_norm(x, gate, weight), forward_native(x, gate, weight))
