import torch
from indexer import cast_to_fp8, fp8_indexer_logits
from numeric import calc_diff


def ref_logits(q, k, weights):
    scores = torch.einsum("mhd,nd->mhn", q.float(), k.float())
    return torch.einsum("mhn,mh->mn", scores.relu(), weights)


def test_indexer_logits():
    queries, keys, heads, head_dim = 8, 64, 8, 64
    q = torch.randn(queries, heads, head_dim, dtype=torch.bfloat16)
    k = torch.randn(keys, head_dim, dtype=torch.bfloat16)
    weights = torch.randn(queries, heads)
    ends = torch.arange(queries) + keys - queries + 1
    q_fp8, k_fp8 = cast_to_fp8(q), cast_to_fp8(k)

    logits = fp8_indexer_logits(q_fp8, k_fp8, weights, ends)

    hidden = torch.arange(keys) >= ends[:, None]
    assert torch.equal(logits.isneginf(), hidden)
    expected = ref_logits(q, k, weights)
    diff = calc_diff(logits.masked_fill(hidden, 0), expected.masked_fill(hidden, 0))
    assert diff < 8e-4, f"{diff=:.5f}"
