import pytest
import torch
from bias_grad import bias_grad

ATOL = {torch.float32: 1e-4, torch.float16: 0.08}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=["float32", "float16"])
@pytest.mark.parametrize("n_rows, n_cols", [(7, 41), (128, 64)])
def test_bias_grad(n_rows, n_cols, dtype):
    grad_out = torch.randn(n_rows, n_cols, dtype=dtype)

    assert torch.allclose(bias_grad(grad_out), grad_out.sum(dim=0), atol=ATOL[dtype], rtol=1e-3)
