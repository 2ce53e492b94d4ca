import torch


def attention_ref(q, k, v, upcast=True):
    dtype = q.dtype
    if upcast:
        q, k, v = q.float(), k.float(), v.float()
    scores = q.float() @ k.float().mT * q.shape[-1] ** -0.5
    return (torch.softmax(scores, dim=-1).to(v.dtype) @ v).to(dtype)
