"""Places, sizes and distances, as the sentences give them."""

import statistics

from analyzers.causes.cases import Case
from analyzers.causes.observations import Line
from analyzers.failures.labels import format_number
from analyzers.investigations import Distances
from analyzers.words import printable

# What an unusually low or high figure says of an argument.
_TRAITS = {
    "ties": ("", "has equal values"),
    "condition": ("", "is nearly singular, with a condition number of {}"),
    "distinct": ("repeats or leaves out a value, with {} distinct ones", "has {} distinct values"),
    "spread": ("has a tiny variance, with a standard deviation of {}", "has a standard deviation of {}"),
    "smallest": ("has a value near zero, of {}", ""),
    "largest": ("has only small values, of {}", "has a large value, of {}"),
    "mean": ("has a mean of {}", "has a mean of {}"),
    "size": ("has {} elements", "has {} elements"),
    "value": ("is {}", "is {}"),
}
_FEWEST_INPUTS = 3


def code(text: str) -> str:
    return f"`{printable(text).replace('`', chr(39))}`"


def place(line: Line) -> str:
    return code(f"{line[0]}:{line[1]}")


def line_of(case: Case) -> Line | None:
    """The line of the test itself, and not of a helper."""
    if case.check:
        return case.check.site[-1][:2]
    return case.fault.raised_at if case.fault else None


def rough(figure: float) -> str:
    """Two digits are all that these estimates have."""
    rounded = float(f"{figure:.2g}")
    return f"{rounded:,.0f}" if 10 <= rounded < 1e6 else format_number(rounded)


def distances_of(case: Case) -> Distances | None:
    known = [(one, pair) for one in case.inputs if (pair := one.distances)]
    if not known or case.fault is None or case.check is None:
        return None
    reference = 1 if case.fault.reference is None else case.fault.reference
    rows = [[figure / one.scale / one.epsilon for figure in (*pair, one.floor)] for one, pair in known]
    *sides, floor = (float(f"{statistics.median(column):.2g}") for column in zip(*rows, strict=True))
    is_constant = case.check.form == "one_sided" or not (
        case.check.signed and case.fault.spread and case.fault.spread.scatter
    )
    is_known = case.fault.reference is not None or is_constant
    return Distances(
        known[0][0].study.dtype,
        sides[1 - reference],
        None if is_constant else sides[reference],
        floor,
        is_known,
    )


def say_distances(distances: Distances | None) -> str:
    if distances is None:
        return ""
    first, second = (
        ("code under test", "the test's reference")
        if distances.sides_known
        else ("check's first value", "its second")
    )
    other = "" if distances.reference is None else f", and {second} is {rough(distances.reference)}"
    return (
        f" On a typical failing input, the {first} is {rough(distances.code)} ULP from the float64"
        f" result{other}. Rounding the inputs and the result once costs {rough(distances.floor)}."
    )


def say_in_common(case: Case) -> str:
    """The trait in which every failing input lies outside the usual range, and a line that only they run."""
    studies = [one.study for one in case.inputs if one.study.inputs is not None]
    if case.fault is None or len(studies) < min(_FEWEST_INPUTS, max(len(case.inputs), 2)):
        return ""
    found = []
    for name, (low, usual, high) in case.fault.usual_inputs.items():
        argument, _, trait = name.rpartition(" ")
        figures = [(study.inputs or {}).get(name, usual) for study in studies]
        is_high = min(figures) > high
        if (is_high or max(figures) < low) and (words := _TRAITS.get(trait, ("", ""))[is_high]):
            edge = min(figures) if is_high else max(figures)
            apart = (
                max(abs(edge), abs(usual)) / (min(abs(edge), abs(usual)) or 1e-300) if low < high else 1e300
            )
            bound = f"{'at least' if is_high else 'at most'} {rough(edge)}"
            usually = f" (usually {rough(usual)})" * ("{}" in words)
            found.append(
                (apart, f" On every failing input studied, {code(argument)} {words.format(bound)}{usually}.")
            )
    lines = set.intersection(*(set(study.own_lines) for study in studies))
    reached = (
        f" {place(min(lines))} ran on every failing seed studied, and on no passing one." if lines else ""
    )
    return max(found, key=lambda pair: pair[0], default=(0, ""))[1] + reached
