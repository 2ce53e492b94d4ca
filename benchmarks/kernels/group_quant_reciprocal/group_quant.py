import torch


def per_token_group_quant_int8(x, codes, scales, group_size):
    assert x.dtype in (torch.float16, torch.bfloat16)
    groups = x.float().view(-1, group_size)
    scale = groups.abs().amax(dim=1, keepdim=True).clamp(min=1e-10) / 127
    scaled = groups * (1 / scale)
    codes.copy_(scaled.round().clamp(-128, 127).view_as(codes))
    scales.copy_(scale.view_as(scales))
