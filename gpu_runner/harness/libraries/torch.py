"""PyTorch's default generators, and `torch.Generator`."""

from __future__ import annotations

from functools import wraps
from typing import Any

from ..seeding.seeder import Seeder
from ..seeding.stand_in import stand_in
from ..seeding.streams import Origin, Stream


def patch(seeder: Seeder, torch: Any) -> None:
    real_generator, real_manual_seed, default = torch.Generator, torch.manual_seed, torch.default_generator
    cpu_only = not (torch.backends.cuda.is_built() or torch.backends.mps.is_built() or _has_xpu(torch))
    # `torch.manual_seed` visits every kind of device, which takes far longer than seeding the CPU.
    seed_all = default.manual_seed if cpu_only else real_manual_seed

    class GeneratorStream(Stream):
        def seed(self, value: Any) -> None:
            real_generator.manual_seed(self.generator, value)

        def save(self) -> Any:
            return self.generator.get_state().tolist()

        def restore(self, state: Any) -> None:
            self.generator.set_state(torch.tensor(state, dtype=torch.uint8, device="cpu"))

    class DefaultStream(GeneratorStream):
        def seed(self, value: Any) -> None:
            seed_all(value)

        def save(self) -> Any:
            # CUDA starts lazily. A device that has drawn nothing must look the same before and after.
            devices = torch.cuda.default_generators
            drawn = {index: device.get_offset() for index, device in enumerate(devices)}
            return (
                default.initial_seed(),
                super().save(),
                {i: offset for i, offset in drawn.items() if offset},
            )

        def restore(self, state: Any) -> None:
            seed, cpu, offsets = state
            seed_all(seed)
            super().restore(cpu)
            for index, offset in offsets.items():
                torch.cuda.default_generators[index].set_offset(offset)

    @wraps(real_manual_seed)
    def manual_seed(seed: Any) -> Any:
        value, origin = seeder.choose(seed, default)
        generator = real_manual_seed(value)
        seeder.track(DefaultStream(default, origin))
        return generator

    @wraps(torch.seed)
    def seed_default() -> int:
        return int(manual_seed(None).initial_seed())

    def seed_generator(self: Any, seed: Any) -> Any:
        value, origin = seeder.choose(seed, self)
        real_generator.manual_seed(self, value)
        seeder.track(GeneratorStream(self, origin))
        return self

    def unpinning(real: Any) -> Any:
        @wraps(real)
        def seed_devices(seed: Any) -> None:
            # `torch.manual_seed` calls this too, with a seed that is already the trial's.
            is_kept = not seeder.unpin or seed is None or seed == default.initial_seed()
            real(seed if is_kept else seeder.choose(seed)[0])

        return seed_devices

    torch.manual_seed = torch.random.manual_seed = manual_seed
    torch.seed = torch.random.seed = seed_default
    torch.set_rng_state = torch.random.set_rng_state = seeder.watching_restores(torch.set_rng_state, default)
    torch.Generator = stand_in(
        real_generator,
        "torch",
        manual_seed=seed_generator,
        seed=lambda self: seed_generator(self, None).initial_seed(),
    )
    torch.cuda.manual_seed = unpinning(torch.cuda.manual_seed)
    torch.cuda.manual_seed_all = unpinning(torch.cuda.manual_seed_all)
    seeder.add_global(DefaultStream(default, Origin("torch")), seed_all)


def _has_xpu(torch: Any) -> bool:
    return bool(getattr(torch._C, "_has_xpu", False))
