"""How errors of each kind are worded, whichever library raises them. A new wording is a new row."""

import re

from analyzers.failures.model import Kind


class Wording:
    """Phrases and patterns to look for in lower-case text.

    A pattern comes with words, one of which the text must hold. Most patterns then never run, or compile.
    """

    def __init__(self, phrases: str, *patterns: tuple[str, str]) -> None:
        self.phrases = _split(phrases)
        self.patterns = [(_split(words), pattern) for words, pattern in patterns]

    def is_in(self, text: str) -> bool:
        for phrase in self.phrases:
            if phrase in text:
                return True
        for words, pattern in self.patterns:
            for word in words:
                if word in text:
                    if re.search(pattern, text):
                        return True
                    break
        return False


def _split(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.split(";") if phrase.strip()]


FAILED_TO = r"(?:fail(?:ed|ure|s)? to|unable to|(?:can|could)(?: ?not|n?'t)|error)"
_OUT_OF_MEMORY = Wording(
    """bad_alloc; bad allocation; memory exhausted; paging file is too small""",
    ("memory", r"out ?of ?(?:\w+ ?)?memory|(?:not enough|insufficient|no available) (?:\w+ )?memory"),
    ("alloc", rf"{FAILED_TO} allocat|(?:allocation|malloc)(?: of \d+ bytes)? fail"),
    ("alloc", r"allocat(?:ing|ion of) [\d.]+ ?(?:bytes|[kmg]i?b)(?: (?:of|on|in) [\w ]{1,40})? failed"),
    ("oom", r"\boom(?:[ _-]?kill| when)"),
    ("memoryerror", r"(?m)^[\w.]{0,80}memoryerror\b"),
)
_TIMEOUT = Wording(
    """timed out; timing out; ms timeout; + timeout +; ***timeout; (timeout); operation timeout""",
    ("timeout; timedout", r"(?m)^[\w.]{0,80}time(?:d?out)(?:error|exception|expired)\b"),
    (
        "timeout",
        r"\A(?:failed: |error: )?timeout\b|timeout (?:of \d|after|in \d|while|waiting|occurred|\(?>)",
    ),
    ("timeout", r"(?m)(?:socket|wait|read|connect(?:ion)?|barrier|rpc|test|watchdog) timeout[.!]?$"),
    (" hung", r"(?:process|worker|rank|test)(?: \d+)? hung\b"),
    ("exceed", r"exceed(?:ed|s) (?:\S+ ){0,4}(?:time(?:out| limit| of)|deadline)"),
    ("124", r"exit\w* (?:with )?(?:code|status):? 124\b"),
    ("time; deadline", r"(?:timeout|time limit|deadline)(?: \S+)?[ _]?(?:exceeded|expired|reached)"),
    ("within", r"not (?:complete|finish|terminate)\w* within"),
)
FATAL_EXIT = r"(?:-(?:4|6|7|8|9|11)|13[24-79]|0xc0000\w{3}|32212\d{5}|-10737\d{5})"
_CRASH = Wording(
    """segmentation fault; segfault; core dumped; check failure stack trace; fatal python error;
    killedworker; abort trap;
    windows fatal exception; illegal instruction; terminate called; double free; stack smashing;
    vm terminated without; node down; addresssanitizer; seh exception; brokenprocesspool; ***exception:;
    floating point exception; fatal error has been detected; (other_fault)""",
    ("sig", r"\bsig(?:segv|abrt|bus|ill|fpe|kill|iot)\b"),
    ("violation", r"(?:segmentation|access)[ _]violation"),
    ("(): ; corrupted", r"\b(?:free|malloc|realloc|munmap_chunk)\(\): |corrupted (?:size|double-linked)"),
    ("bus error", r"\bbus error"),
    (
        "crashed; died; aborted; killed",
        r"(?:process|child|worker(?: \S+)?|test|vm|interpreter|kernel|actor) (?:has )?(?:crashed|died)"
        r"|(?:subprocess|child) (?:aborted|killed)",
    ),
    ("signal", r"(?:killed|terminated|died|exited|crashed) (?:by|with|on|due to|from) (?:fatal )?signal"),
    ("signal", r"\bsignal:? \(?(?:(?:4|6|7|8|9|11)\b(?!\.\d)|\*\*\*)|unexpected signal"),
    (
        "unexpectedly",
        r"(?:process(?:es)?|workers?)(?: \S+){0,3} (?:stopped|ended|died|quit|exited"
        r"|terminated) unexpectedly",
    ),
    ("killed", r"line \d+: +\d+ killed"),
    (
        "code; status; exit; error",
        rf"(?:code|status|exit(?:ed with| value)?|\] error)(?: was| of"
        rf"| but got)?\s{{0,3}}[:=(]? ?{FATAL_EXIT}\b",
    ),
    ("illegal; numerical; aborted; killed", r"\A(?:illegal|numerical|aborted|killed)\Z"),
)

