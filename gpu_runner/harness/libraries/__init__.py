"""One adapter for each array library, which holds all that the harness knows of it."""

from ..measuring.arrays import ADAPTERS
from .cupy import CuPy
from .jax import Jax
from .numpy import NumPy
from .python import Python
from .torch import Torch

__all__ = ["ADAPTERS"]

ADAPTERS.update({library.name: library for library in (Torch(), CuPy(), Jax(), NumPy(), Python())})
