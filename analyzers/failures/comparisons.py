"""The two sides of a failed check, however its framework prints them."""

import re
from dataclasses import dataclass

from analyzers.failures.raised import Raised
from analyzers.failures.text import NON_FINITE, NUMBER, VALUE

_SIDE = r"[^\n]{1,700}?"
_LAST = r"[^\n]{1,700}"
_FLOAT = (
    rf"(?<![\w.])(?:-?\d{{1,40}}(?:\.\d{{1,60}})?[eE][-+]?\d{{1,4}}|-?\d{{1,40}}\.\d{{1,60}}|{NON_FINITE})"
    r"(?!\w|\.\d)"
)
_OBSERVED = r"(?:got|found|actual|was|result|received|observed|computed|obtained)"
_SAYS = r"[ :=<]{1,3}(?:[\w.]{1,20}\()?"
_ORDER = r"(?:less|greater) than(?: or equal to)?"
_OURS = r"^\W{0,20}(?:actual|left|received|got|obtained)(?: value)?`? {0,20}[:=] {0,20}`?"
_THEIRS = r"^\W{0,20}(?:expected|right|want|desired)(?: value)?`? {0,20}[:=] {0,20}`?"
# Each names `left` and `right`, and `op` unless the check is for equality.
# A pattern is compiled only when a text holds its word.
_FORMS = [
    ("assert ", rf"(?m)^assert (?P<left>{_SIDE}) (?P<op>[<>=]=|[<>]|is) (?P<right>{_LAST})"),
    (
        "expansion",
        rf"with expansion:\s+(?P<left>{_SIDE})\s+(?P<op>[<>=]=|[<>]|is within|is approx:|Equals:)\s+"
        rf"(?P<right>{_LAST})",
    ),
    ("values: ", rf"values: \w+\( (?P<left>{_SIDE}) (?P<op>[<>=]=|[<>]) +(?P<right>{_LAST}) \)"),
    (
        "actual: ",
        rf"Expected: \({_SIDE}\) (?P<op>[<>]=?) \({_SIDE}\), actual: (?P<left>{_SIDE}) vs "
        rf"(?P<right>{_LAST})",
    ),
    (
        "equality of",
        r"equality of these values:\n(?:[^\n]*\n +Which is: | +)(?P<left>[^\n]*)\n"
        r"(?:[^\n]*\n +Which is: | +)(?P<right>[^\n]*)",
    ),
    ("evaluates to", rf"evaluates to (?P<left>{VALUE}),\n[^\n]* evaluates to (?P<right>{VALUE})"),
    (
        " vs",
        rf"Check failed: {_SIDE} (?P<op>[<>=]=|[<>]) {_SIDE} ?"
        r"\((?P<left>\S{1,80}) vs\.? (?P<right>\S{1,80})\)",
    ),
    (
        "failed [",
        rf"check {_SIDE} (?P<op>[<>=]=|[<>]) {_SIDE} failed "
        r"\[(?P<left>\S{1,80}) [<>!]=? (?P<right>[^\s\]]{1,80})\]",
    ),
    ("} and ", rf"between {_SIDE}\{{(?P<left>{VALUE})\}} and {_SIDE}\{{(?P<right>{VALUE})\}}"),
    ("} exceeds", rf"\{{(?P<left>{VALUE})\}} (?P<op>exceeds) (?P<right>{VALUE})"),
    ("Evaluated: ", rf"Evaluated: (?P<left>{_SIDE}) (?P<op>[<>=]=|[<>≈]) (?P<right>{_LAST})"),
    (
        "a value ",
        rf"Expected: (?:is )?a value (?P<op>{_ORDER}) <(?P<right>{VALUE})\w?>\s+but: <(?P<left>{VALUE})\w?>",
    ),
    (" than ", rf"(?m)^(?P<left>{_SIDE}) (?:was |is )?not (?:strictly )?(?P<op>{_ORDER}) (?P<right>{_LAST})"),
    (
        " equal",
        rf"(?m)^(?P<left>{_SIDE}) (?:did not equal|was not equal to|is not equal to) (?P<right>{_LAST})",
    ),
    ("plus or minus", rf"(?m)^(?P<left>{VALUE}) was not (?P<right>{_LAST})"),
    (
        "ut was",
        rf"[Ee]xpected:? ?[<\[]?(?P<right>{_SIDE})[>\]]?,?\s+[Bb]ut was:? ?[<\[]?(?P<left>[^\n>]{{1,700}})",
    ),
    ("but: was", rf"Expected: (?:is )?<(?P<right>{_SIDE})>\s+but: was <(?P<left>{_SIDE})>"),
    ("but found", rf"[Ee]xpected \[(?P<right>{_SIDE})\] but found \[(?P<left>{_SIDE})\]"),
    (
        "To be equal to",
        r"Expected: (?:[^\n]*\n +Which is: )?(?P<left>[^\n]*)\n"
        r"To be equal to: (?:[^\n]*\n +Which is: )?(?P<right>[^\n]*)",
    ),
    (
        "Expecting",
        rf"Expecting[ a-z]{{0,12}}:\s+<?(?P<left>{_SIDE})>?\s+"
        rf"(?:not )?to (?:be|contain) (?P<op>{_ORDER}|equal|close|exactly)[^:\n]{{0,40}}:\s+"
        r"<?(?P<right>[^\n>]{1,700})",
    ),
    ("within <", rf"within <{VALUE}> of <(?P<right>{VALUE})>\s+but: <(?P<left>{VALUE})>"),
    ("\n+ ", r"\A[^\n]*\n- (?P<left>\w{1,20})\n\+ (?P<right>\w{1,20})\Z"),
    ("Got:", rf"\AExpected:\n +(?P<right>{_LAST})\nGot:\n +(?P<left>{_LAST})"),
    (
        "Actual: ",
        rf"(?m)^ *Actual: (?P<left>{_LAST})\n *Expected: (?:[^\n]*\nWhich is: )?(?P<right>{_LAST})",
    ),
    (
        "Actual: ",
        rf"(?m)^ *Expected: (?:is (?:(?P<op>[<>]=?) |[a-z ]{{1,30}}))?(?P<right>{_LAST})\n"
        rf" *Actual: (?P<left>{_LAST})",
    ),
    # A line for each side, under its name.
    ("\n", rf"(?im){_OURS}(?P<left>[^\n`]{{1,700}})`?,?\n{_THEIRS}(?P<right>[^\n`]{{1,700}})"),
    ("\n", rf"(?im){_THEIRS}(?P<right>[^\n`]{{1,700}})`?,?\n{_OURS}(?P<left>[^\n`]{{1,700}})"),
    (" != ", rf"\A(?:[\w ]{{1,60}}: )?(?P<left>{_SIDE}) != (?P<right>{_LAST})"),
    # Home-made messages: two floats set against each other.
    (" ", rf"(?P<left>{_FLOAT})[)>\]]? ?\(?(?:!=|vs\.?|versus) [^\d\n]{{0,24}}?(?P<right>{_FLOAT})"),
    ("want", rf"(?P<left>{_FLOAT})[,;]? want:? ?(?P<right>{_FLOAT})"),
    (
        "xpected",
        rf"(?i)\b{_OBSERVED}{_SAYS}(?P<left>{_FLOAT})[^\d]{{1,24}}?"
        rf"expected{_SAYS}(?P<right>{_FLOAT})",
    ),
    (
        "xpected",
        rf"(?i)expected{_SAYS}(?P<right>{_FLOAT})[^\d]{{1,24}}?"
        rf"\b{_OBSERVED}{_SAYS}(?P<left>{_FLOAT})",
    ),
    # C prints a whole float without its point. A long fraction tells the result from a version or a setting.
    (
        "xpected",
        rf"(?i)expected{_SAYS}(?P<right>-?\d{{1,15}}),? (?:but )?{_OBSERVED}{_SAYS}"
        rf"(?=-?\d+(?:\.\d{{4}}|(?:\.\d+)?e-))(?P<left>{_FLOAT})",
    ),
]
_SCALAR = re.compile(
    rf"(?P<call>[\w.]{{1,30}}\( ?\[{{0,4}})?(?P<value>{VALUE})(?:f0|[fFdDLlu])?"
    r"(?(call)(?:\]{0,4}(?:, +\w+=[^()]{1,200})? ?\)|\.\.\.\S*))"
    r"(?:$|[,.]?\s(?! *-?\d+\.\d)|[,.]$)"
)
_MARKED_DIGITS = re.compile(r"-?[0-9]+\.[0-9]*\[[0-9]*\][0-9]*")
_MARGIN = re.compile(rf"(?:±|\+/?-) ({NUMBER})")
_ORIGIN = re.compile(r"(?m)^ ?\+ {1,40}(?:where|and) +.{1,900}? = (.*)")
_SOURCE = re.compile(
    r"(?m)^(?:Value of: |Expected: (?=\()|The difference between )(.*)|^ *((?:REQUIRE|CHECK)\w* ?\(.*)"
    r"|Expression: (.*)|assertion failed: (.*)|^(assert_\w+!.*)|^(.*) is not TRUE$"
    r"|Check failed: (.*)|^(.*) was (?:false|true)$|Assertion [`'\"](.*)['\"] failed"
    r"|\": (?:critical )?check (.*?) (?:has )?failed"
)
_COMPARED = re.compile(r"equality of these values:\n(.*)\n(?: +Which is: .*\n)?(.*)")


