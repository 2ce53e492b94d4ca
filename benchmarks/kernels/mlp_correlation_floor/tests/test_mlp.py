import pytest
import torch
from comparison import assert_with_pcc
from mlp import GatedMLP


def golden(x, gate_up_weight, down_weight):
    gate, up = (x.float() @ gate_up_weight.float().T).chunk(2, dim=-1)
    return (gate * gate.sigmoid() * up) @ down_weight.float().T


@pytest.mark.parametrize("tokens, pcc", [(1, 0.99999), (32, 0.9999)], ids=["decode", "prefill"])
@torch.no_grad()
def test_gated_mlp(tokens, pcc):
    mlp = GatedMLP(64, 128).to(torch.bfloat16)
    x = torch.randn(tokens, 64, dtype=torch.bfloat16)

    expected = golden(x, mlp.gate_up_proj.weight, mlp.down_proj.weight)

    assert_with_pcc(expected, mlp(x), pcc=pcc)
