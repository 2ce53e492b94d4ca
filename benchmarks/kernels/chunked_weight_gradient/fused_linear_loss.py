import torch

CHUNK_SIZE = 8


def linear_cross_entropy_weight_grad(hidden, weight, target):
    """The gradient of the mean loss, without ever holding all the logits."""
    grad_weight = torch.zeros_like(weight)
    transposed = weight.float().T
    for chunk, labels in zip(hidden.float().split(CHUNK_SIZE), target.split(CHUNK_SIZE), strict=True):
        grad_logits = torch.softmax(chunk @ transposed, dim=-1)
        grad_logits[torch.arange(len(labels)), labels] -= 1
        grad_weight += grad_logits.T @ chunk / len(target)
    return grad_weight.to(weight.dtype)
