"""Reading a `/flaky` command out of a comment."""

import difflib
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, get_args

Verb = Literal["rerun", "investigate", "audit", "fix", "quarantine", "cancel", "help"]
VERBS: tuple[Verb, ...] = get_args(Verb)
MAX_TEST_LENGTH = 500

FENCE = re.compile(r"\s*(?:[-*+]\s+)?(`{3,}(?!.*`)|~{3,})")
HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(pre|code|blockquote)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
CODE_OR_COMMAND = re.compile(
    r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|(?<![^\s(])(?P<command>/flaky)(?![\w/-])", re.IGNORECASE
)
# A word keeps the spaces inside its backticks or its parameters' brackets.
WORD = re.compile(r"`[^`]+`|\d{1,3}(?: \d{3})+\b|[^\s\[]+\[.{0,400}\]|\S+")
COUNT = re.compile(
    r"(\d{1,3}(?:[,_ ]\d{3})+|\d+|\d+(?:\.\d+)?(?=[km])|\de\+?\d)([km]?)x?", re.IGNORECASE | re.ASCII
)
NUMBER_LIKE = re.compile(r"[-+]?\.?\d")
OPTION = re.compile(r"--?[a-z]")
# Tells a test's name from the prose around a command.
TEST_LIKE = re.compile(r"^[Tt]est[A-Z_\d]|\w(_|::|\.|/|\[|#)\w|[a-z]Test")
FILLER = re.compile(
    r"please|pls|thanks|again|now|times|it|this|all|them|on|of|for|trials|runs", re.IGNORECASE
)


@dataclass(frozen=True)
class Command:
    verb: Verb
    trials: int | None = None
    test: str | None = None


@dataclass(frozen=True)
class Mistake:
    problem: str


def parse_command(comment: str) -> Command | Mistake | None:
    """The comment's first command. In the middle of a sentence, only a correct verb makes one."""
    for line in _spoken_lines(comment):
        for match in CODE_OR_COMMAND.finditer(line):
            if not match["command"]:
                continue
            words = [
                word for raw in WORD.findall(line[match.end() :][:2000]) if (word := raw.rstrip(".,;:!?)"))
            ]
            if not line[: match.start()].strip() or (words and words[0].lower() in VERBS):
                return _read(words)
    return None


def _spoken_lines(comment: str) -> list[str]:
    """The lines that are neither quoted nor code."""
    spoken, fence, after_blank = [], None, False
    for line in HIDDEN.sub("", comment).splitlines():
        marker = FENCE.match(line)
        if fence:
            if marker and marker[1].startswith(fence) and not line[marker.end() :].strip():
                fence = None
        elif marker:
            fence = marker[1]
        elif after_blank and line.startswith(("    ", "\t")):
            continue
        elif not line.lstrip().startswith(">"):
            spoken.append(line)
        after_blank = not line.strip()
    return spoken


def _read(words: list[str]) -> Command | Mistake:
    if not words:
        return Command("help")
    typed, *rest = words
    verb = next((verb for verb in VERBS if verb == typed.lower()), None)
    if verb is None:
        nearest = difflib.get_close_matches(typed.lower(), VERBS, n=1)
        guess = f" Did you mean `/flaky {nearest[0]}`?" if nearest else ""
        return Mistake(f"{_quoted(typed)} is not a command.{guess}")
    return Command(verb) if verb in ("cancel", "help") else _read_arguments(verb, rest)


def _read_arguments(verb: Verb, words: list[str]) -> Command | Mistake:
    trials, test = None, None
    arguments = [word for word in words if not FILLER.fullmatch(word)]
    for index, word in enumerate(arguments):
        if NUMBER_LIKE.match(word):
            if verb != "rerun":
                return Mistake(f"`/flaky {verb}` takes no count: it spends trials as it needs them.")
            if trials is not None or not (trials := _count(word)):
                return Mistake(f"{_quoted(word)} is not a count of trials, such as `100000` or `100k`.")
        elif OPTION.match(word):
            return Mistake(f"{_quoted(word)} is an option, and a command takes none.")
        elif test is None and (word.startswith("`") or TEST_LIKE.search(word) or index == len(arguments) - 1):
            test = word.strip("`")
        elif test and (word.startswith(("`", "test_")) or "::" in word):
            return Mistake("A command takes one test: write a comment for each, or name none to run all.")
        else:
            break
    if test and len(test) > MAX_TEST_LENGTH:
        return Mistake(f"A test's name can have {MAX_TEST_LENGTH} characters at most: give its last part.")
    return Command(verb, trials, test)


def _count(word: str) -> int | None:
    if len(word) > 20 or not (match := COUNT.fullmatch(word)):
        return None
    scale = {"": 1, "k": 1000, "m": 1_000_000}[match[2].lower()]
    return int(Decimal(re.sub("[,_ ]", "", match[1])) * scale)


def _quoted(word: str) -> str:
    return f"`{word[:60].replace('`', '')}`"
