import pytest
import torch
from kernel_testing import assert_all_match, set_seed
from ops.add_rms_norm import fused_add_rms_norm


class AddRMSNorm(torch.nn.Module):
    def __init__(self, hidden_size, eps=1e-6):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(hidden_size))
        self.eps = eps

    def forward(self, x, residual):
        hidden = (x + residual).float()
        hidden = hidden * torch.rsqrt(hidden.pow(2).mean(-1, keepdim=True) + self.eps)
        return self.weight * hidden.to(x.dtype)


@pytest.mark.parametrize(
    "dtype, atol, rtol",
    [
        (torch.float32, 1e-5, 1e-5),
        (torch.bfloat16, 1e-3, 1e-2),
    ],
    ids=["float32", "bfloat16"],
)
def test_correctness(dtype, atol, rtol):
    set_seed()
    x = torch.randn(3, 7, 123, dtype=dtype)
    residual = torch.randn_like(x)
    reference = AddRMSNorm(123).to(dtype)

    out = fused_add_rms_norm(x, residual, reference.weight, reference.eps)

    assert_all_match(out, reference(x, residual), atol=atol, rtol=rtol)
