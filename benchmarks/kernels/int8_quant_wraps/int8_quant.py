import torch


def per_token_quant_int8(x):
    scale = x.abs().amax(dim=-1, keepdim=True).clamp(min=1e-5) / 127
    quantized = (x / scale).round().to(torch.int32).to(torch.int8)
    return quantized, scale


def dequantize(quantized, scale):
    return quantized.float() * scale.float()
