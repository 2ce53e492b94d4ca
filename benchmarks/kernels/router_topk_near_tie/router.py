import torch


def route(hidden, gate, top_k):
    logits = hidden.float() @ gate.float().T
    top_logits, ids = logits.topk(top_k, dim=-1)
    return torch.softmax(top_logits, dim=-1), ids.to(torch.int32)
