import torch


def cast_to_fp8(x):
    scale = x.float().abs().amax(dim=-1, keepdim=True).clamp(min=1e-4) / 448
    return (x.float() / scale).to(torch.float8_e4m3fn), scale


def fp8_indexer_logits(q, k, weights, ends):
    """Score each key that a query may see: a weighted sum over heads of rectified dot products."""
    (q_data, q_scale), (k_data, k_scale) = q, k
    assert q_data.dtype == k_data.dtype == torch.float8_e4m3fn
    scores = (q_data.float() @ k_data.float().T).relu()
    logits = (scores * q_scale * weights[..., None]).sum(dim=1) * k_scale.T
    return logits.masked_fill(torch.arange(len(k_data)) >= ends[:, None], -torch.inf)