_DIFFERS = (
    r"(?:mis-?match|(?:do|does|did)(?: not|n't) (?:match|agree)|differ(?!ence)|inconsistent|incompatible"
    r"|not (?:equal|aligned|compatible|the same)"
    r"|(?:must|should|needs? to) (?:match|agree|be (?:equal|the same|identical)))"
)
_UNLIKE = (
    r"(?:mis[ -]?match(?:ed|ing)?(?: in)?|incompatible|inconsistent|differ(?:ent|ing)|unequal|wrong"
    r"|unexpected|conflicting|same)"
)
# An operation says what it needs of an operand.
_NEEDS = r"\b(?:must|should|expect\w*|require\w*|needs?|only (?:\w+ )?(?:support|accept|defin|work|handl)\w*)"
_NEEDS_WORDS = "must; should; expect; require; need; only"
_DTYPE_WORD = r"(?:dtypes?|data ?types?|scalar types?|element types?)"
_TYPE = r"(?:b?float\d*|double|half|long|u?int\d*|bool|complex\w*|byte|char|short)"
# Python's own `int` and `float` are left out: a wrong one of those is a plain TypeError.
_ARRAY_TYPE = r"(?:b?float(?:16|32|64)|u?int(?:8|16|32|64)|complex(?:64|128))\b(?!\()"
_HOLDER = r"(?:dtype|tensor|(?:nd)?array)"
_DTYPE = Wording(
    """found dtype; cannot cast ufunc; cannot cast array; cannot cast scalar; can't be cast to the desired;
    type inconsistent; dtypes match, got; following scalar types; typepromotion; conversion requested dtype;
    not supported for the input types""",
    ("type", rf"\b{_DTYPE_WORD}\b(?!=)[^\n]{{0,90}}?{_DIFFERS}"),
    ("type", rf"{_UNLIKE} (?:[\w-]+ ){{0,2}}{_DTYPE_WORD}\b"),
    ("expected", r"expected (?:[\w#'.-]+ ){0,8}(?:scalar type|dtype)\b(?!=)"),
    ("expected", rf"expected (?:type )?'?(?:\w+\.)?{_TYPE}'?,? (?:but )?(?:got|found) '?(?:\w+\.)?{_TYPE}\b"),
    ("!=; vs", rf"\b{_ARRAY_TYPE} (?:!=|vs\.?) [\w.]{{0,12}}{_ARRAY_TYPE}"),
    ("ind", r"ind(?:ices|exer) must (?:be of|have) integer"),
    ("not implemented for", rf"not implemented for '{_TYPE}'"),
    ("mismatch", r"dtype_?mismatch"),
    ("support", rf"(?:unsupported|(?:not|n't) support) (?:\w+ )?(?:{_DTYPE_WORD}|scalartype|{_ARRAY_TYPE})"),
    ("must be", rf"\b{_DTYPE_WORD} must be"),
    ("input type", r"input type \([\w.:]+\) and (?:weight|bias) type"),
    ("not match", rf"\b{_TYPE} (?:that does|did) not match (?:type|{_TYPE}\b)"),
    (
        "float; int; complex",
        rf"{_NEEDS}[^\n]{{0,90}}\b(?:got|found|received|not|is):? [\w.`']{{0,12}}{_ARRAY_TYPE}",
    ),
    ("types; values", rf"(?:(?:{_UNLIKE}|incorrect) types|allowed values),?:? (?:\w+ ){{0,2}}{_ARRAY_TYPE}"),
    (
        "type; tensor; array",
        rf"{_NEEDS} (?:\w+ ){{0,5}}(?:{_TYPE}|integer|boolean|floating[ -]point) ?{_HOLDER}",
    ),
)

