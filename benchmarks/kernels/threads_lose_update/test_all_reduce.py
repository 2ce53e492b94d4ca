import torch
from all_reduce import all_reduce

WORLD_SIZE = 3


def test_all_reduce():
    torch.manual_seed(0)
    tensors = [torch.randn(8, 64, dtype=torch.bfloat16) for _ in range(WORLD_SIZE)]

    out = all_reduce(tensors)

    torch.testing.assert_close(out.float(), torch.stack(tensors).float().sum(dim=0), atol=1e-2, rtol=1e-2)
