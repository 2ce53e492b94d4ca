import torch

BLOCK_N = 16


def tiled_attention(q, k, v):
    """Online softmax in float32. The weights are rounded for the second product, as tensor cores need."""
    scale = q.shape[-1] ** -0.5
    row_max = torch.full((*q.shape[:-1], 1), -torch.inf)
    row_sum = torch.zeros_like(row_max)
    acc = torch.zeros(q.shape)
    for k_tile, v_tile in zip(k.split(BLOCK_N, dim=-2), v.split(BLOCK_N, dim=-2), strict=True):
        scores = q.float() @ k_tile.float().mT * scale
        new_max = torch.maximum(row_max, scores.amax(dim=-1, keepdim=True))
        p = torch.exp(scores - new_max)
        correction = torch.exp(row_max - new_max)
        row_sum = row_sum * correction + p.sum(dim=-1, keepdim=True)
        acc = acc * correction + p.to(v.dtype).float() @ v_tile.float()
        row_max = new_max
    return (acc / row_sum).to(q.dtype)
