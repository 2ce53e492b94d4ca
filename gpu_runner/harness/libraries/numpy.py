"""numpy, and the dtypes that `ml_dtypes` adds to it."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

from ..measuring import arrays
from ..measuring.bounds import Api, Bound, exact, ordering, tolerances
from ..seeding.seeder import Seeder
from ..seeding.stand_in import stand_in
from ..seeding.streams import Origin, Stream
from .base import Library

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def _decimals(default: int) -> Callable[..., Bound]:
    return lambda _a, _b, decimal=default, *_, **__: Bound(atol=1.5 * 10.0**-decimal)


def _significant(_a: Any, _b: Any, significant: int = 7, *_: Any, **__: Any) -> Bound:
    return Bound(rtol=10.0 ** (1 - significant))


def _ulps(a: Any, _b: Any, nulp: int = 1, *_: Any, maxulp: int | None = None, **__: Any) -> Bound:
    return Bound(rtol=(maxulp or nulp) * arrays.EPSILON[arrays.precision(a) or "float64"])


ASSERTS = {
    "assert_allclose": Api(tolerances(1e-7, 0)),
    "assert_almost_equal": Api(_decimals(7)),
    "assert_array_almost_equal": Api(_decimals(6)),
    "assert_approx_equal": Api(_significant),
    "assert_array_almost_equal_nulp": Api(_ulps, ("x", "y")),
    "assert_array_max_ulp": Api(_ulps, ("a", "b")),
    "assert_equal": Api(exact),
    "assert_array_equal": Api(exact),
    "assert_array_less": Api(ordering, ("x", "y")),
}


class NumPy(Library):
    name = "numpy"
    packages = ("numpy", "ml_dtypes")
    random_module = "numpy.random"
    checks: ClassVar[dict[str, dict[str, Api]]] = {"numpy.testing": ASSERTS}

    def seed(self, seeder: Seeder, module: Any) -> None:
        _seed(seeder, module)

    def perturb(self, value: Any, amount: float, dtype: str, salt: int) -> Any:
        moved = super().perturb(self.xp.asarray(value), amount, dtype, salt)
        if not isinstance(value, self.xp.ndarray):
            return moved[()]
        # A copy keeps the subclass and the memory order.
        same = value.copy(order="K")
        self.xp.asarray(same)[...] = moved
        return same


def _seed(seeder: Seeder, module: Any) -> None:
    """The global generator, `RandomState`, `default_rng`, the bit generators and seed sequences."""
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
