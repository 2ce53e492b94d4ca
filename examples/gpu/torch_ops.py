"""Operators on PyTorch's own kernels."""

import torch
from torch.nn import functional


def spatial_transformer(image: torch.Tensor, theta: torch.Tensor, size: int) -> torch.Tensor:
    grid = functional.affine_grid(theta[None], [1, 1, size, size], align_corners=True)
    return functional.grid_sample(image[None, None], grid, align_corners=True)[0, 0]


def arange(start: float, step: float, count: int, device: str) -> torch.Tensor:
    return start + step * torch.arange(count, device=device)


def nms(boxes: torch.Tensor, threshold: float) -> torch.Tensor:
    """The boxes that stay. They are x1, y1, x2, y2, best first."""
    sides = torch.minimum(boxes[:, None, 2:], boxes[:, 2:]) - torch.maximum(boxes[:, None, :2], boxes[:, :2])
    shared, areas = sides.clamp(min=0).prod(-1), (boxes[:, 2:] - boxes[:, :2]).prod(-1)
    # Multiplying spares a division, and rounds differently.
    overlaps = (shared > threshold * (areas[:, None] + areas - shared)).triu(1).cpu()
    stays = torch.ones(len(boxes), dtype=torch.bool)
    for best in overlaps.any(1).nonzero()[:, 0]:
        stays &= ~(overlaps[best] & stays[best])
    return stays.nonzero()[:, 0]


def sum_pool(image: torch.Tensor, window: int) -> torch.Tensor:
    return functional.avg_pool2d(image[None], window)[0] * window**2


def pad(image: torch.Tensor) -> torch.Tensor:
    return functional.pad(image[None], (1, 1, 1, 1), mode="replicate")[0]


def histogram(values: torch.Tensor, bins: int) -> torch.Tensor:
    """Of values from 0 to 1. The example's real bug: a value of exactly 1 lands past the last bin."""
    counts = torch.zeros(bins, device=values.device)
    return counts.index_add_(0, (values * bins).long(), torch.ones_like(values))