_SIZE = (
    r"(?:shapes?|sizes?|lengths?|dimensions?|dims|ndim|channels|number of (?:rows|columns|elements)"
    r"|(?:row|column|element) counts?)"
)
_SIZE_WORDS = "shape; size; length; dim; number of; count; channels"
_DIMS = r"(?:[(\[][\d, ]{1,80}[)\]]|\d+\b(?!\.\d))"
_COUNT = r"(?:\d|zero|one|two|three|four)"
_OPERAND = "tensor|array|input|matri|vector|argument|target|weight|ind[ei]"
_RANK = (
    rf"(?:(?<!\.)\b{_COUNT}(?:-?d\b(?! (?!{_OPERAND}|or |and |but )\w)|(?: or \w+)?[ -]dim)"
    r"|\b(?:n?dims?|(?:be|have|least|most|of) rank) ?[<>=]{0,2} ?\d"
    r"|(?<!mean )(?<!chi-)(?<!chi )\bsquare(?! root|-)\b|broadcastable|\bbe an? (?:matrix|vector)\b)"
)
_SHAPE = Wording(
    """not be broadcast; not broadcast; shapes cannot be multiplied; cannot reshape;
    invalid for input of size; inconsistent numbers of samples; inhomogeneous shape; equal size, but;
    shape of passed values; shapeerror; did not match indexed; input to reshape is;
    channels, but got; features, but; samesize(; non-conformable; too many indices""",
    (_SIZE_WORDS, rf"\b{_SIZE}\b(?!=)[^\n]{{0,90}}?{_DIFFERS}"),
    (_SIZE_WORDS, rf"{_UNLIKE} (?:[\w-]+ ){{0,3}}{_SIZE}\b"),
    (
        _SIZE_WORDS,
        rf"{_NEEDS} (?:\w+ ){{0,2}}(?:(?:equal|compatible) (?:\w+ )?{_SIZE}|{_SIZE} (?:equal|of|[(\[\d]))",
    ),
    # Two sizes set against each other.
    (_SIZE_WORDS, rf"\b{_SIZE}\b[\w ]{{0,30}}(?::| ==) {_DIMS},? (?:!=|vs\.?|expected) {_DIMS}"),
    (_NEEDS_WORDS, rf"{_NEEDS}[^\n]{{0,60}}{_RANK}|{_RANK}[^\n]{{0,30}}\b(?:expected|required)\b"),
    # A rank is more often a process.
    ("rank", rf"\b(?:tensor|array|input)s? (?:\w+ ){{0,4}}{_UNLIKE} rank|\branks of [^\n]{{0,40}}{_DIFFERS}"),
    ("len(", r"\A\w+: len\(\w+\) != len\("),
    ("expected", rf"expected:? (?:\w+ ){{0,4}}{_SIZE}\b[^\n]{{0,80}}(?:got|found|received|actual|but was)"),
    ("expected", rf"\b{_SIZE}(?: of| is| was|:)? {_DIMS}\)?,? (?:but |when )?expected:? [(\[\d]"),
    ("invalid", rf"invalid {_SIZE}\b[\s\S]{{0,200}}\bexpected\b"),
    (", which ", r"expected: (?:has|contains) \d+ [\s\S]*, which (?:has|contains) \d+ (?:element|value)"),
    ("mismatch", r"(?:shape|dimension|size)_?mismatch"),
    ("to match", r"to match target \w*size"),
    ("length; item", r"has length \d+, not|should have \d+ item\(s\), but has"),
    ("expected", r"expected \d+ (?:rows|columns|elements|items|values|samples),? (?:but )?(?:got|found) \d"),
    ("er than arg", r"is (?:shorter|longer) than argument"),
)

