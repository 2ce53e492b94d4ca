"""Test data and references that every library's tests share. They are numpy's, on the host."""

import numpy as np

# For the finite differences of the pad tests.
PAD_STEP = {"float16": 0.1, "float32": 1e-2, "float64": 1e-4}
PAD_RTOL = {"float16": 5e-2, "float32": 1e-2, "float64": 1e-7}


def boxes_at(threshold: float, count: int = 32) -> np.ndarray:
    """Best first. The last is the first, stretched until their overlap is the threshold."""
    corners = np.random.uniform(0, 200, (count, 2))
    boxes = np.hstack([corners, corners + np.random.uniform(5, 30, (count, 2))])
    boxes[-1] = boxes[0]
    boxes[-1, 2] += (boxes[0, 2] - boxes[0, 0]) * (1 - threshold) / threshold
    return boxes.astype(np.float32)


def stepping(start: float, step: float, count: int) -> np.ndarray:
    values = []
    value = np.float32(start)
    for _ in range(count):
        values.append(value)
        value += step
    return np.array(values)


def warp(image: np.ndarray, theta: np.ndarray, size: int) -> np.ndarray:
    """Weigh every pixel by its distance from each grid point."""
    xs, ys = np.meshgrid(np.linspace(-1, 1, size), np.linspace(-1, 1, size))
    grid = theta @ np.stack([xs.ravel(), ys.ravel(), np.ones(size * size)])
    positions = (grid + 1) * (len(image) - 1) / 2
    across, down = np.maximum(1 - np.abs(positions[..., None] - np.arange(len(image))), 0)
    return (down @ image * across).sum(axis=1).reshape(size, size)
