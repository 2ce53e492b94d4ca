import torch
import triton
import triton.language as tl


@triton.jit
def _layer_norm_fwd(X, Y, W, B, n_cols, eps, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    mask = cols < n_cols
    offsets = tl.program_id(0) * n_cols + cols
    x = tl.load(X + offsets, mask=mask, other=0.0).to(tl.float32)
    centred = x - tl.sum(x, axis=0) / n_cols
    rstd = 1 / tl.sqrt(tl.sum(centred * centred, axis=0) / n_cols + eps)
    w = tl.load(W + cols, mask=mask).to(tl.float32)
    b = tl.load(B + cols, mask=mask).to(tl.float32)
    tl.store(Y + offsets, (centred * rstd * w + b).to(Y.dtype.element_ty), mask=mask)


def layer_norm(x, weight, bias, eps=1e-5):
    rows, n_cols = x.shape
    y = torch.empty_like(x)
    _layer_norm_fwd[(rows,)](x, y, weight, bias, n_cols, eps, BLOCK=triton.next_power_of_2(n_cols))
    return y