@dataclass(frozen=True)
class Comparison:
    left: str
    right: str
    # "==", "<" or ">", whether or not the bound is strict.
    op: str
    # True where the text gives the expected value first, as JUnit does.
    right_first: bool = False

    @property
    def numbers(self) -> tuple[str, str] | None:
        """Both sides as printed, where each is one number."""
        left, right = _SCALAR.match(self.left), _SCALAR.match(self.right)
        return (left["value"], right["value"]) if left and right else None

    @property
    def left_number(self) -> str | None:
        match = _SCALAR.match(self.left)
        return match["value"] if match else None

    @property
    def is_of_strings(self) -> bool:
        return self.left.startswith('"') and self.right.startswith('"')

    @property
    def margin(self) -> str | None:
        match = _MARGIN.search(self.right)
        return match[1] if match else None


def find_comparison(message: str) -> Comparison | None:
    message = message.removeprefix("False is not true : ")
    for word, pattern in _FORMS:
        if word in message and (match := re.search(pattern, message)):
            op = match.groupdict().get("op") or "=="
            op = (
                "<"
                if op.startswith(("<", "less", "exceeds"))
                else ">"
                if op.startswith((">", "greater"))
                else "=="
            )
            right_first = match.start("right") < match.start("left")
            return Comparison(
                *_plain_sides(match["left"].strip(), match["right"].strip(), op), op, right_first
            )
    return None


