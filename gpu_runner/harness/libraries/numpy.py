"""numpy's global generator, `RandomState`, `default_rng`, the bit generators and seed sequences."""

from __future__ import annotations

from functools import wraps
from typing import Any

from ..seeding.seeder import Seeder
from ..seeding.stand_in import stand_in
from ..seeding.streams import Origin, Stream

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def patch(seeder: Seeder, module: Any) -> None:
    real_state, real_sequence, real_seed = module.RandomState, module.SeedSequence, module.seed
    real_default_rng = module.default_rng
    real_bits = tuple(getattr(module, name) for name in BIT_GENERATORS if hasattr(module, name))
    ready_made = (module.BitGenerator, module.Generator, real_state)
    any_sequence = module.bit_generator.ISeedSequence
    global_state = module.mtrand._rand

    class LegacyStream(Stream):
        def seed(self, value: Any) -> None:
            real_state.seed(self.generator, value)

        def save(self) -> Any:
            return real_state.get_state(self.generator, legacy=False)

        def restore(self, state: Any) -> None:
            real_state.set_state(self.generator, state)

    class SequenceStream(Stream):
        def seed(self, value: Any) -> None:
            self.restore({**self.save(), "entropy": value, "n_children_spawned": 0})

        def save(self) -> Any:
            return self.generator.state

        def restore(self, state: Any) -> None:
            real_sequence.__init__(self.generator, **state)

    class BitStream(Stream):
        """Seeded in place, since a Generator holds a pointer into its bit generator."""

        def seed(self, value: Any) -> None:
            real = next(real for real in real_bits if isinstance(self.generator, real))
            real.__init__(self.generator, value)

        def save(self) -> Any:
            return self.generator.state, getattr(self.generator._seed_seq, "state", None)

        def restore(self, state: Any) -> None:
            self.generator.state, was = state
            # What it spawns next depends on its seed sequence, which is slow to rebuild.
            sequence = self.generator._seed_seq
            if was and any(
                getattr(sequence, key) is not was[key] for key in ("entropy", "n_children_spawned")
            ):
                real_sequence.__init__(sequence, **was)

    def choose_for_bits(seed: Any) -> tuple[Any, Origin]:
        if seed is None or not isinstance(seed, any_sequence):
            return seeder.choose(seed)
        # The sequence's own seed was chosen when it was made.
        parent = seeder.origin_of(getattr(seed, "entropy", 0))
        name = f"{parent.name} {getattr(seed, 'spawn_key', '')}"
        return seed, Origin(name, None if parent.given is None else seed, site=parent.site)

    @wraps(real_seed)
    def seed_global(seed: Any = None) -> None:
        value, origin = seeder.choose(seed, global_state)
        real_seed(value)
        seeder.track(LegacyStream(global_state, origin))

    @wraps(real_default_rng)
    def default_rng(seed: Any = None) -> Any:
        if seed is not None and isinstance(seed, ready_made):
            return real_default_rng(seed)
        value, origin = choose_for_bits(seed)
        generator = real_default_rng(value)
        seeder.track(BitStream(generator.bit_generator, origin))
        return generator

    def init_state(self: Any, seed: Any = None) -> None:
        if hasattr(seed, "capsule"):
            real_state.__init__(self, seed)
            return
        value, origin = seeder.choose(seed)
        real_state.__init__(self, value)
        seeder.track(LegacyStream(self, origin))

    def seed_state(self: Any, seed: Any = None) -> None:
        value, origin = seeder.choose(seed, self)
        real_state.seed(self, value)
        seeder.track(LegacyStream(self, origin))

    def init_sequence(self: Any, entropy: Any = None, **options: Any) -> None:
        value, origin = seeder.choose(entropy)
        real_sequence.__init__(self, value, **options)
        if not self.spawn_key:
            seeder.track(SequenceStream(self, origin))

    def bit_generator(real: Any) -> Any:
        def init(self: Any, seed: Any = None, *more: Any, **options: Any) -> None:
            if more or options:
                # Philox's counter and key state the stream outright.
                real.__init__(self, seed, *more, **options)
                return
            value, origin = choose_for_bits(seed)
            real.__init__(self, value)
            seeder.track(BitStream(self, origin))

        return stand_in(real, module.__name__, __init__=init)

    # Pickles name a function by its module, where the wrapper now stands.
    seed_global.__module__ = default_rng.__module__ = module.__name__
    seed_global.__qualname__ = "seed"
    module.seed, module.default_rng = seed_global, default_rng
    module.set_state = seeder.watching_restores(module.set_state, global_state)
    module.RandomState = stand_in(real_state, module.__name__, __init__=init_state, seed=seed_state)
    module.mtrand.RandomState = module.RandomState
    module.SeedSequence = stand_in(real_sequence, module.__name__, __init__=init_sequence)
    for real in real_bits:
        setattr(module, real.__name__, bit_generator(real))
    seeder.add_global(LegacyStream(global_state, Origin("numpy")), real_seed)
