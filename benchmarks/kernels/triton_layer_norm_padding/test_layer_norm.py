import pytest
import torch
import torch.nn.functional as F
from layer_norm import layer_norm

TOLERANCES = {
    torch.float32: {"atol": 1e-5, "rtol": 1e-5},
    torch.float16: {"atol": 4e-3, "rtol": 1e-3},
}


@pytest.mark.parametrize(
    "rows, hidden, dtype",
    [(2, 256, torch.float32), (2, 256, torch.float16), (2, 384, torch.float16)],
    ids=["256-float32", "256-float16", "384-float16"],
)
def test_forward(rows, hidden, dtype):
    torch.manual_seed(0)
    x = torch.randn(rows, hidden, dtype=dtype)
    weight = torch.rand(hidden, dtype=dtype) + 0.5
    bias = torch.rand(hidden, dtype=dtype)

    y = layer_norm(x, weight, bias)

    y_ref = F.layer_norm(x.float(), (hidden,), weight.float(), bias.float()).to(dtype)
    torch.testing.assert_close(y, y_ref, **TOLERANCES[dtype])
