"""Reading and editing checks in C++, Java and Scala."""

# ruff: noqa: E501

import pytest

from analyzers.fixes.compiled.comparisons import comparisons_in
from analyzers.fixes.compiled.sides import Sides
from analyzers.fixes.compiled.syntax import Source, code
from analyzers.fixes.compiled.tolerance import Rewriting
from analyzers.fixes.compiled.widening import all_in_double, reference_in_double

FRAMES = {
    "cc": '#include <cmath>\nTEST_CASE("a b") {\n  %s\n}\n',
    "java": "class T {\n  void t() {\n  %s\n  }\n}\n",
    "scala": 'class T extends Suite {\n  test("a b") {\n  %s\n  }\n}\n',
}


def sides_of(suffix, body):
    source = Source(f"t.{suffix}", FRAMES[suffix] % body)
    return Sides(source, comparisons_in(source)[-1])


def body_of(suffix, text):
    before, _, after = FRAMES[suffix].partition("%s")
    return text and " ".join(text.removeprefix(before).removesuffix(after).split())


@pytest.mark.parametrize(
    ("suffix", "before", "after"),
    [
        ("cc", 'ASSERT_NEAR(ref[i], y, kTol) << "i";', 'ASSERT_NEAR(ref[i], y, kTol + 3e-7 * std::abs(ref[i])) << "i";'),
        ("cc", "EXPECT_FLOAT_EQ(y, x);", "EXPECT_NEAR(y, x, 3e-7f * std::abs(x));"),
        ("cc", "EXPECT_EQ(y, f(x));", "const auto expected = f(x); EXPECT_NEAR(y, expected, 3e-7f * std::abs(expected));"),
        ("cc", "EXPECT_GT(1e-6, fabs(y - x));", "EXPECT_GT(1e-6 + 3e-7f * std::abs(x), fabs(y - x));"),
        ("cc", "CHECK(y == Catch::Approx(x).margin(m));", "CHECK(y == Catch::Approx(x).epsilon(3e-7f).margin(m));"),
        ("cc", "CHECK_THAT(y, WithinRel(x, 1e-8f));", "CHECK_THAT(y, WithinRel(x, 3e-7f));"),
        ("cc", "CHECK(y == x + z);", "CHECK(std::abs(y - (x + z)) <= 3e-7f * std::abs(x + z));"),
        ("cc", "BOOST_CHECK_CLOSE(y, x, 1e-6f);", "BOOST_CHECK_CLOSE(y, x, 3e-5f);"),
        ("cc", "BOOST_TEST(y == x, tt::tolerance(1e-8f));", "BOOST_TEST(y == x, tt::tolerance(3e-7f));"),
        ("java", 'assertEquals("at " + i, x, y, 0f);', 'assertEquals("at " + i, x, y, 3e-7f * Math.abs(x));'),
        ("java", 'Assertions.assertEquals(x, y, () -> "m");', 'Assertions.assertEquals(x, y, 3e-7f * Math.abs(x), () -> "m");'),
        ("scala", "y should be (x +- 1e-6f)", "y should be (x +- (1e-6f + 3e-7f * math.abs(x)))"),
        ("scala", "y shouldBe x +- tol", "y shouldBe x +- (tol + 3e-7f * math.abs(x))"),
        ("scala", "assert(y === (x +- tol))", "assert(y === (x +- (tol + 3e-7f * math.abs(x))))"),
        ("scala", "assert((y - x).abs < tol)", "assert((y - x).abs < tol + 3e-7f * math.abs(x))"),
        # There is no statement to put a name before, and the call must not run twice.
        ("cc", "for (auto y : ys) EXPECT_NEAR(y, next(), 1e-6);", None),
        ("java", "assertArrayEquals(xs, ys, 1e-6f);", None),
        ("cc", "EXPECT_NEAR(y, 1.0, 1e-6);", None),
    ],
)  # fmt: skip
def test_a_relative_bound_is_written_in_the_way_of_the_framework(suffix, before, after):
    sides = sides_of(suffix, before)
    reference = 1 if sides.reference is None else sides.reference

    text = Rewriting(sides.source, sides.comparison, reference, "float32").with_bound(3e-7, None)

    assert body_of(suffix, text) == after


