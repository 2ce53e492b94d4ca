import random

import torch
import torch.nn.functional as F
from cascade import cascade_attention

BATCH, HEADS, HEAD_DIM, SEQ_LEN = 4, 4, 64, 8


def test_cascade_matches_full_attention():
    q = torch.randn(BATCH, HEADS, HEAD_DIM).half()
    k = torch.randn(BATCH, SEQ_LEN, HEAD_DIM).half()
    v = torch.randn(BATCH, SEQ_LEN, HEAD_DIM).half()
    prefix_lens = [random.randrange(SEQ_LEN) for _ in range(BATCH)]

    out = cascade_attention(q, k, v, prefix_lens)

    ref = F.scaled_dot_product_attention(q.float(), k.float(), v.float())
    torch.testing.assert_close(out.float(), ref, atol=5e-3, rtol=5e-3)
