import pytest
import torch
from group_quant import per_token_group_quant_int8


def native_group_quant(x, group_size):
    groups = x.float().unflatten(-1, (-1, group_size))
    scales = groups.abs().amax(dim=-1).clamp(min=1e-10) / 127
    codes = torch.round(groups / scales[..., None]).clamp(-128, 127)
    return codes.flatten(-2).to(torch.int8), scales


@pytest.mark.parametrize("tokens, hidden, group_size", [(7, 512, 128)])
@pytest.mark.parametrize("seed", [0])
@torch.inference_mode()
def test_per_token_group_quant(tokens, hidden, group_size, seed):
    torch.manual_seed(seed)
    x = torch.randn(tokens, hidden, dtype=torch.float16)
    codes = torch.empty(tokens, hidden, dtype=torch.int8)
    scales = torch.empty(tokens, hidden // group_size)

    per_token_group_quant_int8(x, codes, scales, group_size)

    ref_codes, ref_scales = native_group_quant(x, group_size)
    torch.testing.assert_close(scales, ref_scales)
    assert (codes != ref_codes).sum().item() == 0
