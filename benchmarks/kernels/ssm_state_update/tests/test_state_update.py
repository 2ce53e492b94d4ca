import pytest
import torch
import torch.nn.functional as F
from ssm.state_update import selective_state_update


def state_update_ref(state, x, dt, A, B, C, D, z):
    dt = F.softplus(dt)
    decay = torch.exp(dt[..., None] * A)
    state = (state * decay + dt[..., None] * B[:, None] * x[..., None]).to(x.dtype)
    y = torch.einsum("bdn,bn->bd", state, C) + (x * D).to(x.dtype)
    return y * F.silu(z), state


@pytest.mark.parametrize("itype", [torch.float32, torch.bfloat16], ids=["float32", "bfloat16"])
def test_selective_state_update(itype):
    rtol, atol = (3e-4, 1e-3) if itype == torch.float32 else (1e-2, 5e-2)
    torch.manual_seed(42)
    batch, dim, dstate = 2, 256, 16
    state = torch.randn(batch, dim, dstate, dtype=itype)
    x, dt, z = torch.randn(3, batch, dim, dtype=itype)
    B, C = torch.randn(2, batch, dstate, dtype=itype)
    A = -torch.rand(dim, dstate) - 1.0
    D = torch.randn(dim)
    out_ref, state_ref = state_update_ref(state, x, dt, A, B, C, D, z)

    out = torch.empty_like(x)
    selective_state_update(state, x, dt, A, B, C, D, z, out=out)

    assert torch.allclose(state.float(), state_ref.float(), rtol=rtol, atol=atol)
    assert torch.allclose(out.float(), out_ref.float(), rtol=rtol, atol=atol)
