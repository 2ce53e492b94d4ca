import torch


def fused_add_rms_norm(x, residual, weight, eps):
    summed = x.float() + residual.float()
    rstd = torch.rsqrt(summed.square().mean(dim=-1, keepdim=True) + eps)
    return (summed * rstd * weight.float()).to(x.dtype)
