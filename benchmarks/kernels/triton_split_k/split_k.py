import torch
import triton
import triton.language as tl


@triton.jit
def _split_k_kernel(A, B, Partials, K, M: tl.constexpr, N: tl.constexpr, BLOCK_K: tl.constexpr):
    split = tl.program_id(0)
    m = tl.arange(0, M)[:, None]
    n = tl.arange(0, N)[None, :]
    k = split * BLOCK_K + tl.arange(0, BLOCK_K)
    a = tl.load(A + m * K + k[None, :])
    b = tl.load(B + k[:, None] * N + n)
    acc = tl.dot(a, b, out_dtype=tl.float32)
    tl.store(Partials + (split * M + m) * N + n, acc.to(Partials.dtype.element_ty))


def matmul_split_k(a, b, split_k):
    (m, k), n = a.shape, b.shape[1]
    partials = torch.empty(split_k, m, n, dtype=a.dtype, device=a.device)
    _split_k_kernel[(split_k,)](a, b, partials, k, M=m, N=n, BLOCK_K=k // split_k)
    return partials.sum(dim=0, dtype=torch.float32).to(a.dtype)
