"""PyTorch. A dispatch mode sees every operation, in modules, installed code and backward passes alike."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import wraps
from typing import Any, ClassVar

from ..measuring import arrays
from ..measuring.alterations import Alteration
from ..measuring.bounds import Api, Bound, tolerances
from ..measuring.patching import Patches
from ..seeding.for_torch import default_seeder
from ..seeding.seeder import Seeder
from ..seeding.stand_in import stand_in
from ..seeding.streams import Origin, Stream
from .base import Library

# torch.testing.assert_close's defaults, as (rtol, atol).
_DEFAULTS = {
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
    "float32": (1.3e-6, 1e-5),
    "float64": (1e-7, 1e-7),
}
_SMOOTH_DRAWS = (
    "rand",
    "randn",
    "uniform",
    "normal",
    "log_normal",
    "exponential",
    "cauchy",
    "standard_gamma",
)
_OTHER_DRAWS = ("bernoulli", "multinomial", "randint", "random", "randperm", "poisson", "sample_dirichlet")


def _close(a: Any, b: Any, *_: Any, rtol: Any = None, atol: Any = None, **__: Any) -> Bound:
    if rtol is None or atol is None:
        while isinstance(a, (list, tuple, dict)):
            a = next(iter(a.values() if isinstance(a, dict) else a))
        rtol, atol = _DEFAULTS.get(arrays.narrowest(arrays.precision(a), arrays.precision(b)) or "", (0, 0))
    return Bound(float(rtol), float(atol))


class Torch(Library):
    name = "torch"
    packages = ("torch",)
    random_module = "torch"
    checks: ClassVar[dict[str, dict[str, Api]]] = {
        "torch.testing": {"assert_close": Api(_close, ("actual", "expected"))},
        "torch.testing._internal.common_utils": {"TestCase.assertEqual": Api(_close, ("x", "y"))},
        "torch.autograd.gradcheck": {
            "_allclose_with_type_promotion": Api(tolerances(0, 0), ("a", "b"), predicate="gradcheck")
        },
    }

    def __init__(self) -> None:
        # The dtype of each draw in the last trial that was not widened. It decides what a generator gives.
        self.drawn_dtypes: list[Any] = []

    def seed(self, seeder: Seeder, module: Any) -> None:
        _seed(seeder, module)

    def plain(self, value: Any) -> Any:
        return value.detach()

    def on_host(self, value: Any) -> Any:
        return (self.widen(value) if arrays.precision(value) else value).numpy(force=True)

    def together(self, left: Any, right: Any) -> list[Any]:
        torch, device = self.xp, (left if arrays.library(left) == "torch" else right).device
        dtypes = [torch.float64 if isinstance(side, float) else None for side in (left, right)]
        sides = [torch.as_tensor(side, dtype=dtype) for side, dtype in zip((left, right), dtypes)]
        return [side.detach().to_dense().to(device) for side in sides]

    def cast(self, value: Any, dtype: Any) -> Any:
        return value.to(getattr(self.xp, dtype) if isinstance(dtype, str) else dtype)

    def perturb(self, value: Any, amount: float, dtype: str, salt: int) -> Any:
        moved = super().perturb(value.detach(), amount, dtype, salt)
        # Gradients must still reach the tensor that the test holds.
        return value + (moved - value.detach()) if value.requires_grad else moved

    def intercept(self, alteration: Alteration, patches: Patches) -> None:
        """The mode does it all."""

    @contextlib.contextmanager
    def altering(self, alteration: Alteration) -> Iterator[None]:
        torch, operations = self.xp, _Operations(self, alteration)
        default = torch.get_default_dtype()

        class Mode(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc,name-defined]
            @classmethod
            def _should_skip_dynamo(cls) -> bool:
                # Skipping it would import it, which takes seconds.
                return False

            def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
                if torch.is_inference_mode_enabled() and not alteration.paused:
                    # Autograd is what usually takes `to` or `linear` apart into the operations below.
                    with self:
                        if (result := op.decompose(*args, **(kwargs or {}))) is not NotImplemented:
                            return result
                return operations.run(op, args, kwargs or {})

        if alteration.widening:
            alteration.altered += default != torch.float64
            torch.set_default_dtype(torch.float64)
        else:
            self.drawn_dtypes = []
        try:
            with Mode():
                yield
        finally:
            if alteration.widening:
                torch.set_default_dtype(default)


class _Operations:
    """Runs one trial's operations, as its alteration wants them."""

    def __init__(self, library: Torch, alteration: Alteration) -> None:
        self.library = library
        self.alteration = alteration
        self.dtypes = iter(library.drawn_dtypes)

    def run(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name, alteration = op.overloadpacket.__name__, self.alteration
        if alteration.paused:
            return op(*args, **kwargs)
        drawn = name.strip("_").removesuffix("_like")
        if drawn in _SMOOTH_DRAWS or drawn in _OTHER_DRAWS:
            return self._draw(op, args, kwargs, drawn in _SMOOTH_DRAWS)
        result = self._widened(op, name, args, kwargs) if alteration.widening else op(*args, **kwargs)
        if name.startswith(("empty", "new_empty")) and (pattern := alteration.filling(result)) is not None:
            result.fill_(pattern)
        if alteration.widening:
            _mark(result, _rounding_of([result, *args]))
        return result

    def _draw(self, op: Any, args: Any, kwargs: dict[str, Any], smooth: bool) -> Any:
        target = kwargs.get("out", args[0] if args else None) if op._schema.is_mutable else None
        dtype = next(self.dtypes, None) if self.alteration.widening else None
        if dtype is not None:
            args = [
                value.to(dtype) if arrays.library(value) and arrays.precision(value) else value
                for value in args
            ]
            if smooth and any(argument.name == "dtype" for argument in op._schema.arguments):
                kwargs = {**kwargs, "dtype": dtype}
        value = self.alteration.draw(op, args, kwargs, smooth)
        if not self.alteration.widening:
            floats = [one for one in (value, *args) if arrays.library(one) and arrays.precision(one)]
            self.library.drawn_dtypes.append(floats[0].dtype if floats else None)
        if target is not None:
            return target if value is target else target.copy_(value)
        return _mark(self._wide(value), arrays.precision(value)) if self.alteration.widening else value

    def _widened(self, op: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
        torch, named = self.library.xp, arrays.named_precision(kwargs.get("dtype"))
        if name == "lift_fresh":
            return self._wide(op(*args, **kwargs))
        # A gradient has to come back in the dtype of a leaf that was made before the trial.
        if op.is_view or (name == "_to_copy" and torch._C._current_graph_task_id() != -1):
            return op(*args, **kwargs)
        if name == "_to_copy":
            before = _rounding_of(args)
            is_rounded = before is not None and arrays.narrowest(before, named) == before
            if named and arrays.is_narrow(named) and self.alteration.keeps_rounding(named, is_rounded):
                return _mark(self._wide(op(*args, **kwargs)), arrays.narrowest(before, named))
        if named and arrays.is_narrow(named) and named not in arrays.QUANTISED:
            kwargs = {**kwargs, "dtype": torch.complex128 if kwargs["dtype"].is_complex else torch.float64}
        if op._schema.is_mutable and args and arrays.is_narrow(dtype := arrays.precision(args[0])):
            if dtype not in arrays.QUANTISED:
                self.alteration.leaked(name)
            return op(*args, **kwargs)
        return op(*map(self._wide, args), **kwargs)

    def _wide(self, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return type(value)(map(self._wide, value))
        if not arrays.is_narrow(arrays.precision(value)):
            return value
        self.alteration.altered += 1
        return self.library.widen(value)


def _rounding_of(values: Any) -> str | None:
    """The half precision in which the data behind these tensors was made."""
    if isinstance(values, (list, tuple)):
        return arrays.narrowest(*map(_rounding_of, values))
    return getattr(values, "_numflake_rounding", None)


def _mark(result: Any, dtype: str | None) -> Any:
    for tensor in result if isinstance(result, (list, tuple)) else (result,):
        if arrays.is_low(dtype) and arrays.library(tensor):
            tensor._numflake_rounding = dtype
    return result


def _seed(seeder: Seeder, torch: Any) -> None:
    """The default generators, and `torch.Generator`."""
    real_generator, real_manual_seed, default = torch.Generator, torch.manual_seed, torch.default_generator
    seed_all = default_seeder(torch)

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
