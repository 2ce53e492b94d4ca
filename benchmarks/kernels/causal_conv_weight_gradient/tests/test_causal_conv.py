import pytest
import torch
import torch.nn.functional as F
from causal_conv import causal_conv1d

WEIGHT_GRAD_TOLERANCE = {torch.float16: (2e-3, 3e-2), torch.bfloat16: (1.6e-2, 5e-2)}


def causal_conv1d_ref(x, weight):
    dim, width = weight.shape
    out = F.conv1d(F.pad(x.float(), (width - 1, 0)), weight.float().unsqueeze(1), groups=dim)
    return F.silu(out.to(x.dtype))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=["float16", "bfloat16"])
@pytest.mark.parametrize("seqlen", [256])
def test_weight_gradient(seqlen, dtype):
    x = torch.randn(2, 16, seqlen, dtype=dtype)
    weight = torch.randn(16, 4, dtype=dtype, requires_grad=True)
    weight_ref = weight.detach().clone().requires_grad_()
    dout = torch.randn_like(x)

    causal_conv1d(x, weight).backward(dout)
    causal_conv1d_ref(x, weight_ref).backward(dout)

    rtol, atol = WEIGHT_GRAD_TOLERANCE[dtype]
    torch.testing.assert_close(weight.grad, weight_ref.grad, rtol=rtol, atol=atol)
