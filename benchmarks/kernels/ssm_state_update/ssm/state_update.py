import torch
import torch.nn.functional as F


def selective_state_update(state, x, dt, A, B, C, D, z, out):
    """Advance the state by one token in place, and write the gated output to `out`."""
    step = F.softplus(dt.float()).unsqueeze(-1)
    new_state = state.float() * torch.exp(step * A) + step * x.float().unsqueeze(-1) * B.float().unsqueeze(1)
    state.copy_(new_state)
    y = (new_state * C.float().unsqueeze(1)).sum(dim=-1) + x.float() * D
    out.copy_(y * F.silu(z.float()))
