"""The numbers and names that a failure's text states. No value is read from the source around it."""

import re
from dataclasses import replace

from analyzers.failures.comparisons import Comparison, checked_expression
from analyzers.failures.frames import own_frames
from analyzers.failures.model import Facts, Kind
from analyzers.failures.raised import Raised
from analyzers.failures.sizes import find_sizes
from analyzers.failures.text import VALUE, finite, first_number

# A whole number, unless it counts in percent or ULP.
_V = rf"(?:[a-z.]{{1,12}}\d{{0,3}}\(|<)?((?>{VALUE}))(?! ?%| ulp)"
_IS = r"(?: among violations)?(?: is| was| of)? ?[:=]? ?\[?"


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in patterns]


# These read lower-case text. A new wording is a new row.
_MAX_ABS = _patterns(
    rf"abs(?:olute)?\.?[ _](?:diff(?:erence)?|err(?:or)?){_IS}{_V}",
    rf"(?:greatest|max(?:imum)?|largest)\.?[ _](?:diff(?:erence)?|err(?:or)?){_IS}{_V}",
    rf"\({_V} difference\)",
    rf"(?:a difference of|but difference was) {_V}",
    rf"(?<!relative )\bdifference between [^\n]{{1,200}}? is {_V}",
    rf"(?:^|[,(] ?)diff(?:erence)? ?[:=] ?{_V}",
    rf"absolute value (?:of [^\n]{{1,200}}?\{{|exceeds tolerance \[\|){_V}",
)
_MAX_REL = _patterns(
    rf"rel(?:ative)?\.?[ _](?:diff(?:erence)?|err(?:or)?){_IS}{_V}",
    rf"relative (?:difference|error) between [^\n]{{1,200}}? is {_V}",
    rf"(?:difference\{{|relative difference exceeds tolerance \[){_V}",
)
_RTOL_PERCENT = _patterns(rf"(?:\}} exceeds|are within) ({VALUE})%")
_RTOL = _patterns(
    rf"(?:difference\{{[^\n]{{1,400}}\}} exceeds|relative difference exceeds tolerance \[{VALUE} >) {_V}",
    rf"relative difference: [^\n]{{1,200}}?\(up to {_V} allowed",
    rf"(?:rtol|rel_tol|relative tolerance)(?<!/rtol) ?[=:]? ?{_V}",
    rf"within {_V} using relative",
)
_ATOL = _patterns(
    rf"(?:absolute value [^\n]{{1,200}}?(?:\}} exceeds|\| >)|allowed is) {_V}",
    rf"absolute difference: [^\n]{{1,200}}?\(up to {_V} allowed",
    rf"(?:atol|abs_tol|absolute tolerance)(?<!/atol) ?[=:]? ?{_V}",
    rf"within {_V} delta",
    rf", and\n[^\n]{{1,400}} evaluates to {_V}",
    rf", which exceeds {_V}\.?$",
    rf", diff(?:erence)? ?[:=] ?{VALUE}, tol(?:erance)? ?[:=] ?{_V}",
    rf"(?:\(absolute error <= |difference between [^\n]{{1,200}}? is {VALUE} \(>=? ){_V}\)",
    rf"(?:is within {_V} of|(?:plus or minus|\+/?-) {_V}|by less than {_V}|within {_V} using absolute)",
)
_COUNTS = _patterns(
    r"mismatched elements: (\d{1,18}) / (\d{1,18})",
    r"found (\d{1,18}) element\(s\) \(out of (\d{1,18})\)",
    r"(\d{1,18}) ?(?:/|of|out of) ?(\d{1,18}) (?:elements|values|entries|mismatch|differ\b)",
)
# A check that bounds the largest absolute difference, and nothing else: its left side is that difference.
_DIFFERENCE = r"\([\w.]{1,80}(?:\(\))? - [\w.]{1,80}(?:\(\))?\)"
_BOUNDS_MAX_ABS = re.compile(
    r"(?:assert |self\.assertLess(?:Equal)?\( ?)"
    rf"(?:(?:{_DIFFERENCE}\.abs\(\)|(?:\w+\.)?abs{_DIFFERENCE})\.max\(\)"
    rf"|\w+\.max\((?:\w+\.)?abs{_DIFFERENCE}\)|max_abs_(?:diff|err|error))(?:\.item\(\))?(?: <|,)"
)
_SEED = re.compile(r"seed(?:ed to|ed with| is| was| used)?(?: ?[=:] ?| )(\d{1,20})(?!\w|\.\d)")
_DTYPE = re.compile(r"(bfloat16|float(?:16|32|64)|complex(?:64|128))\b")
_DEVICE = re.compile(
    r"device(?:=| )'?((?:cuda|mps|xpu|hip|cpu)(?::\d{1,3})?)\b|\b(cuda:\d{1,3})"
    r"|[@/](?:device:)?(gpu[:(]\d{1,3})"
)
_NARROWEST_FIRST = ("bfloat16", "float16", "float32", "complex64", "float64", "complex128")
_COMPARING = (Kind.TOLERANCE, Kind.NON_FINITE, Kind.SHAPE_MISMATCH, Kind.DTYPE_MISMATCH)


def find_facts(raised: Raised, kind: Kind, comparison: Comparison | None) -> Facts:
    words = raised.message.lower()
    frames = own_frames(list(raised.frames)) or raised.frames
    seed = _SEED.search(words) or _last_seed(raised.output) or _last_seed(raised.trailer)
    device = _DEVICE.search(words) if "device" in words or "cuda:" in words or "gpu" in words else None
    facts = Facts(
        seed=int(seed[1]) if seed else None,
        # The narrowest type in a comparison sets its precision.
        dtype=min(_DTYPE.findall(words), key=_NARROWEST_FIRST.index, default=None),
        device=device[device.lastindex or 0].replace("(", ":") if device else None,
        file=frames[-1].file if frames else None,
        line=frames[-1].line if frames else None,
    )
    if kind is Kind.SHAPE_MISMATCH:
        facts = replace(facts, sizes=find_sizes(raised.message, comparison))
    if kind in _COMPARING:
        facts = _with_numbers(facts, words, comparison)
    if kind is Kind.TOLERANCE and facts.max_abs is None and comparison:
        facts = replace(facts, max_abs=_bounded_difference(raised, comparison))
    return facts


def _bounded_difference(raised: Raised, comparison: Comparison) -> float | None:
    if comparison.op == "<" and _BOUNDS_MAX_ABS.match(checked_expression(raised)):
        return finite(comparison.left_number)
    return None


def _last_seed(output: str) -> re.Match[str] | None:
    """A module's seed is logged first, the failing test's last."""
    return max(_SEED.finditer(output.lower()), key=lambda match: match.start(), default=None)


def _with_numbers(facts: Facts, words: str, comparison: Comparison | None) -> Facts:
    counts = next(filter(None, (pattern.search(words) for pattern in _COUNTS)), None)
    atol, max_abs = first_number(words, *_ATOL), first_number(words, *_MAX_ABS)
    percent = first_number(words, *_RTOL_PERCENT) if "%" in words else None
    allowed = comparison.margin if comparison and comparison.numbers and atol is None else None
    return replace(
        facts,
        # Some print the difference with its sign.
        max_abs=None if max_abs is None else abs(max_abs),
        max_rel=first_number(words, *_MAX_REL),
        rtol=first_number(words, *_RTOL) if percent is None else percent / 100,
        atol=atol,
        allowed_error=finite(allowed),
        mismatched=int(counts[1]) if counts else None,
        total=int(counts[2]) if counts else None,
    )
