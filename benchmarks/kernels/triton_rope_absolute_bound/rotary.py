import torch
import triton
import triton.language as tl


@triton.jit
def _rotary_kernel(Q, Cache, Positions, TOKENS: tl.constexpr, HALF: tl.constexpr):
    token = tl.arange(0, TOKENS)[:, None]
    d = tl.arange(0, HALF)[None, :]
    angles = Cache + tl.load(Positions + token) * 2 * HALF + d
    cos, sin = tl.load(angles), tl.load(angles + HALF)
    first = Q + token * 2 * HALF + d
    q1, q2 = tl.load(first).to(tl.float32), tl.load(first + HALF).to(tl.float32)
    tl.store(first, (q1 * cos - q2 * sin).to(tl.float16))
    tl.store(first + HALF, (q2 * cos + q1 * sin).to(tl.float16))


def apply_rotary_inplace(q, cos_sin_cache, positions):
    if q.dtype != torch.float16:
        raise TypeError(f"the rotary kernel takes float16, not {q.dtype}")
    tokens, head_dim = q.shape
    _rotary_kernel[(1,)](q, cos_sin_cache, positions, TOKENS=tokens, HALF=head_dim // 2)
