"""The number formats that a value may pass through."""

from typing import Literal

from analyzers.failures.error_size import EPSILON

Dtype = Literal[
    "int4", "int8", "float8_e5m2", "float8_e5m2fnuz", "float8_e4m3fn", "float8_e4m3fnuz",
    "bfloat16", "float16", "float32", "float64",
]  # fmt: skip


def narrowest_dtype(*dtypes: Dtype | None) -> Dtype:
    known: list[Dtype] = ["float64", *(dtype for dtype in dtypes if dtype)]
    return max(known, key=lambda dtype: EPSILON[dtype])


def is_low(dtype: Dtype) -> bool:
    """Narrower than float32. A few ULP are then a percent or more, so size alone cannot show rounding."""
    return dtype not in ("float32", "float64")


def is_quantised(dtype: Dtype) -> bool:
    """float8 and scaled integers. Nobody casts to them by accident, and no experiment undoes them."""
    return dtype.startswith(("int", "float8"))
