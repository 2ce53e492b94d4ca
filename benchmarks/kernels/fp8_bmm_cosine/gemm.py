import torch


def to_float8(x, dtype):
    limit = torch.finfo(dtype).max
    scale = x.float().abs().max().clamp(min=1e-12) / limit
    return (x.float() / scale).clamp(-limit, limit).to(dtype), scale


def bmm_fp8(a, b, a_scale, b_scale, out_dtype):
    return (torch.bmm(a.float(), b.float()) * (a_scale * b_scale)).to(out_dtype)
