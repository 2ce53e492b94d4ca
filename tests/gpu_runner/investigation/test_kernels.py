"""Kernels in low precision under home-made checks. numpy's float16 stands in, since it starts quickly."""

import pytest

from gpu_runner.investigation.investigate import investigate
from tests.support.trials import Project

KERNELS = """
    import numpy as np

    def matmul(a, b, tile=1):
        assert a.dtype == np.float16, "no kernel for this dtype"
        whole = len(b) // tile * tile
        return (a[:, :whole].astype(np.float32) @ b[:whole].astype(np.float32)).astype(np.float16)

    def scale_into(out, x, last_tile=0.0):
        assert x.dtype == np.float16, "no kernel for this dtype"
        out[:] = x * np.float16(0.3) * np.float16(3)
        out[:, -2:] += np.float16(last_tile) * x[:, :2]

    def quantise(x, to_whole):
        scale = abs(x).max() / 127
        return to_whole(x / scale).astype(np.int8), scale

    def last_best(scores, skipped=0):
        return scores.shape[1] - 1 - skipped - scores[:, ::-1][:, skipped:].argmax(1)

    def segment_sums(rows, segments):
        out = np.zeros((2, rows.shape[1]), rows.dtype)
        for segment, row in zip(segments, rows):
            out[segment] += row
        return out

    def column_sums(rows):
        return rows.sum(axis=0)

    def counts(segments):
        out = np.empty(8, int)
        seen, times = np.unique(segments, return_counts=True)
        out[seen] = times
        return out

    def scattered_sums(rows, segments):
        out = np.zeros((2, rows.shape[1]), rows.dtype)
        np.add.at(out, segments, rows)
        return out
"""
HEAD = """
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from kernels import *

def half(*shape):
    return np.random.randn(*shape).astype(np.float16)

def cosine(a, b):
    a, b = a.astype(float).ravel(), b.astype(float).ravel()
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

def mismatches(a, b, rtol, atol):
    return (abs(a - b) > atol + rtol * abs(b)).sum()

def test_it():
"""
PRODUCT = "expected = a.astype(np.float32) @ b.astype(np.float32)"


def run(tmp_path, *lines):
    source = HEAD + "".join(f"    {line}\n" for line in lines)
    return investigate(Project(tmp_path, source, kernels=KERNELS).subject(), budget=3000)


@pytest.mark.parametrize(
    ("check", "changed"),
    [
        ("cosine(matmul(a, b), expected) > 0.99999997", "> 0.9999999"),
        ("np.isclose(matmul(a, b), expected, rtol=3e-4, atol=0).mean() > 0.72", ".mean() > 0."),
        ("mismatches(matmul(a, b), expected, rtol=4.4e-4, atol=1e-4) == 0", "atol=1e-4) == 0"),
    ],
    ids=["cosine", "share", "count"],
)
def test_a_kernel_that_takes_no_float64_is_judged_by_its_reference(tmp_path, check, changed):
    result = run(tmp_path, "a, b = half(4, 32), half(32, 8)", PRODUCT, f"assert {check}")
    assert (result.cause, result.fix.proven, result.distances.dtype) == ("tolerance", True, "float16")
    assert result.distances.reference == 0 < result.distances.code <= 0.5
    [added] = [line for line in result.fix.patch.splitlines() if line.startswith("+ ")]
    assert changed in added


def test_arrays_that_only_meet_on_the_way_to_a_limit_are_not_its_two_sides(tmp_path):
    result = run(
        tmp_path,
        "a = np.random.rand(3, 3)",
        "total = np.dot(a, a.T).sum()",
        "assert total / 7 * 7 <= total",
    )
    assert result.cause == "threshold"


def test_a_dropped_tile_under_a_cosine_is_a_bug(tmp_path):
    check = "assert cosine(matmul(a, b, tile=32), expected) > 0.996"
    result = run(tmp_path, "a, b = half(4, 257), half(257, 8)", PRODUCT, check)
    assert (result.cause, result.fix) == ("bug", None)
    assert "With a size of 512 in place of 257" in result.explanation


@pytest.mark.parametrize(("last_tile", "atol", "cause"), [(0, 2.4e-3, "tolerance"), (0.004, 9e-3, "bug")])
def test_a_wrong_edge_is_told_from_rounding_and_named(tmp_path, last_tile, atol, cause):
    result = run(
        tmp_path,
        "x, out = half(4, 64), np.zeros((4, 64), np.float16)",
        f"scale_into(out, x, {last_tile})",
        f"assert_allclose(out, x.astype(np.float32) * 0.9, rtol=0, atol={atol})",
    )
    assert result.cause == cause
    assert ("`[:, 62:64]` of an array of shape (4, 64)" in result.explanation) == (cause == "bug")


@pytest.mark.parametrize(
    ("to_whole", "atol", "cause", "words"),
    [("round", 0.013, "tolerance", "ULP in int8"), ("trunc", 0.026, "approximation", "too small on average")],
)
def test_quantising_is_rounding_unless_it_is_biased(tmp_path, to_whole, atol, cause, words):
    result = run(
        tmp_path,
        "x = np.random.randn(200).astype(np.float32)",
        f"steps, scale = quantise(x, np.{to_whole})",
        f"assert_allclose(steps * scale, x, rtol=0, atol={atol})",
    )
    assert (result.cause, result.flaky) == (cause, cause == "tolerance")
    assert words in result.explanation


@pytest.mark.parametrize(("skipped", "cause"), [(0, "threshold"), (1, "bug")])
def test_indices_may_differ_only_at_a_tie(tmp_path, skipped, cause):
    check = f"assert_array_equal(last_best(scores, {skipped}), scores.argmax(1))"
    result = run(tmp_path, "scores = np.random.rand(4, 64).astype(np.float16)", check)
    assert result.cause == cause
    assert bool(result.fix and result.fix.proven and "take_along_axis" in result.fix.patch) == (not skipped)


@pytest.mark.parametrize(
    ("total", "line"),
    [
        ("segment_sums(rows, [0, 1] * 64)[0]", 24),
        ("column_sums(rows[::2])", 28),
        ("scattered_sums(rows, [0, 1] * 64)[0]", 38),
    ],
)
def test_a_half_precision_sum_is_found_in_a_buffer_and_in_numpy(tmp_path, total, line):
    check = f"assert_allclose({total}, rows[::2].sum(axis=0, dtype=float), rtol=2.5e-3)"
    result = run(tmp_path, "rows = np.random.rand(128, 8).astype(np.float16)", check)
    assert result.cause == "bug"
    assert f"`kernels.py:{line}` adds 64 terms in float16" in result.explanation


def test_unwritten_integers_are_found(tmp_path):
    result = run(
        tmp_path,
        "segments = np.random.randint(8, size=32)",
        "np.full(8, 7)",
        "assert_array_equal(counts(segments), np.bincount(segments, minlength=8))",
    )
    assert result.headline == "real bug: memory is read before it is written"
    assert "`kernels.py:31`" in result.explanation
