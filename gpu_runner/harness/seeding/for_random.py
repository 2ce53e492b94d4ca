"""The standard library's `random`."""

from __future__ import annotations

import random
import sys
from functools import wraps
from typing import Any

from .seeder import Seeder
from .streams import Origin, Stream

GLOBAL: random.Random = random._inst
_seed = random.Random.seed
# These want names that no other process has; they make no test data.
UNTOUCHED_MODULES = ("tempfile", "multiprocessing.")


class RandomStream(Stream):
    def seed(self, value: Any) -> None:
        _seed(self.generator, value)

    def save(self) -> Any:
        return random.Random.getstate(self.generator)

    def restore(self, state: Any) -> None:
        random.Random.setstate(self.generator, state)


seed_global = GLOBAL.seed


def patch(seeder: Seeder) -> None:
    @wraps(_seed)
    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        maker = sys._getframe(1).f_back
        if maker and str(maker.f_globals.get("__name__")).startswith(UNTOUCHED_MODULES):
            return _seed(self, a, version)
        value, origin = seeder.choose(a, self)
        _seed(self, value, version)
        return seeder.track(RandomStream(self, origin))

    # The constructor calls this method, so every instance and subclass is covered.
    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = GLOBAL.seed
    random.setstate = seeder.watching_restores(random.setstate, GLOBAL)
    seeder.add_global(RandomStream(GLOBAL, Origin("random")), seed_global)


class Dormancy:
    """Seeding `random` costs more than the rest of a fast trial's overhead, and most tests never use it.

    So a twin generator keeps step with it, a draw a trial. While they agree, the test has not touched it.
    """

    # Trials for which it is still seeded, in case the test uses it only now and then.
    PROBATION = 1000

    def __init__(self, seeder: Seeder) -> None:
        self.seeders = seeder.global_seeders
        self.twin = random.Random.__new__(random.Random)
        self.probation = self.PROBATION
        self.asleep = False
        self.awake_for_good = False
        self.copied = False

        self._getstate = random.getstate

        @wraps(random.getstate)
        def getstate() -> Any:
            # Whoever saves the state may draw and put it back, which the twin would not notice.
            self.copied = True
            return GLOBAL.getstate()

        random.getstate = getstate

    def missed(self, seed: int) -> bool:
        """Call after a trial. True if it drew unseeded, and so has to start over."""
        if self.awake_for_good:
            return False
        if not self.asleep:
            _seed(self.twin, seed)
        if self.copied or GLOBAL.random() != self.twin.random():
            missed = self.asleep
            self.wake()
            return missed
        self.probation -= 1
        if self.probation == 0:
            self.asleep = True
            self.seeders.remove(seed_global)
        return False

    def wake(self) -> None:
        if self.asleep:
            self.seeders.append(seed_global)
        self.asleep, self.awake_for_good = False, True

    def close(self) -> None:
        self.wake()
        random.getstate = self._getstate
