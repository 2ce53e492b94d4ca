"""Makes the trial's seed decide every random draw, and notices the draws that it does not decide."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ..imports import when_imported
from .libraries import overlook_libraries
from .project import ProjectSeeding
from .seeder import Seeder


def install_seeding(
    unpin: bool, seed_env: Sequence[str], seeders: Mapping[str, Callable[[Seeder, Any], None]]
) -> Seeder:
    """`seeders` patch each library's module of generators, and only if the test imports it."""
    seeder = Seeder(unpin, ProjectSeeding(seed_env))
    overlook_libraries(seeder)
    for module, seed in seeders.items():
        when_imported(module, partial(seed, seeder))
    return seeder
