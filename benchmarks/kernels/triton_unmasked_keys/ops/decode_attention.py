import torch
import triton
import triton.language as tl


@triton.jit
def _decode_kernel(Q, K, V, Out, seq_len, sm_scale, HEAD_DIM: tl.constexpr, BLOCK_N: tl.constexpr):
    head = tl.program_id(0)
    d = tl.arange(0, HEAD_DIM)
    n = tl.arange(0, BLOCK_N)
    offsets = (head * seq_len + n[:, None]) * HEAD_DIM + d[None, :]
    q = tl.load(Q + head * HEAD_DIM + d).to(tl.float32)
    k = tl.load(K + offsets, mask=n[:, None] < seq_len, other=0.0).to(tl.float32)
    v = tl.load(V + offsets, mask=n[:, None] < seq_len, other=0.0).to(tl.float32)
    scores = tl.sum(k * q[None, :], axis=1) * sm_scale
    p = tl.exp(scores - tl.max(scores, axis=0))
    out = tl.sum(p[:, None] * v, axis=0) / tl.sum(p, axis=0)
    tl.store(Out + head * HEAD_DIM + d, out.to(Out.dtype.element_ty))


def decode_attention(q, k, v):
    heads, seq_len, head_dim = k.shape
    out = torch.empty_like(q)
    block_n = triton.next_power_of_2(seq_len)
    _decode_kernel[(heads,)](q, k, v, out, seq_len, head_dim**-0.5, HEAD_DIM=head_dim, BLOCK_N=block_n)
    return out
