"""The comparison functions that tests call, and the bound that each call states."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from . import arrays


class Bound(NamedTuple):
    rtol: float = 0.0
    atol: float = 0.0
    # True where the check allows the larger of the two terms, and not their sum.
    either: bool = False


class Api(NamedTuple):
    """`bound` takes the call's own arguments, and gives None for an inequality."""

    bound: Callable[..., Bound | None]
    # The keyword names of the two compared values.
    sides: tuple[str, str] = ("actual", "desired")
    upper: bool = True
    # Set for a function that answers True or False, and does not raise. The host knows it by this name.
    predicate: str = ""


def tolerances(default_rtol: float, default_atol: float) -> Callable[..., Bound]:
    def bound(
        _a: Any, _b: Any, rtol: Any = default_rtol, atol: Any = default_atol, *_: Any, **__: Any
    ) -> Bound:
        return Bound(arrays.largest(rtol), arrays.largest(atol))

    return bound


def exact(*_: Any, **__: Any) -> Bound:
    return Bound()


def ordering(*_: Any, **__: Any) -> None:
    return None


def of_approx(approx: Any) -> Bound:
    """The bound of a `pytest.approx`: an absolute one alone switches the relative default off."""
    relative = approx.rel if approx.rel is not None else 1e-6 if approx.abs is None else 0.0
    return Bound(float(relative), 1e-12 if approx.abs is None else float(approx.abs), either=True)


def of_predicate(function: Any) -> Api | None:
    """For `allclose` and its like, where a library owns it. A project's own is watched from the inside."""
    name, home = getattr(function, "__name__", ""), str(getattr(function, "__module__", "")).partition(".")[0]
    if home in ("math", "cmath"):
        return Api(_of_math, ("a", "b"), predicate="math.isclose")
    if home not in arrays.ADAPTERS:
        return None
    if "close" in name:
        return Api(tolerances(1e-5, 1e-8), ("a", "b"), predicate=name)
    return Api(exact, ("a1", "a2"), predicate=name)


def _of_math(_a: Any, _b: Any, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Bound:
    return Bound(rel_tol, abs_tol, either=True)
