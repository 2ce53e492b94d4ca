import torch

FP8_DTYPE = torch.float8_e4m3fn
FP8_MAX = torch.finfo(FP8_DTYPE).max


def static_scaled_fp8_quant(x, scale):
    return (x.float() / scale).clamp(-FP8_MAX, FP8_MAX).to(FP8_DTYPE)


def silu_and_mul_quant(x, scale):
    gate, up = x.float().chunk(2, dim=-1)
    return static_scaled_fp8_quant(gate * torch.sigmoid(gate) * up, scale)
