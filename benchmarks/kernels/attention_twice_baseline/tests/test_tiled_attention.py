import pytest
import torch
from attention_utils import attention_ref
from tiled_attention import tiled_attention


@pytest.mark.parametrize("dtype", [torch.float16], ids=["float16"])
def test_output(dtype):
    torch.manual_seed(0)
    heads, head_dim = (1, 16)
    q = torch.randn(heads, 1, head_dim, dtype=dtype)
    k = torch.randn(heads, 48, head_dim, dtype=dtype)
    v = torch.randn(heads, 48, head_dim, dtype=dtype)

    out = tiled_attention(q, k, v)
    out_ref = attention_ref(q, k, v)
    out_pt = attention_ref(q, k, v, upcast=False)

    assert (out - out_ref).abs().max().item() <= 2 * (out_pt - out_ref).abs().max().item()
