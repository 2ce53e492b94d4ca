import pytest
import torch
import torch.nn.functional as F
from moe.grouped_gemm import grouped_weight_grad

NUM_TOKENS, NUM_EXPERTS = 32, 8
TOLERANCES = {
    torch.float16: {"atol": 1e-3, "rtol": 2e-3},
    torch.bfloat16: {"atol": 1e-2, "rtol": 1.6e-2},
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=["float16", "bfloat16"])
def test_weight_gradient(dtype):
    torch.manual_seed(0)
    x = torch.randn(NUM_TOKENS, 32, dtype=dtype)
    grad_out = torch.randn(NUM_TOKENS, 16, dtype=dtype)
    experts = torch.randint(NUM_EXPERTS, (NUM_TOKENS,)).sort().values

    out = grouped_weight_grad(x, grad_out, torch.bincount(experts, minlength=NUM_EXPERTS))

    routing = F.one_hot(experts, NUM_EXPERTS).float()
    ref = torch.einsum("te,tk,tn->ekn", routing, x.float(), grad_out.float())
    torch.testing.assert_close(out.float(), ref, **TOLERANCES[dtype])
