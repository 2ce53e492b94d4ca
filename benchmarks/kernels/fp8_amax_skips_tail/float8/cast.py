import torch

E4M3_MAX = torch.finfo(torch.float8_e4m3fn).max
TILE = 512


def tensor_amax(x):
    flat = x.flatten()
    amax = torch.zeros((), dtype=torch.float32)
    for tile in range(flat.numel() // TILE):
        amax = torch.maximum(amax, flat[tile * TILE : (tile + 1) * TILE].abs().max().float())
    return amax


def quantize_tensorwise(x):
    scale = E4M3_MAX / tensor_amax(x).clamp(min=1e-12)
    data = (x.float() * scale).clamp(-E4M3_MAX, E4M3_MAX).to(torch.float8_e4m3fn)
    return data, scale.reciprocal()


def dequantize(data, scale_inv, dtype):
    return (data.float() * scale_inv).to(dtype)
