import pytest
import torch
from split_k import matmul_split_k


@pytest.mark.parametrize("m, n, k, split_k", [(16, 16, 64, 1), (16, 16, 256, 4)])
def test_matmul(m, n, k, split_k):
    a = torch.randn(m, k, dtype=torch.float16)
    b = torch.randn(k, n, dtype=torch.float16)

    out = matmul_split_k(a, b, split_k)

    torch.testing.assert_close(out.float(), a.float() @ b.float(), atol=6e-3, rtol=1e-2)
