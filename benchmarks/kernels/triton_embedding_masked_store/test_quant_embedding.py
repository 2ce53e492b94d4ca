import pytest
import torch
from quant_embedding import int8_embedding


@pytest.mark.parametrize("tokens, vocab, padded_vocab", [(12, 256, 256), (12, 253, 256)])
def test_int8_embedding(tokens, vocab, padded_vocab):
    codes = torch.randint(-127, 128, (vocab, 64), dtype=torch.int8)
    scales = (0.01 + 0.02 * torch.rand(vocab)).half()
    ids = torch.randint(padded_vocab, (tokens,))

    out = int8_embedding(ids, codes, scales)

    table = torch.zeros(padded_vocab, 64)
    table[:vocab] = codes * scales.float()[:, None]
    max_diff = (out.float() - table[ids]).abs().max().item()
    assert max_diff < 2e-3, f"max diff {max_diff}"
