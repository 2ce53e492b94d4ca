"""Operators on CuPy RawKernels. Each takes and returns device arrays, and does not wait for its kernel."""

from functools import cache
from pathlib import Path

import cupy
import numpy as np

WARP = 32


@cache
def _kernel(name: str) -> cupy.RawKernel:
    return cupy.RawKernel(Path(__file__).with_name("kernels.cu").read_text(), name)


def nms_suppressed(boxes: cupy.ndarray, threshold: float) -> cupy.ndarray:
    suppressed = cupy.zeros(len(boxes), dtype=bool)
    _kernel("nms")((1,), (len(boxes),), (boxes, np.float32(threshold), suppressed))
    return suppressed


def sum_pool(image: cupy.ndarray, window: int) -> cupy.ndarray:
    rows, columns = (side // window for side in image.shape)
    out = cupy.empty((rows, columns), dtype="f4")
    _kernel("sum_pool")((1,), (columns, rows), (image, np.int32(window), out))
    return out


def atomic_sum(values: cupy.ndarray) -> cupy.ndarray:
    total = cupy.zeros(1, dtype="f4")
    _kernel("atomic_sum")((-(-len(values) // WARP),), (WARP,), (values, np.int32(len(values)), total))
    return total


def histogram(values: cupy.ndarray, bins: int) -> cupy.ndarray:
    """Of values from 0 to 1."""
    counts = cupy.zeros(bins, dtype="i4")
    _kernel("histogram")((1,), (len(values),), (values, np.int32(bins), counts))
    return counts


def spatial_transformer(image: cupy.ndarray, theta: cupy.ndarray, size: int) -> cupy.ndarray:
    out = cupy.empty((size, size), dtype="f4")
    _kernel("warp")((1,), (size, size), (image, np.int32(len(image)), theta, out))
    return out


def arange(start: float, step: float, count: int) -> cupy.ndarray:
    return start + step * cupy.arange(count, dtype="f4")


def pad(image: cupy.ndarray) -> cupy.ndarray:
    return cupy.pad(image, 1, mode="edge")
