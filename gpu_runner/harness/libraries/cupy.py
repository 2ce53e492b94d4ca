"""CuPy, which follows numpy in all but its seeding."""

from __future__ import annotations

import sys
from functools import wraps
from typing import Any, ClassVar

from ..measuring.bounds import Api
from ..seeding.seeder import Seeder
from ..seeding.streams import Stream
from .base import Library
from .numpy import ASSERTS


class CuPy(Library):
    name = "cupy"
    packages = ("cupy", "cupyx")
    random_module = "cupy.random"
    checks: ClassVar[dict[str, dict[str, Api]]] = {"cupy.testing": ASSERTS}

    def seed(self, seeder: Seeder, module: Any) -> None:
        _seed(seeder, module)

    def on_host(self, value: Any) -> Any:
        return value.get()


def _seed(seeder: Seeder, module: Any) -> None:
    """`RandomState`, which is also what the global generator is on each device.

    That one is made on first use, so a test that draws nothing on the GPU pays nothing. `default_rng` takes
    its entropy from numpy's `SeedSequence`, and is seeded there.
    """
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
