import unittest

import torch
import torch.nn.functional as F
from int8_training import Int8Linear
from metrics import sqnr


def forward_backward(linear, x, weight, grad):
    x, weight = x.clone().requires_grad_(), weight.clone().requires_grad_()
    out = linear(x, weight)
    out.backward(grad)
    return out.detach(), x.grad, weight.grad


class TestInt8Training(unittest.TestCase):
    def test_linear(self):
        x = torch.randn(16, 32, dtype=torch.bfloat16)
        weight = torch.randn(32, 32, dtype=torch.bfloat16) / 8
        grad = torch.randn(16, 32, dtype=torch.bfloat16)

        out_ref, dx_ref, dw_ref = forward_backward(F.linear, x, weight, grad)
        out, dx, dw = forward_backward(Int8Linear.apply, x, weight, grad)

        self.assertGreater(sqnr(out_ref, out), 38)
        self.assertGreater(sqnr(dx_ref, dx), 38)
        self.assertGreater(sqnr(dw_ref, dw), 42.6)
