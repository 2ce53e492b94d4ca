"""Operators on Triton kernels. Without a GPU, Triton's interpreter runs them."""

import os

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"

import triton  # noqa: E402
import triton.language as tl  # noqa: E402


@triton.jit
def _warp(image, theta, out, side, size, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    inside = i < size * size
    x, y = 2 * (i % size) / (size - 1) - 1, 2 * (i // size) / (size - 1) - 1
    across = (tl.load(theta) * x + tl.load(theta + 1) * y + tl.load(theta + 2) + 1) * (side - 1) / 2
    down = (tl.load(theta + 3) * x + tl.load(theta + 4) * y + tl.load(theta + 5) + 1) * (side - 1) / 2
    column, row = across.to(tl.int32), down.to(tl.int32)
    corner, right, below = image + row * side + column, across - column, down - row
    top = tl.load(corner, inside) * (1 - right) + tl.load(corner + 1, inside) * right
    bottom = tl.load(corner + side, inside) * (1 - right) + tl.load(corner + side + 1, inside) * right
    tl.store(out + i, top * (1 - below) + bottom * below, inside)


def spatial_transformer(image: torch.Tensor, theta: torch.Tensor, size: int) -> torch.Tensor:
    """The grid must stay inside the image."""
    out = image.new_empty(size, size)
    _warp[(1,)](image, theta, out, len(image), size, triton.next_power_of_2(size * size))
    return out


@triton.jit(do_not_specialize=["count"])
def _arange(out, start, step, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, start + step * i, i < count)


def arange(start: float, step: float, count: int) -> torch.Tensor:
    out = torch.empty(count, device=DEVICE)
    _arange[(triton.cdiv(count, 1024),)](out, start, step, count, 1024)
    return out


@triton.jit
def _overlaps(boxes, out, threshold, COUNT: tl.constexpr):
    i, j = tl.arange(0, COUNT)[:, None], tl.arange(0, COUNT)[None, :]
    a, b = boxes + 4 * i, boxes + 4 * j
    ax1, ay1, ax2, ay2 = tl.load(a), tl.load(a + 1), tl.load(a + 2), tl.load(a + 3)
    bx1, by1, bx2, by2 = tl.load(b), tl.load(b + 1), tl.load(b + 2), tl.load(b + 3)
    width = tl.maximum(tl.minimum(ax2, bx2) - tl.maximum(ax1, bx1), 0.0)
    height = tl.maximum(tl.minimum(ay2, by2) - tl.maximum(ay1, by1), 0.0)
    both = (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1)
    # Multiplying spares a division, and rounds differently. On a GPU, so does a fused multiply-add.
    tl.store(out + i * COUNT + j, (j > i) & (width * height > threshold * (both - width * height)))


def nms(boxes: torch.Tensor, threshold: float) -> torch.Tensor:
    """The boxes that stay. They are x1, y1, x2, y2, best first, and their count is a power of two."""
    overlaps = boxes.new_empty((len(boxes), len(boxes)), dtype=torch.bool)
    _overlaps[(1,)](boxes, overlaps, threshold, len(boxes))
    overlaps, stays = overlaps.cpu(), torch.ones(len(boxes), dtype=torch.bool)
    for best in overlaps.any(1).nonzero()[:, 0]:
        stays &= ~(overlaps[best] & stays[best])
    return stays.nonzero()[:, 0]


@triton.jit
def _sum_pool(image, out, side, WINDOW: tl.constexpr, BLOCK: tl.constexpr):
    i, windows = tl.arange(0, BLOCK), side // WINDOW
    inside = i < windows * windows
    corner = image + (i // windows * side + i % windows) * WINDOW
    total = tl.load(corner, inside)
    for step in tl.static_range(1, WINDOW * WINDOW):
        total += tl.load(corner + step // WINDOW * side + step % WINDOW, inside)
    tl.store(out + i, total / (WINDOW * WINDOW) * (WINDOW * WINDOW), inside)


def sum_pool(image: torch.Tensor, window: int) -> torch.Tensor:
    """Of a square image. It scales the average back up, as libraries do over cuDNN."""
    out = image.new_empty(len(image) // window, len(image) // window)
    _sum_pool[(1,)](image, out, len(image), window, triton.next_power_of_2(out.numel()))
    return out


@triton.jit
def _pad(images, out, side, BLOCK: tl.constexpr):
    i, wide = tl.arange(0, BLOCK), side + 2
    row = tl.minimum(tl.maximum(i // wide - 1, 0), side - 1)
    column = tl.minimum(tl.maximum(i % wide - 1, 0), side - 1)
    values = tl.load(images + (tl.program_id(0) * side + row) * side + column)
    tl.store(out + tl.program_id(0) * wide * wide + i, values, i < wide * wide)


def pad(images: torch.Tensor) -> torch.Tensor:
    """Repeats the edge of each square image once."""
    count, side, _ = images.shape
    out = images.new_empty(count, side + 2, side + 2)
    _pad[(count,)](images, out, side, triton.next_power_of_2((side + 2) ** 2))
    return out


@triton.jit(debug=True)
def _histogram(values, counts, bins, COUNT: tl.constexpr):
    chosen = (tl.load(values + tl.arange(0, COUNT)) * bins).to(tl.int32)
    tl.device_assert(tl.max(chosen) < bins, "no such bin")
    tl.atomic_add(counts + chosen, 1, chosen < bins)


def histogram(values: torch.Tensor, bins: int) -> torch.Tensor:
    """Of values from 0 to 1. The example's real bug: a value of exactly 1 lands past the last bin."""
    counts = values.new_zeros(bins, dtype=torch.int32)
    _histogram[(1,)](values, counts, bins, len(values))
    return counts
