"""What the harness asks of an array library. The defaults suit one that follows numpy."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

from ..measuring import arrays
from ..measuring.alterations import Alteration
from ..measuring.bounds import Api
from ..measuring.patching import Patches
from ..seeding.seeder import Seeder

_NOT_DRAWS = ("seed", "get_state", "set_state", "spawn", "shuffle", "bytes")
# They hand back the caller's own values.
_SELECTIONS = ("choice", "permutation", "permuted")


class Library:
    name: str
    # The top-level packages of its array types and of its own code.
    packages: tuple[str, ...] = ()
    # Once this module has loaded, `seed` gets it.
    random_module: str
    # Its checks, by module and then by dotted name.
    checks: ClassVar[dict[str, dict[str, Api]]] = {}

    def seed(self, seeder: Seeder, module: Any) -> None:
        """Hand every generator's seed to the seeder, which gives the trial's and lifts pins."""
        raise NotImplementedError

    @property
    def xp(self) -> Any:
        """The module that does the arithmetic of measuring."""
        return sys.modules[self.name]

    def plain(self, value: Any) -> Any:
        """The numbers alone, as an array of `xp`."""
        return value

    def on_host(self, value: Any) -> Any:
        """As a numpy array."""
        return value

    def together(self, left: Any, right: Any) -> list[Any]:
        """Two values of any library, as arrays of `xp` on one device."""
        sides = [self.xp.asarray(arrays.adapter(side).plain(side)) for side in (left, right)]
        if any(side.dtype.kind not in "biufc" and not arrays.precision(side) for side in sides):
            raise TypeError("not numbers")
        return sides

    def cast(self, value: Any, dtype: Any) -> Any:
        return value.astype(dtype)

    def widen(self, value: Any) -> Any:
        return self.cast(value, "complex128" if arrays.is_complex(value) else "float64")

    def perturb(self, value: Any, amount: float, dtype: str, salt: int) -> Any:
        """Move each element by up to `amount` of itself. Equal ones move alike, so ties and zeros survive."""
        xp, wide = self.xp, self.widen(value)
        # Values that will tie once the test casts them to `dtype` must tie here too.
        if not arrays.is_complex(value) and hasattr(xp, dtype) and dtype not in arrays.QUANTISED:
            rounded = self.widen(self.cast(value, dtype))
            wide = xp.where(xp.isfinite(rounded) & (rounded != 0), rounded, wide)
        share = amount * xp.cos(xp.frexp(abs(wide))[0] * turns(salt))
        moved = wide * (1 + share)
        if dtype.startswith("int"):
            # On a grid of integers a small value has the same step as a large one.
            moved = abs(abs(wide) + share * abs(wide).max()) * xp.sign(wide)
        # A probability must stay one.
        stays = ~xp.isfinite(wide) | ((abs(wide) <= 1) & (abs(moved) >= 1))
        return self.cast(xp.where(stays, self.widen(value), moved), value.dtype)

    def intercept(self, alteration: Alteration, patches: Patches) -> None:
        """Report draws and allocations to the alteration, for a whole run."""
        random = sys.modules.get(self.random_module)
        if random:
            kinds = [kind for kind in random.RandomState.__mro__ if "rand" in vars(kind)]
            intercept_draws([*kinds, random.Generator], alteration, patches)
        fillers = {id(real): _filling(real, alteration) for real in (self.xp.empty, self.xp.empty_like)}
        patches.rebind(lambda value: fillers.get(id(value)))

    def forget_traces(self) -> None:
        """Make a compiled function run its Python code again."""

    def altering(self, alteration: Alteration) -> contextlib.AbstractContextManager[Any]:
        """The library's own modes, for one trial."""
        return contextlib.nullcontext()


def turns(salt: int) -> float:
    """The cosine of a mantissa times this is a hash of it."""
    return 1e11 * math.sqrt(2 + salt)


def intercept_draws(
    kinds: list[type], alteration: Alteration, patches: Patches, names: tuple[str, ...] = ()
) -> None:
    """Wrap the generators' methods: those named, or else all."""

    def wrap(method: Any, smooth: bool) -> Callable[..., Any]:
        return wraps(method)(lambda *args, **kwargs: alteration.draw(method, args, kwargs, smooth))

    for kind in kinds:
        for name in names or list(vars(kind)):
            if name[0] != "_" and name not in _NOT_DRAWS and callable(method := getattr(kind, name)):
                patches.set(kind, name, wrap(method, name not in _SELECTIONS))

    def bound_anew(value: Any) -> Any:
        is_method = "method" in type(value).__name__ and callable(value)
        is_ours = is_method and isinstance(getattr(value, "__self__", None), tuple(kinds))
        return getattr(value.__self__, value.__name__, None) if is_ours else None

    patches.rebind(bound_anew)


def _filling(allocate: Any, alteration: Alteration) -> Callable[..., Any]:
    @wraps(allocate)
    def filled(*args: Any, **kwargs: Any) -> Any:
        fresh = allocate(*args, **kwargs)
        if (pattern := alteration.filling(fresh)) is not None:
            fresh.fill(pattern)
        return fresh

    return filled
