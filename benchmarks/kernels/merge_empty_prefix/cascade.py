import torch


def attend(q, k, v, starts, ends):
    """Attention of each request over a range of its keys, with the log-sum-exp that a merge needs."""
    out = torch.empty_like(q)
    lse = torch.full(q.shape[:-1], -torch.inf)
    for request, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if end > start:
            scores = q[request].float() @ k[request, start:end].float().T * q.shape[-1] ** -0.5
            lse[request] = scores.logsumexp(dim=-1)
            out[request] = scores.softmax(dim=-1) @ v[request, start:end].float()
    return out, lse


def merge_states(out_a, lse_a, out_b, lse_b):
    weights = torch.stack([lse_a, lse_b]).softmax(dim=0).unsqueeze(-1)
    return (weights[0] * out_a.float() + weights[1] * out_b.float()).to(out_a.dtype)


def cascade_attention(q, k, v, prefix_lens):
    batch, seq_len, _ = k.shape
    prefix = attend(q, k, v, [0] * batch, prefix_lens)
    suffix = attend(q, k, v, prefix_lens, [seq_len] * batch)
    return merge_states(*prefix, *suffix)
