"""The two shapes or lengths that a shape mismatch names."""

import re

from analyzers.failures.comparisons import Comparison
from analyzers.failures.text import VALUE

Sizes = tuple[tuple[int, ...], ...]

_N = r"\d{1,18}"
_DIMS = rf"(?:{_N}L?(?:, ?| ?x ?| )?){{0,12}}"
_SHAPE = rf"(?:torch\.Size\(\[{_DIMS}\]\)|TensorShape\(\[{_DIMS}\]\)|\({_DIMS}\)|\[{_DIMS}\])"
_NAMED = rf"(?:\w{{1,40}}: {_N}(?:, )?){{1,12}}"
_ONE_SHAPE = re.compile(rf"(?:Shape|Array|List|Vector)?({_SHAPE}|\{{ ?{_DIMS} ?\}})(?:$|[\s,.])")
_ANY_SHAPE = re.compile(rf"(?<!\w){_SHAPE}")
# Wordings where the sizes are not simply the first two shapes in the message.
_PAIRS = [
    re.compile(pattern)
    for pattern in (
        rf"\b({_N}(?:x{_N}){{1,5}}),? (?:and|vs\.?|!=) ({_N}(?:x{_N}){{1,5}})\b",
        rf"Got: ({_N}) Expected: ({_N})",
        rf"Expected size ({_N}) but got size ({_N})",
        rf"\[left\]: +({_SHAPE}|{_N})[^\n]*\n\[right\]: +({_SHAPE}|{_N})",
        rf"had (?:length|size) ({_N}) instead of expected (?:length|size) ({_N})",
        rf"array of size ({_N}) into shape ({_SHAPE})",
        rf"shape '({_SHAPE})' is invalid for input of size ({_N})",
        rf"to have ({_N}) channels, but got ({_N})",
        rf"(?:length|size) of ({_N}), expected ({_N})",
        rf"expected\.length=({_N}) actual\.length=({_N})",
        rf"Expected: has ({_N}) elements?\n.*, which has ({_N}) element",
        rf"(?m)^ *\w{{1,20}}: +({_SHAPE})\n *\w{{1,20}}: +({_SHAPE})$",
        rf"(\({_NAMED}\)) != (\({_NAMED}\))",
    )
]
_COUNTS = re.compile(
    rf"(?<![\w.-])(?<!\w\[)(?<!dimension )(?<!dim )(?<!axis )(?<!index )(?<!operand )({_N})(?![\w-]|\.\d)"
)
_UNKNOWN_DIMENSION = re.compile(r"[(\[ ](?:None|\?|-1)(?:,|[)\]])")
# A number of dimensions, or a choice of sizes, is not one side of a mismatch.
_NOT_TWO_SIZES = re.compile(
    r"\d dim|\d or \d|(?:rank|dims?) ?[<>=]|(?:with dim|rank) \d|of dimensions|square"
)
_FLOATS = re.compile(rf"[\[{{] ?({VALUE}(?:, {VALUE}){{0,200}}) ?[\]}}]")
_ABOUT_SIZE = re.compile(r"(?i)shape|size|length|dimension|broadcast|elements|rows|columns|items|samples")


def compared_shapes(comparison: Comparison) -> Sizes | None:
    """Both sides of a check, in the text's order, where each reads as a shape or a count."""
    order = -1 if comparison.right_first else 1
    left, right = _ONE_SHAPE.match(comparison.left), _ONE_SHAPE.match(comparison.right)
    if left and right:
        return (_dimensions(left[1]), _dimensions(right[1]))[::order]
    numbers = comparison.numbers
    if numbers and all(number.isdigit() for number in numbers):
        return tuple((int(number),) for number in numbers)[::order]
    return None


def compared_lengths(comparison: Comparison) -> Sizes | None:
    """The lengths of two flat lists of floats, where both are printed whole and one is longer."""
    sides = comparison.left, comparison.right
    lists = [_FLOATS.search(side) for side in sides if side.count("[") + side.count("{") == 1]
    lengths = tuple((found[1].count(",") + 1,) for found in lists if found and "." in found[1])
    if comparison.op != "==" or len(set(lengths)) < 2:
        return None
    return lengths[::-1] if comparison.right_first else lengths


def find_sizes(message: str, comparison: Comparison | None) -> Sizes | None:
    # Of two tuples, numpy's assert_equal prints only the first items that differ.
    if comparison and "\nitem=" not in message and (shapes := compared_shapes(comparison)):
        return shapes
    return _stated_sizes(message) or (compared_lengths(comparison) if comparison else None)


def _stated_sizes(message: str) -> Sizes | None:
    for pair in _PAIRS:
        if match := pair.search(message):
            return _dimensions(match[1]), _dimensions(match[2])
    if "inhomogeneous" in message or _UNKNOWN_DIMENSION.search(message):
        return None
    lines = [line for line in message.split("\n")[:8] if _ABOUT_SIZE.search(line)]
    counts_are_sizes = not _NOT_TWO_SIZES.search(message)
    for line in lines:
        if len(shapes := _ANY_SHAPE.findall(line)) >= 2:
            first, *others = map(_dimensions, shapes)
            return first, next((other for other in others if other != first), others[0])
        counts = _COUNTS.findall(line)
        if counts_are_sizes and len(counts) == 2 and counts[0] != counts[1]:
            return (int(counts[0]),), (int(counts[1]),)
    return None


def is_near_miss(sizes: Sizes | None) -> bool:
    """Whether one long dimension is off by a few, as when a value falls on the other side of a threshold."""
    if not sizes or len(sizes) != 2 or len(sizes[0]) != len(sizes[1]):
        return False
    differing = [(a, b) for a, b in zip(*sizes, strict=True) if a != b]
    if len(differing) != 1:
        return False
    small, large = sorted(differing[0])
    # Among a handful of items, one more is as likely an off-by-one.
    return small >= 20 and large - small <= max(2, large // 100)


def _dimensions(shape: str) -> tuple[int, ...]:
    return tuple(int(size) for size in re.findall(r"\d++(?!\w*:)", shape))
