import numpy as np


def embedding_bag_sum(table, indices):
    return table[indices].astype(np.float32).sum(axis=1).astype(table.dtype)
