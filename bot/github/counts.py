"""Reading a count as people write one: `100k`, `100 000`, `1e5`, `x1000`, `ten thousand`."""

import re
import unicodedata
from fractions import Fraction

MAX_LENGTH = 60
SCALES = {"hundred": 100, "k": 1000, "thousand": 1000, "m": 10**6, "mio": 10**6, "million": 10**6}
SCALES |= {"billion": 10**9}
SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SPELLED = {word: value for value, word in enumerate(SMALL.split())} | {"twice": 2}
SPELLED |= {word: 10 * value for value, word in enumerate(TENS.split(), 2)}

SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁹]+")
PREFIX = r"(?:(?:n|count|trials|runs) ?[=:] ?|[x×~≈+] ?)?"
BEGINNING = re.compile(
    rf"{PREFIX}[-−.]?\d.*|(?:{'|'.join(SPELLED)})(?:-\w+)?|(?:hundred|thousand|million|billion|dozen)s?"
    "|half|few|couple|several"
)
SCALE = "|".join(SCALES)
# Words that change the number before them, whether or not `read_count` can follow how.
MODIFIER = re.compile(rf"(?:{SCALE})x?|mil|mill|mln|mn|mm|b|bn|grand|lakhs?|crores?|percent|%|[万萬千]")
COUNT = re.compile(
    rf"{PREFIX}(?P<number>.+?)(?P<scales>(?: ?hundred)?(?: ?(?:{SCALE}))?)(?:[ -]?(?:x|times|trials|runs))?"
)
GROUPED = re.compile(r"(?!0)\d{1,3}([,._ '’])\d{3}(?:\1\d{3})*|\d{1,2}(?:,\d\d)+,\d{3}")
DECIMAL = re.compile(r"\d+(?:[.,]\d+)?(?:e\+?\d{1,2})?")
POWER = re.compile(r"(\d{1,2}) ?(?:\^|\*\*) ?(\d{1,2})")


def plain_form(word: str) -> str:
    """In lower case, with full-width characters as ordinary ones. Normalising alone would make 10⁵ 105."""
    return unicodedata.normalize("NFKC", SUPERSCRIPT.sub(r"^\g<0>", word)).lower()


def begins_count(word: str) -> bool:
    return bool(BEGINNING.fullmatch(word))


def continues_count(word: str) -> bool:
    return begins_count(word) or bool(MODIFIER.fullmatch(word))


def read_count(text: str) -> int | None:
    """None unless the whole text, in plain form, is one positive whole number with one reading."""
    if len(text) > MAX_LENGTH or not (match := COUNT.fullmatch(text)):
        return None
    scales = re.findall("|".join(sorted(SCALES, key=len, reverse=True)), match["scales"])
    value = _number(match["number"], bool(scales))
    for scale in scales:
        value *= SCALES[scale]
    return int(value) if value > 0 and value.denominator == 1 else None


def _number(text: str, scaled: bool) -> Fraction:
    """Zero where it is unclear."""
    if GROUPED.fullmatch(text):
        # A count is whole, so 1.500 is 1,500. But 1.500k is whole whichever the point means.
        two_readings = scaled and DECIMAL.fullmatch(text)
        return Fraction(0 if two_readings else int(re.sub(r"\D", "", text)))
    if DECIMAL.fullmatch(text):
        # 10,00 is more likely a slip than ten.
        is_slip = not (scaled or "e" in text or text.isdecimal())
        return Fraction(0 if is_slip else text.replace(",", "."))
    if power := POWER.fullmatch(text):
        return Fraction(int(power[1]) ** int(power[2]))
    match [SPELLED.get(word, 0) for word in re.split("[ -]", text)]:
        case [value]:
            return Fraction(1 if text == "a" else value)
        case [tens, units] if tens >= 20 and 0 < units < 10:
            return Fraction(tens + units)
    return Fraction(0)
