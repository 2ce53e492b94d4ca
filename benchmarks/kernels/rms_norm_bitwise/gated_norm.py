import torch
import torch.nn.functional as F


def gated_rms_norm(x, gate, weight, eps=1e-5):
    x32 = x.float()
    rstd = torch.rsqrt(x32.square().mean(dim=-1, keepdim=True) + eps)
    silu = F.silu(gate.float())
    return (x32 * (rstd * weight.float()) * silu).to(x.dtype)
