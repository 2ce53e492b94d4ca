import torch


def quantize_rows(x):
    scale = x.float().abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
    return (x.float() / scale).round().to(torch.int8), scale


def int8_mm(a, b):
    a_codes, a_scale = quantize_rows(a)
    b_codes, b_scale = quantize_rows(b.T)
    return ((a_codes.int() @ b_codes.int().T) * a_scale * b_scale.T).to(a.dtype)


class Int8Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight)
        return int8_mm(x, weight.T)

    @staticmethod
    def backward(ctx, grad_output):
        x, weight = ctx.saved_tensors
        return int8_mm(grad_output, weight), int8_mm(grad_output.T, x)