@pytest.mark.parametrize(
    "heading",
    ["TYPED_TEST(A, B)", "template <class T>\nvoid f(T x)", 'TEMPLATE_TEST_CASE("a", "", float, double)'],
)
def test_a_test_of_several_types_gets_a_bound_in_epsilons(heading):
    source = Source("t.cc", heading + " { CHECK(fabs(y - x) < 1e-6); }")
    [check] = comparisons_in(source)

    text = Rewriting(source, check, 1, "float32").with_bound(3e-7, None)

    assert "1e-6 + 3 * std::numeric_limits<decltype(std::abs(x))>::epsilon() * std::abs(x))" in text
    assert Sides(source, check).is_shared(with_reference=False)
    assert not sides_of("cc", "EXPECT_EQ(y, x);").is_shared(with_reference=False)


def test_an_edit_keeps_line_ends_and_other_alphabets_and_includes_what_it_uses():
    text = "#include <array>\r\n#include <vector>\r\n// µ\r\nTEST(A, B) {\r\n\tEXPECT_EQ(y, f(x));\r\n}\r\n"
    source = Source("t.cc", text)

    assert Rewriting(source, comparisons_in(source)[0], 1, "float64").with_bound(4e-16, None) == (
        "#include <array>\r\n#include <cmath>\r\n#include <vector>\r\n// µ\r\nTEST(A, B) {\r\n"
        "\tconst auto expected = f(x);\r\n\tEXPECT_NEAR(y, expected, 4e-16 * std::abs(expected));\r\n}\r\n"
    )


@pytest.mark.parametrize(
    ("suffix", "check"),
    [
        ("java", "Helpers.assertEquals(x, y, 7);"),
        ("cc", "CHECK(y != Approx(x));"),
        ("cc", "EXPECT_TRUE(Close(y, x));"),
        ("cc", "// EXPECT_NEAR(y, x, 1e-6);"),
    ],
)
def test_what_may_mean_something_else_is_not_read(suffix, check):
    assert comparisons_in(Source(f"t.{suffix}", FRAMES[suffix] % check)) == []


@pytest.mark.parametrize(
    ("suffix", "body", "reference"),
    [
        ("java", "assertEquals(a, b, 0f);", "a"),
        ("java", "assertEquals(got, want, 0f);", "want"),
        ("cc", "float a = NaiveSum(x), b = Sum(x); EXPECT_EQ(a, b);", "a"),
        ("cc", "EXPECT_NEAR(1.0, total, 1e-6);", "1.0"),
        ("cc", "EXPECT_EQ(a, b);", None),
    ],
)
def test_names_tell_the_reference_before_the_order_of_the_arguments(suffix, body, reference):
    sides = sides_of(suffix, body)

    assert (None if sides.reference is None else code(sides.values[sides.reference])) == reference


@pytest.mark.parametrize(
    ("suffix", "before", "after"),
    [
        (
            "cc",
            "float y = 0; y += g(); float ref = 0; for (float v : x) ref += v; EXPECT_EQ(y, ref);",
            "float y = 0; y += g(); double ref = 0; for (float v : x) ref += v; EXPECT_EQ(y, static_cast<float>(ref));",
        ),
        (
            "scala",
            "val step = 0.1f; val result = (a until b by step).toArray; assert(reldiff(result, f(a)) <= 1e-4f)",
            "val step = 0.1f; val result = (a.toDouble until b.toDouble by step.toDouble).map(_.toFloat).toArray; assert(reldiff(result, f(a)) <= 1e-4f)",
        ),
        (
            "scala",
            "val expected = xs.scanLeft(0f)(_ + _); y shouldBe expected(i) +- t",
            "val expected = xs.scanLeft(0.0)(_ + _).map(_.toFloat); y shouldBe expected(i) +- t",
        ),
        ("scala", "var ref = 0; ref += 1; y shouldBe ref", None),
    ],
)  # fmt: skip
def test_only_the_reference_s_sums_become_double(suffix, before, after):
    assert body_of(suffix, reference_in_double(sides_of(suffix, before))) == after


def test_a_file_in_double_draws_the_same_floats():
    text = 'std::normal_distribution<float> d(0.f, 2e1f); std::vector<float> x = {sqrtf(0x1f), f("1.f")};'

    assert all_in_double(Source("t.cc", text)) == (
        'std::normal_distribution<float> d(0., 2e1); std::vector<double> x = {sqrt(0x1f), f("1.f")};'
    )
