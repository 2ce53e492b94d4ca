import pytest
import torch
import torch.nn.functional as F
from fused_linear_loss import linear_cross_entropy_weight_grad


@pytest.mark.parametrize(
    "tokens, hidden_size, vocab, dtype, tol",
    [
        pytest.param(1024, 32, 48, torch.float32, 1e-5, id="1024-32-48-float32"),
        pytest.param(1024, 32, 48, torch.bfloat16, 3e-2, id="1024-32-48-bfloat16"),
    ],
)
def test_weight_gradient(tokens, hidden_size, vocab, dtype, tol):
    hidden = torch.randn(tokens, hidden_size, dtype=dtype)
    weight = torch.randn(vocab, hidden_size, dtype=dtype) * 0.2
    target = torch.randint(vocab, (tokens,))

    grad = linear_cross_entropy_weight_grad(hidden, weight, target)

    ref_weight = weight.float().clone().requires_grad_()
    F.cross_entropy(hidden.float() @ ref_weight.T, target).backward()
    max_diff = (grad.float() - ref_weight.grad).abs().max() / ref_weight.grad.abs().max()
    assert max_diff < tol
