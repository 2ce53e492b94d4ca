import pytest
import torch
from rotary import apply_rotary_inplace

MAX_POSITION = 128


def make_cache(head_dim, base=10000.0):
    inv_freq = base ** (-torch.arange(0, head_dim, 2) / head_dim)
    angles = torch.outer(torch.arange(MAX_POSITION), inv_freq)
    return torch.cat([angles.cos(), angles.sin()], dim=-1)


def rotary_ref(q, cache, positions):
    cos, sin = cache[positions].chunk(2, dim=-1)
    q1, q2 = q.float().chunk(2, dim=-1)
    return torch.cat([q1 * cos - q2 * sin, q2 * cos + q1 * sin], dim=-1)


@pytest.mark.parametrize("tokens, head_dim", [(32, 128)])
def test_rotary_matches_reference(tokens, head_dim):
    q = torch.randn(tokens, head_dim, dtype=torch.float16)
    positions = torch.randint(MAX_POSITION, (tokens,))
    cache = make_cache(head_dim)
    expected = rotary_ref(q, cache, positions)

    apply_rotary_inplace(q, cache, positions)

    torch.testing.assert_close(q.float(), expected, atol=1e-3, rtol=0)
