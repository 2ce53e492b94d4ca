"""Makes the trial's seed decide every random draw, and notices the draws that it does not decide."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..imports import when_imported
from ..libraries import cupy, numpy, torch
from . import for_random
from .libraries import overlook_libraries
from .project import ProjectSeeding
from .seeder import Seeder


def install_seeding(unpin: bool, seed_env: Sequence[str]) -> Seeder:
    """A library is patched only if the test imports it."""
    seeder = Seeder(unpin, ProjectSeeding(seed_env))
    overlook_libraries(seeder)
    for_random.patch(seeder)
    when_imported("numpy.random", partial(numpy.patch, seeder))
    when_imported("torch", partial(torch.patch, seeder))
    when_imported("cupy.random", partial(cupy.patch, seeder))
    return seeder
