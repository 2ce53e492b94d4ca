import torch
from ops.decode_attention import decode_attention

HEADS, SEQ_LEN, HEAD_DIM = 2, 253, 32


def ref_attention(q, k, v):
    scores = torch.einsum("hd,hnd->hn", q.float(), k.float()) * HEAD_DIM**-0.5
    return torch.einsum("hn,hnd->hd", scores.softmax(dim=-1), v.float()).to(q.dtype)


def test_decode_attention():
    q = torch.randn(HEADS, HEAD_DIM, dtype=torch.float16)
    k = torch.randn(HEADS, SEQ_LEN, HEAD_DIM, dtype=torch.float16)
    v = torch.randn_like(k)

    torch.testing.assert_close(decode_attention(q, k, v), ref_attention(q, k, v), atol=2e-3, rtol=1e-3)
