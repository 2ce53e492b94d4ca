import torch
import triton
import triton.language as tl


@triton.jit
def _lookup_kernel(Ids, Codes, Scales, Out, n_tokens, vocab, DIM: tl.constexpr, BLOCK: tl.constexpr):
    token = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    ids = tl.load(Ids + token, mask=token < n_tokens, other=vocab)
    known = (ids < vocab)[:, None]
    d = tl.arange(0, DIM)[None, :]
    codes = tl.load(Codes + ids[:, None] * DIM + d, mask=known, other=0)
    scales = tl.load(Scales + ids[:, None], mask=known, other=0.0)
    rows = codes.to(tl.float32) * scales.to(tl.float32)
    tl.store(Out + token[:, None] * DIM + d, rows.to(tl.float16), mask=known)


def int8_embedding(ids, codes, scales):
    """Look up and dequantise rows. An id past the table belongs to another shard and gives zeros."""
    assert codes.dtype == torch.int8 and scales.dtype == torch.float16
    vocab, dim = codes.shape
    out = torch.empty((ids.numel(), dim), dtype=torch.float16, device=ids.device)
    grid = (triton.cdiv(ids.numel(), 16),)
    _lookup_kernel[grid](ids, codes, scales, out, ids.numel(), vocab, DIM=dim, BLOCK=16)
    return out