def _plain_sides(left: str, right: str, op: str) -> tuple[str, str]:
    """JUnit brackets the digits that differ, and testify quotes the numbers that it orders."""
    if op != "==":
        return left.strip('"'), right.strip('"')
    if _MARKED_DIGITS.fullmatch(left) and _MARKED_DIGITS.fullmatch(right):
        ours, theirs = (re.sub(r"[][]", "", side) for side in (left, right))
        if float(ours) != float(theirs):
            return ours, theirs
    return left, right


def checked_expression(raised: Raised) -> str:
    """The source of the check: the failing statement, or as much of it as the message repeats."""
    statement = raised.statement
    if statement and not statement.startswith(("raise ", ")")):
        # The message of `assert condition, "message"` is not part of the check.
        return re.sub(r""", (?:msg=)?\(? ?f?["'].*""", "", statement)
    if compared := _COMPARED.search(raised.message):
        return f"{compared[1].strip()} == {compared[2].strip()}"
    return quoted_source(raised.message) or " ".join(_ORIGIN.findall(raised.message))


def quoted_source(message: str) -> str:
    """The check's source, where a framework of a compiled language prints it."""
    source = _SOURCE.search(message)
    return source[source.lastindex or 0] if source else ""


def is_float(number: str) -> bool:
    return not number.lstrip("+-").isdigit()
