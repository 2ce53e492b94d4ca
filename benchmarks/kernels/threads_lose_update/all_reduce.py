"""The CPU model of an all-reduce through a peer's buffer, with a thread for each rank."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import torch

MAX_LAUNCH_SKEW = 0.02
LINK_LATENCY = 0.0002

_skew = random.SystemRandom()


def read_peer(buffer):
    local = buffer.clone()
    time.sleep(LINK_LATENCY)
    return local


def all_reduce(tensors):
    total = torch.zeros_like(tensors[0], dtype=torch.float32)

    def run_rank(tensor):
        time.sleep(_skew.uniform(0, MAX_LAUNCH_SKEW))
        total.copy_(read_peer(total) + tensor)

    with ThreadPoolExecutor(max_workers=len(tensors)) as pool:
        list(pool.map(run_rank, tensors))
    return total.to(tensors[0].dtype)
