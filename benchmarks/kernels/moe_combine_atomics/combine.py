import random

import torch

# A GPU starts its blocks in an order that the program does not choose.
_scheduler = random.SystemRandom()


def moe_combine(expert_out, weights):
    """The CPU model of a kernel with one block for each expert slot, which adds to the output atomically."""
    out = torch.zeros_like(expert_out[:, 0])
    blocks = list(range(weights.shape[1]))
    _scheduler.shuffle(blocks)
    for slot in blocks:
        out += (expert_out[:, slot].float() * weights[:, slot, None]).to(out.dtype)
    return out
