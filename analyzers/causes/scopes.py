"""What a patch may use in the frames around a failing check."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Scope:
    """The variables of one frame, as a failing check saw them."""

    # Values narrower than float64, each with its library.
    narrow: dict[str, Literal["numpy", "torch", "cupy", "jax"]] = field(default_factory=dict)
    # Variables that hold a dtype: how it is spelled, and its name.
    dtypes: dict[str, tuple[Literal["str", "numpy", "torch", "jax"], str]] = field(default_factory=dict)
    callee_parameters: tuple[str, ...] = ()
    callee_takes_any_keyword: bool = False
    # The functions that it names, each with a parameter whose default may be a sample count.
    default_counts: tuple[tuple[str, str, int], ...] = ()
    # These tell which branch or parameter row was taken. A label is a string, a shape or a function's name.
    numbers: dict[str, float] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    # The class of `self`, then its bases.
    classes: tuple[str, ...] = ()
    callee_numbers: dict[str, float] = field(default_factory=dict)
