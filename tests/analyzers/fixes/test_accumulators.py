import pytest

from analyzers.fixes.accumulators import widen_accumulators
from analyzers.fixes.source import Sources

KERNEL = """import triton
import triton.language as tl

@triton.jit
def kernel(a, b, n):
    offset = 0
    acc = tl.zeros((16,), dtype={dtype})
    for _ in range(n):
        {step}
        offset += 16
"""


def edits(dtype, step):
    found = widen_accumulators(Sources({"k.py": KERNEL.format(dtype=dtype, step=step)}))
    return [(line, [text.strip() for text in texts["k.py"].splitlines()[6:9:2]]) for line, texts in found]


@pytest.mark.parametrize(
    ("step", "widened"),
    [
        ("acc += a", "acc += a"),
        ("acc = (acc + a).to(a.dtype)", "acc = (acc + a).to(tl.float32)"),
        ("acc = tl.dot(a, b, acc, out_dtype=tl.float16)", "acc = tl.dot(a, b, acc, out_dtype=tl.float32)"),
    ],
)
def test_a_narrow_accumulator_moves_to_float32_and_no_line_moves(step, widened):
    start = "acc = tl.zeros((16,), dtype=a.dtype).to(tl.float32)"
    assert edits("a.dtype", step) == [(("k.py", 9), [start, widened])]


@pytest.mark.parametrize(
    ("dtype", "step"), [("tl.float32", "acc += a"), ("a.dtype", "acc = tl.maximum(acc, a)")]
)
def test_a_wide_sum_and_a_maximum_are_left_alone(dtype, step):
    assert edits(dtype, step) == []
