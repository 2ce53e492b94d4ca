"""PyTorch's default generators, seeded without a visit to every kind of device."""

from __future__ import annotations

import glob
from collections.abc import Callable
from typing import Any

from ..forking import GPU_DEVICES


def default_seeder(torch: Any) -> Callable[[int], object]:
    """`torch.manual_seed` formats a stack trace for each kind that has not started, and that is slow."""
    seed_all: Callable[[int], object] = torch.manual_seed
    seed_cpu: Callable[[int], object] = torch.default_generator.manual_seed
    if torch.backends.mps.is_built() or getattr(torch._C, "_has_xpu", False):
        return seed_all
    if not (torch.backends.cuda.is_built() and has_gpu()):
        return seed_cpu
    cuda, seed_at_start = torch.cuda, torch.cuda.manual_seed_all

    def seed(value: int) -> None:
        seed_cpu(value)
        if cuda.is_initialized():
            for generator in cuda.default_generators:
                generator.manual_seed(value)
        else:
            seed_at_start(value)

    return seed


def has_gpu() -> bool:
    return any(glob.glob(f"{device}*") for device in GPU_DEVICES)
