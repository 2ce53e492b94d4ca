"""One view of Python floats and of every library's arrays."""

from __future__ import annotations

import contextlib
import math
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..libraries.base import Library

_FLOAT8 = {
    "float8_e4m3fn": 2.0**-3,
    "float8_e4m3fnuz": 2.0**-3,
    "float8_e5m2": 2.0**-2,
    "float8_e5m2fnuz": 2.0**-2,
}
_FLOATS = {**_FLOAT8, "bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-23, "float64": 2.0**-52}
# Nobody casts to these by accident. An integer's epsilon is its step, beside the largest value.
QUANTISED = {**_FLOAT8, "int4": 2.0**-3, "int8": 2.0**-7}
EPSILON = {**QUANTISED, **_FLOATS}
_SPELLINGS = {
    "f2": "float16",
    "f4": "float32",
    "f8": "float64",
    "complex64": "float32",
    "complex128": "float64",
}
# Filled by the `libraries` package. Where two libraries' values meet, the earlier one computes.
ADAPTERS: dict[str, Library] = {}
_library_by_type: dict[type, str | None] = {}
_precision_by_dtype: dict[Any, str | None] = {}


def library(value: Any) -> str | None:
    """The library that an array or array scalar belongs to."""
    kind = type(value)
    if kind not in _library_by_type:
        roots = {str(base.__module__).partition(".")[0] for base in kind.__mro__}
        is_array = hasattr(kind, "dtype") and hasattr(kind, "shape")
        owners = (name for name, adapter in ADAPTERS.items() if roots.intersection(adapter.packages))
        _library_by_type[kind] = next(owners, None) if is_array else None
    return _library_by_type[kind]


def adapter(value: Any) -> Library:
    return ADAPTERS[library(value) or "python"]


def precision(value: Any) -> str | None:
    """The float type of a value, or of its real part; None for what is not floating point."""
    if library(value) is None:
        return "float64" if isinstance(value, (float, complex)) else None
    if value.dtype not in _precision_by_dtype:
        _precision_by_dtype[value.dtype] = named_precision(value.dtype)
    return _precision_by_dtype[value.dtype]


def named_precision(dtype: Any) -> str | None:
    """The float type that a dtype, a scalar type or a string names."""
    if isinstance(dtype, type):
        name = dtype.__name__
    elif isinstance(dtype, str) or any(base.__name__ == "dtype" for base in type(dtype).__mro__):
        name = str(dtype).rpartition(".")[2]
    else:
        return None
    name = _SPELLINGS.get(name, name)
    return name if name in _FLOATS else None


def is_narrow(name: str | None) -> bool:
    return name is not None and name != "float64"


def is_low(name: str | None) -> bool:
    """Narrower than float32."""
    return name not in (None, "float32", "float64")


def narrowest(*names: str | None) -> str | None:
    return max((name for name in names if name), key=EPSILON.__getitem__, default=None)


def is_complex(value: Any) -> bool:
    return isinstance(value, complex) or "complex" in str(getattr(value, "dtype", ""))


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float, complex)) or library(value) is not None


def size(value: Any) -> int:
    return math.prod(value.shape) if library(value) else 1


def largest(value: Any) -> float:
    magnitude = abs(adapter(value).plain(value))
    return float(magnitude.max() if library(magnitude) else magnitude)


def fingerprint(value: Any) -> bytes:
    """The same for arrays that hold the same values in the same dtype."""
    return bytes(adapter(value).on_host(value).tobytes())


def quiet() -> Any:
    """A test may have told numpy to raise on overflow; measuring must not trip that."""
    numpy = sys.modules.get("numpy")
    return numpy.errstate(all="ignore") if numpy else contextlib.nullcontext()
