import unittest

import torch
from w8a8 import Int8Linear


def relative_error(out, ref):
    return (torch.linalg.norm(out.float() - ref.float()) / torch.linalg.norm(ref.float())).item()


class TestInt8Linear(unittest.TestCase):
    def test_matches_float_linear(self):
        x = torch.randn(4, 128, dtype=torch.float16)
        weight = torch.randn(32, 128, dtype=torch.float16) * 0.05

        out = Int8Linear(weight)(x)

        self.assertEqual(out.dtype, torch.float16)
        self.assertLess(relative_error(out, x.float() @ weight.float().T), 0.0105)
