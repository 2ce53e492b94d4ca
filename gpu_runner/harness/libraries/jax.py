"""JAX. Its checks are numpy's, and its arrays are measured on the host, where nothing has to compile."""

from __future__ import annotations

import contextlib
import inspect
import numbers
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from ..measuring import arrays
from ..measuring.alterations import Alteration
from ..measuring.patching import Patches
from ..seeding.seeder import Seeder
from ..seeding.streams import Stream
from .base import Library

# A perturbation would break what these promise, or they give whole numbers in a float's dtype.
_NOT_SMOOTH = ("dirichlet", "orthogonal", "ball", "rademacher", "binomial")


class _Key(Stream):
    """A key has no state, so making one counts as a draw from its seed."""

    readable = False

    def seed(self, value: Any) -> None:
        self.value = value

    def save(self) -> Any:
        return self.value

    def restore(self, state: Any) -> None:
        self.seed(state)


class Jax(Library):
    name = "jax"
    packages = ("jax", "jaxlib")
    random_module = "jax.random"

    def seed(self, seeder: Seeder, module: Any) -> None:
        def unpinning(make_key: Any) -> Callable[..., Any]:
            @wraps(make_key)
            def key(seed: Any, *args: Any, **options: Any) -> Any:
                if isinstance(seed, numbers.Integral):
                    seed, origin = seeder.choose(seed)
                    stream = _Key(object(), origin)
                    stream.seed(int(seed))
                    seeder.track(stream)
                return make_key(seed, *args, **options)

            return key

        for name in ("PRNGKey", "key"):
            if hasattr(module, name):
                setattr(module, name, unpinning(getattr(module, name)))

    @property
    def xp(self) -> Any:
        return sys.modules["numpy"]

    def plain(self, value: Any) -> Any:
        """Raises TypeError inside a trace, so that no alteration is ever compiled into a cached function."""
        return self.xp.asarray(value)

    def on_host(self, value: Any) -> Any:
        return self.plain(value)

    def perturb(self, value: Any, amount: float, dtype: str, salt: int) -> Any:
        return sys.modules["jax"].device_put(super().perturb(self.plain(value), amount, dtype, salt))

    def intercept(self, alteration: Alteration, patches: Patches) -> None:
        samplers = {}
        for function in filter(inspect.isfunction, vars(sys.modules["jax.random"]).values()):
            signature = inspect.signature(function)
            if "dtype" in signature.parameters and next(iter(signature.parameters)) == "key":
                samplers[id(function)] = self._sampler(function, signature, alteration)
        patches.rebind(lambda value: samplers.get(id(value)))

    def forget_traces(self) -> None:
        sys.modules["jax"].clear_caches()

    def _sampler(self, function: Any, signature: inspect.Signature, alteration: Alteration) -> Any:
        jax = sys.modules["jax"]

        @wraps(function)
        def sample(*args: Any, **kwargs: Any) -> Any:
            if not (alteration.widening and self.switched and not alteration.paused):
                return alteration.draw(function, args, kwargs, function.__name__ not in _NOT_SMOOTH)
            # A key gives other numbers in 64 bits, so the draw is made as before and widened afterwards.
            call = signature.bind(*args, **kwargs)
            for name, value in call.arguments.items():
                if name == "dtype" and value is not None:
                    call.arguments[name] = self.xp.dtype(str(self.xp.dtype(value)).replace("64", "32"))
                elif name != "key" and arrays.library(value) and arrays.precision(value) == "float64":
                    call.arguments[name] = value.astype("float32")
            with _x64(jax, False):
                value = alteration.draw(function, call.args, call.kwargs)
            return self.widen(value) if arrays.precision(value) else value

        return sample

    @contextlib.contextmanager
    def altering(self, alteration: Alteration) -> Iterator[None]:
        jax = sys.modules["jax"]
        self.switched = alteration.widening and not jax.config.jax_enable_x64
        alteration.altered += self.switched
        with contextlib.ExitStack() as modes:
            if self.switched:
                modes.enter_context(_x64(jax, True))
            if alteration.kind == "accumulate":
                # A `scan` then runs as a Python loop, whose sums can be seen.
                modes.enter_context(jax.disable_jit())
            yield


@contextlib.contextmanager
def _x64(jax: Any, enabled: bool) -> Iterator[None]:
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", enabled)
    try:
        yield
    finally:
        jax.config.update("jax_enable_x64", before)
