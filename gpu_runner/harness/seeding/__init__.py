"""Makes the trial's seed decide every random draw, and notices the draws that it does not decide."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..imports import when_imported
from .libraries import overlook_libraries
from .project import ProjectSeeding
from .seeder import Seeder


def install_seeding(unpin: bool, seed_env: Sequence[str]) -> Seeder:
    """A library is patched only if the test imports it."""
    # Late, since the adapters import this package.
    from ..libraries import ADAPTERS

    seeder = Seeder(unpin, ProjectSeeding(seed_env))
    overlook_libraries(seeder)
    for library in ADAPTERS.values():
        when_imported(library.random_module, partial(library.seed, seeder))
    return seeder
