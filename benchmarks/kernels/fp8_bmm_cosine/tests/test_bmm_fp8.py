import pytest
import torch
import torch.nn.functional as F
from gemm import bmm_fp8, to_float8

MIN_COS_SIM = {torch.float8_e4m3fn: 0.9991, torch.float8_e5m2: 0.99}


@pytest.mark.parametrize("input_dtype", [torch.float8_e4m3fn, torch.float8_e5m2], ids=["e4m3", "e5m2"])
def test_bmm_fp8(input_dtype):
    a = torch.randn(2, 8, 64, dtype=torch.bfloat16)
    b = torch.randn(2, 64, 16, dtype=torch.bfloat16)
    a_fp8, a_scale = to_float8(a, input_dtype)
    b_fp8, b_scale = to_float8(b, input_dtype)

    out = bmm_fp8(a_fp8, b_fp8, a_scale, b_scale, torch.bfloat16)

    reference = torch.bmm(a.float(), b.float())
    cos_sim = F.cosine_similarity(reference.reshape(-1), out.float().reshape(-1), dim=0)
    assert cos_sim > MIN_COS_SIM[input_dtype], f"Cosine similarity {cos_sim:.5f} is too low"
