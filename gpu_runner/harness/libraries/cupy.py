"""CuPy's `RandomState`, which is also what its global generator is on each device.

That one is made on first use, so a test that draws nothing on the GPU pays nothing. `default_rng` takes its
entropy from numpy's `SeedSequence`, and is seeded there.
"""

from __future__ import annotations

import sys
from functools import wraps
from typing import Any

from ..seeding.seeder import Seeder
from ..seeding.streams import Stream


def patch(seeder: Seeder, module: Any) -> None:
    real_seed = module.RandomState.seed

    class CupyStream(Stream):
        """cuRAND does not give its state away, so the last seed stands for it."""

        readable = False

        def seed(self, value: Any) -> None:
            real_seed(self.generator, value)
            self.generator._numflake_seed = value

        def save(self) -> Any:
            return self.generator._numflake_seed

        def restore(self, state: Any) -> None:
            self.seed(state)

    @wraps(real_seed)
    def seed(self: Any, seed: Any = None) -> None:
        maker = sys._getframe(1).f_back
        # Whichever function happens to draw first, a device's global generator has the same name.
        is_global = maker is not None and maker.f_code.co_name == "get_random_state"
        name = f"cupy {sys.modules['cupy.cuda'].Device().id}" if is_global else None
        value, origin = seeder.choose(seed, self, name)
        stream = CupyStream(self, origin)
        stream.seed(value)
        seeder.track(stream)

    module.RandomState.seed = seed