_NAN = r"(?:nans?|infs?|infinity|infinite(?! loop| recursion))"
_NAN_WORDS = "nan; inf"
_HOLDS = "contain(?:s|ed)?|found|detected|returned|produced|encountered|has|have|had|got|is|are|was|became|to"
_NON_FINITE = Wording(
    """not finite; must be finite; missing value where true/false; non-finite; nonfinite;
    invalid value encountered; overflow encountered;
    divide by zero encountered; cannot convert float nan; cannot convert float inf""",
    (_NAN_WORDS, rf"\b{_NAN}\)? (?:location mismatch|detected|found|encountered|values?\b|in \w|loss|grad)"),
    (_NAN_WORDS, rf"\b(?:{_HOLDS}|unexpected):? (?:an? |either |any |\d+ )?[`'+-]?{_NAN}\b(?! comparisons)"),
    (_NAN_WORDS, rf"\b{_NAN}(?: or |/){_NAN}\b|\b(?:not be|with actual) {_NAN}\b|expected: isn't nan"),
    # An infinite relative difference only means that the expected value was zero.
    (_NAN_WORDS, r"(?:abs\w*|max\w*\.?) (?:diff\w*|err\w*)(?: among violations)?[ :=]{1,3}-?(?:nan|inf)\b"),
    ("comparisons", r"including [1-9]\d* nan comparisons"),
    # MXNet divides by the bound, which can be zero, and then prints the two values.
    ("exceeds", r"\b(?:nan|inf)(?:, which)? exceeds(?![\s\S]{0,200}\ba=-?[\d.]+, b=-?\d)"),
)
_TOLERANCE = Wording(
    """not equal to tolerance; not almost equal; not approximately equal; not all close;
    failed to compare as equal; tensor-likes are not equal; gradient check failed; jacobian mismatch;
    significant digits; , which exceeds; using relative tolerance; using absolute tolerance;
    is not reentrant; to pass the threshold; to be close to;
    bad accuracy""",
    ("exceed", r"exceed(?:s|ed|ing)? (?:the )?(?:\w+ ){0,2}(?:tol|[ar]tol|eps|margin of error)"),
    ("tol", r"(?:outside|not within|beyond|above|out of) (?:the |of )?(?:\w+ )?[ar]?tol"),
    ("close", r"\bnot close|allclose(?: ?[=:] ?false|(?: check)? failed)"),
    ("tol=", r"check\w* failed[^\n]{0,60}\b[ar]tol=\d"),
    # A helper that compares, and whose last argument is its bound.
    ("e-", r"\bcheck \w*(?:compare|equal)\w*\(.{1,200}, ?\d(?:\.\d+)?e-\d+f?\)\W{1,4}(?:has )?failed"),
    ("between", r"(?:error|difference) between [^\n]{1,200} is \d\S*\s+which is (?:larger|greater) than"),
    ("within", r"within \S{1,30} (?:places|delta|ulps?)"),
    ("abs; rel", r"(?:max|maximum|greatest|largest)\.?[ _](?:abs|rel)\w*\.?[ _](?:diff|err)"),
    (
        "diff; err; dev",
        r"\b(?:max\w*|largest|greatest|worst|rel\w*|abs\w*|rms|real)\.?[ _](?:diff|err|dev)\w*"
        r"(?: is| was| of)?[ :=`]{1,3}\d+(?:\.\d|e-)",
    ),
    # A measured error, then the bound that it passed.
    (
        "diff; err; dev; resid; absolute value",
        r"(?:diff(?:erence)?|\berr(?:or)?|deviation|residual|absolute value of \S+?)[ :={(]{1,3}"
        r"(?:is |was |of )?-?\d+[.e][^\n]{0,200}?"
        r"\b(?:limit|tol|tolerance|threshold|exceeds|allowed)[ :=(]{1,3}\d",
    ),
    # How many values differ.
    (
        "mismatch",
        r"\d ?%[^\n]{0,30}mismatch|mismatch\w*[ _](?:elements?|values|ratio|rate|percent\w*"
        r"|fraction)\b[^\n]{0,20}\d",
    ),
    ("ulp", r"\d ulps?\b|\bulps? (?:diff|dist|err)"),
    (
        "error; diff; residual; deviation; mse",
        r"\b(?:error|diff\w*|residual|deviation|[rn]?mse)\b[^\n]{0,40}"
        r"(?:too (?:large|big|high)|(?:exceeds|(?:greater|larger) than|>=?) (?:tol|threshold|\d+[.e]))",
    ),
)

# A check that measured a difference got past the shapes and dtypes, whatever its message says of them.
MEASURED = Wording(
    "mismatched elements",
    ("diff; err", r"\b(?:max|greatest|abs|rel)\w*\.?[ _](?:diff|err)\w*[ :=]{1,3}\d+(?:\.\d|e-)"),
)

# The first that matches wins: "Not equal to tolerance" also heads a shape or NaN mismatch.
WORDINGS = (
    (Kind.OUT_OF_MEMORY, _OUT_OF_MEMORY),
    (Kind.TIMEOUT, _TIMEOUT),
    (Kind.CRASH, _CRASH),
    (Kind.DTYPE_MISMATCH, _DTYPE),
    (Kind.SHAPE_MISMATCH, _SHAPE),
    (Kind.NON_FINITE, _NON_FINITE),
    (Kind.TOLERANCE, _TOLERANCE),
)


def _signal(number: int, phrases: str) -> Wording:
    """Python reports a death by signal N as -N, and shells as 128 + N."""
    return Wording(
        phrases, ("signal; code; status", rf"signal:? {number}\b|\s(?:-{number}|{128 + number})\b")
    )


SIGNALS = {
    "segmentation fault": _signal(11, "segmentation; segfault; sigsegv; access violation; 0xc0000005"),
    "bus error": _signal(7, "bus error; sigbus"),
    "illegal CPU instruction": _signal(4, "illegal; sigill"),
    "arithmetic trap": _signal(8, "sigfpe; floating point exception; numerical"),
    "abort": _signal(6, "sigabrt; sigiot; aborted; terminate called"),
    "killed": _signal(9, "sigkill; killed"),
}

# These quote text that the test expected, or compare bytes of memory in the words of a numeric check.
NOT_NUMERIC = Wording(
    """regex pattern did not match; did not raise; did not throw; did not warn; " does not match ";
    death test:; cannot import name; it throws nothing; nothing was thrown; no exception; [xpass(strict)]""",
    ("leaked", r"\bleaked -?\d+ bytes"),
    ("not raised; not triggered", r"\A\w+: \w+ not (?:raised|triggered)|expected but not raised"),
    ("warning", r"\A\w*(?:deprecation|future|user)warning"),
    (
        "'; \"",
        r"""\A(?:\w+: )?(?:assert )?b?['"](?!(?:b?float|u?int)\d+['"]).*?['"] """
        r"(?:==|!=|in|not in|not found in|unexpectedly found in) ",
    ),
)
