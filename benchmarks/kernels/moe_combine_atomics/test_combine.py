import torch
from combine import moe_combine

TOKENS, TOP_K, HIDDEN = 8, 4, 128


def test_combine():
    expert_out = torch.randn(TOKENS, TOP_K, HIDDEN, dtype=torch.float16) * 2
    weights = torch.randn(TOKENS, TOP_K).softmax(dim=-1)

    out = moe_combine(expert_out, weights)

    weighted = (expert_out.float() * weights.unsqueeze(-1)).to(expert_out.dtype)
    torch.testing.assert_close(out, sum(weighted.unbind(dim=1)), atol=1.5e-3, rtol=1e-3)
