"""Python's own floats, `random` and unittest."""

from __future__ import annotations

import math
import random
from typing import Any, ClassVar

from ..measuring.alterations import Alteration
from ..measuring.bounds import Api, Bound, exact, ordering
from ..measuring.patching import Patches
from ..seeding import for_random
from ..seeding.seeder import Seeder
from .base import Library, intercept_draws, turns


def _places(_a: Any, _b: Any, places: int | None = None, msg: Any = None, delta: Any = None) -> Bound:
    return Bound(atol=0.5 * 10.0 ** -(7 if places is None else places) if delta is None else float(delta))


class Python(Library):
    name = "python"
    random_module = "random"
    checks: ClassVar[dict[str, dict[str, Api]]] = {
        "unittest": {
            "TestCase.assertAlmostEqual": Api(_places, ("first", "second")),
            "TestCase.assertEqual": Api(exact, ("first", "second")),
            "TestCase.assertLess": Api(ordering, ("a", "b")),
            "TestCase.assertLessEqual": Api(ordering, ("a", "b")),
            "TestCase.assertGreater": Api(ordering, ("a", "b"), upper=False),
            "TestCase.assertGreaterEqual": Api(ordering, ("a", "b"), upper=False),
        }
    }

    def seed(self, seeder: Seeder, module: Any) -> None:
        for_random.patch(seeder)

    def perturb(self, value: Any, amount: float, dtype: str, salt: int) -> Any:
        moved = value * (1 + amount * math.cos(math.frexp(abs(value))[0] * turns(salt)))
        return value if abs(value) <= 1 <= abs(moved) else moved

    def intercept(self, alteration: Alteration, patches: Patches) -> None:
        # Every other float that the module draws is made from this one.
        intercept_draws([random.Random], alteration, patches, ("random",))
