"""Places, sizes and distances, as the sentences give them."""

import math
import statistics

from analyzers.causes.cases import Case
from analyzers.causes.observations import Line, Region
from analyzers.causes.regions import is_anchored, shared_regions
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
    "largest": ("has only small values, of {}", "has a value of large magnitude, {}"),
    "mean": ("has a mean of {}", "has a mean of {}"),
    "size": ("has {} elements", "has {} elements"),
    "value": ("is {}", "is {}"),
}
_NOT_NAMES = ("compiled code", "the code under test", "the checked value")
_FEWEST_INPUTS = 3
_MOST = 0.75
_APART = 1.5


def code(text: str) -> str:
    return f"`{printable(text).replace('`', chr(39))}`"


def place(line: Line) -> str:
    return code(f"{line[0]}:{line[1]}")


def say_leak(leak: tuple[str, str, int]) -> str:
    """A clause on the call that kept its own precision."""
    what = f"the {leak[0].removeprefix('the ')}" if leak[0] in _NOT_NAMES else code(leak[0])
    return f"{what} at {place(leak[1:])} could not be run in float64"


def line_of(case: Case) -> Line | None:
    """The line of the test itself, and not of a helper."""
    if case.check:
        return case.check.site[-1][:2]
    return case.fault.raised_at if case.fault else None


def rough(figure: float) -> str:
    """Two digits are all that these estimates have."""
    rounded = float(f"{figure:.2g}")
    rounded = rounded if math.isfinite(rounded) else figure
    return f"{rounded:,.0f}" if 10 <= rounded < 1e6 else format_number(rounded)


def distances_of(case: Case) -> Distances | None:
    known = [(one, pair) for one in case.inputs if (pair := one.distances)]
    if not known or case.fault is None or (check := known[0][0].check) is None:
        return None
    reference, spread = 1 if case.fault.reference is None else case.fault.reference, known[0][0].spread
    rows = [[figure / one.scale / one.epsilon for figure in (*pair, one.floor)] for one, pair in known]
    *sides, floor = (
        round(float(f"{statistics.median(column):.2g}"), 3) for column in zip(*rows, strict=True)
    )
    if check.form == "one_sided" and sides[0] < 0.1:
        # A score is far finer than the values that it was computed from.
        return None
    is_fixed = not (spread and spread.scatter) and not sides[reference]
    is_constant = is_fixed or check.form == "one_sided" or not check.signed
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
        ("code's result", "the test's reference")
        if distances.sides_known
        else ("first value that the test compares", "the second")
    )
    other = (
        "" if distances.reference is None else f", and {second} is {rough(distances.reference)} ULP from it"
    )
    return (
        f" On a typical failing input, the {first} is {rough(distances.code)} ULP from the float64"
        f" result{other}. Even flawless code can be {rough(distances.floor)} ULP off, because its inputs and"
        " its result are rounded."
    )


def say_where(case: Case) -> str:
    """The slice of the checked array that holds the error."""
    regions = shared_regions(case.inputs)
    if not regions:
        return ""
    if not is_anchored(regions):
        one = regions[0]
        return f" On one failing input, the error is in {_slice(one)} of an array of shape {one.shape}."
    widest = max(regions, key=lambda region: region.last - region.first)
    is_last = all(region.last + 1 == region.shape[region.axis] for region in regions)
    edge = ", at the end of that axis" if is_last else ""
    return f" The error is in {_slice(widest)} of an array of shape {widest.shape}{edge}."


def _slice(region: Region) -> str:
    span = str(region.first) if region.first == region.last else f"{region.first}:{region.last + 1}"
    return code(f"[{', '.join([':'] * region.axis + [span])}]")


def say_in_common(case: Case) -> str:
    """The trait in which the failing inputs lie outside the usual range, and a line that only they run."""
    studies = [one.study for one in case.inputs if one.study.inputs is not None]
    if case.fault is None or len(studies) < min(_FEWEST_INPUTS, max(len(case.inputs), 2)):
        return ""
    found = []
    for name, (low, usual, high) in case.fault.usual_inputs.items():
        argument, _, trait = name.rpartition(" ")
        figures = [(study.inputs or {}).get(name, usual) for study in studies]
        is_high = statistics.median(figures) > usual
        outside = [figure for figure in figures if (figure > high if is_high else figure < low)]
        if len(outside) >= _MOST * len(figures) and (words := _TRAITS.get(trait, ("", ""))[is_high]):
            edge, sizes = (
                (min if is_high else max)(outside),
                sorted(map(abs, (statistics.median(outside), usual))),
            )
            # An array's trait says more than a number that is derived from it.
            apart = (sizes[1] / (sizes[0] or 1e-300) if low < high else 1e300) / (
                10 if trait == "value" else 1
            )
            if apart < _APART and trait not in ("mean", "value"):
                continue
            which = (
                "every failing input"
                if outside == figures
                else f"{len(outside)} of the {len(figures)} failing inputs"
            )
            what = words.format(f"{'at least' if is_high else 'at most'} {rough(edge)}")
            usually = f" (against {rough(usual)} on a typical input)" * ("{}" in words)
            found.append(
                (len(outside) * min(apart, 1e6), f" On {which} studied, {code(argument)} {what}{usually}.")
            )
    lines = set.intersection(*(set(study.own_lines) for study in studies))
    reached = (
        f" {place(min(lines))} ran on every failing seed studied, and on no passing one." if lines else ""
    )
    return max(found, key=lambda pair: pair[0], default=(0, ""))[1] + reached
