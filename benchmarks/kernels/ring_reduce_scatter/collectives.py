import numpy as np


def ring_reduce_scatter(buffers):
    """Give each rank the sum of its shard. Partial sums travel round the ring in the buffers' dtype."""
    world = len(buffers)
    shards = [np.split(buffer, world) for buffer in buffers]
    results = []
    for owner in range(world):
        message = shards[(owner + 1) % world][owner]
        for hop in range(2, world + 1):
            local = shards[(owner + hop) % world][owner]
            message = (message.astype(np.float32) + local.astype(np.float32)).astype(local.dtype)
        results.append(message)
    return results
