import pytest
import torch
import torch.nn.functional as F
from router import route


def native_route(hidden, gate, top_k):
    scores = F.linear(hidden, gate).float().softmax(dim=-1)
    weights, ids = torch.topk(scores, top_k, dim=-1)
    return weights / weights.sum(dim=-1, keepdim=True), ids.to(torch.int32)


@pytest.mark.parametrize("num_experts, top_k", [(16, 2), (64, 6)])
def test_route(num_experts, top_k):
    hidden = torch.randn(16, 64, dtype=torch.bfloat16)
    gate = torch.randn(num_experts, 64, dtype=torch.bfloat16) / 8

    weights, ids = route(hidden, gate, top_k)
    ref_weights, ref_ids = native_route(hidden, gate, top_k)

    assert torch.equal(ids.sort(dim=-1).values, ref_ids.sort(dim=-1).values), "different experts"
    torch.testing.assert_close(weights, ref_weights, atol=2e-2, rtol=0)
