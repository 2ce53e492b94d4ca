"""Breaks the lines that a patch made too long, as black would."""

import re
from collections.abc import Collection, Sequence

_USUAL_LENGTHS = (79, 80, 88, 100, 110, 120)
_TOKEN = re.compile(
    r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*|[\[\](){},:]|\b(?:for|lambda)\b| (?:[<>=!]=|[-+*/<>]) """
)
# The loosest first.
_OPERATORS = (("<", "<=", ">", ">=", "==", "!="), ("+", "-"), ("*", "/"))


def usual_line_length(lines: Sequence[str]) -> int:
    """The first usual limit that the file keeps to, a few stray lines aside."""
    lengths = sorted(len(line.rstrip()) for line in lines if "noqa" not in line and "://" not in line)
    longest = lengths[-1 - len(lengths) // 500] if lengths else 0
    # A short file shows no limit of its own, so it gets black's.
    limits = _USUAL_LENGTHS if len(lengths) > 100 else _USUAL_LENGTHS[2:]
    return next((limit for limit in limits if limit >= longest), longest)


def wrapped(text: str, changed: Collection[int], width: int, newline: str) -> str:
    """`changed` holds line numbers, counted from 0."""
    lines = text.split(newline)
    for index in sorted(changed, reverse=True):
        if index < len(lines) and len(lines[index]) > width:
            before, after = ("".join(lines[at : at + 1]).strip() for at in (index - 1, index + 1))
            is_body = before.endswith(tuple("([{")) and after.startswith(tuple(")]}"))
            lines[index : index + 1] = _split(lines[index], width, is_body)
    return newline.join(lines)


class _Scan:
    """The brackets and commas of one line."""

    def __init__(self, line: str) -> None:
        self.code, self.comment = line, ""
        # The pairs that no other pair of this line holds; and each comma, by the bracket that holds it.
        self.pairs: list[tuple[int, int]] = []
        self.commas: dict[int, list[int]] = {}
        self.operators: dict[int, str] = {}
        self.open: list[int] = []
        self.closes_more = False
        unsplit: dict[int, str] = {}
        for token in _TOKEN.finditer(line):
            word, at, holder = token[0], token.start(), self.open[-1] if self.open else -1
            if word[0] == "#":
                self.code = line[:at].rstrip()
                self.comment = line[len(self.code) :]
            elif word[0] == " ":
                self.operators |= {at: word.strip()} if holder < 0 else {}
            elif word in "([{":
                self.open.append(at)
            elif word in ")]}" and self.open:
                self.pairs = [pair for pair in self.pairs if pair[0] < holder] + [(self.open.pop(), at)]
            elif word in ")]}":
                self.closes_more = True
            elif word in ("for", "lambda"):
                unsplit[holder] = word
            elif word == ":" and unsplit.get(holder) == "lambda":
                del unsplit[holder]
            elif word == "," and holder not in unsplit and not self.closes_more:
                self.commas.setdefault(holder, []).append(at)


def _split(line: str, width: int, is_body: bool = False) -> list[str]:
    """`is_body` is for a line that is all that stands between two brackets."""
    scan = _Scan(line)
    code, indent = scan.code, line[: len(line) - len(line.lstrip())]
    if len(code) <= width:
        return [line]
    step = "\t" if "\t" in indent else "    "
    statement = re.match(r"\s*(assert|return|[\w.]+(?:, [\w.]+)* =|from \S+ import(?! \()) ", code)
    targets = statement.end() if statement else 0
    commas = [at for at in scan.commas.get(-1, []) if targets <= at < len(code) - 1]
    groups = ([at for at, word in scan.operators.items() if word in group] for group in _OPERATORS)
    operators = next(filter(None, groups), [])
    if is_body and commas:
        ends = zip([-1, *commas], [*commas, len(code.removesuffix(","))], strict=True)
        lines = [part for a, b in ends for part in _split(f"{indent}{code[a + 1 : b].strip()},", width)]
    elif is_body and operators:
        ends = zip([0, *operators], [*operators, len(code)], strict=True)
        lines = [part for a, b in ends for part in _split(indent + code[a:b].strip(), width)]
    elif scan.open or (commas and not statement):
        # The arguments go on over further lines, so keep their alignment.
        holder = scan.open[-1] if scan.open and not commas else -1
        at = max((at for at in scan.commas.get(holder, []) if at < min(width, len(code) - 1)), default=None)
        if at is None:
            return [line]
        rest = (indent if holder < 0 else " " * (holder + 1)) + code[at + 1 :].lstrip()
        lines = [code[: at + 1], *_split(rest, width)]
    else:
        pairs = [(a, b) for a, b in scan.pairs if b - a > 1 and a < width and code[a] + code[b] != "[]"]
        pairs = pairs or [(a, b) for a, b in scan.pairs if a in scan.commas and code[a - 1] in " =(*"]
        start, end = pairs[-1] if pairs else (0, 0)
        if statement and commas and statement[1] == "assert" and commas[0] < width - 3:
            start, end, code = commas[0] + 2, len(code) + 1, _bracketed(code, commas[0] + 2)
        elif (
            statement
            and (not commas or "import" in statement[1])
            and end < len(code) - 1
            and start != statement.end()
        ):
            start, end, code = statement.end(), len(code) + 1, _bracketed(code, statement.end())
        elif not pairs:
            return [line]
        body = _split(indent + step + code[start + 1 : end].strip(), width, is_body=True)
        lines = [code[: start + 1], *body, indent + code[end:]]
    return [*lines[:-1], lines[-1] + scan.comment]


def _bracketed(code: str, start: int) -> str:
    return f"{code[:start]}({code[start:]})"
