"""Reading a `/flaky` command out of a comment."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from bot.github.counts import begins_count, continues_count, plain_form, read_count

Verb = Literal["rerun", "investigate", "audit", "fix", "quarantine", "cancel", "help"]
VERBS: tuple[Verb, ...] = get_args(Verb)
MAX_TEST_LENGTH = 500

FENCE = re.compile(r"\s*(?:[-*+]\s+)?(`{3,}(?!.*`)|~{3,})")
HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<(pre|code|blockquote)\b.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
CODE_OR_COMMAND = re.compile(
    r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|(?<![^\s(])(?P<command>/flaky)(?![\w/-])", re.IGNORECASE
)
FIRST_WORD = re.compile(r"\s+(?:please\s+)?(\w+)(?![\w/-])", re.IGNORECASE)
ZERO_WIDTH = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
# A word keeps the spaces inside its backticks or its parameters' brackets.
WORD = re.compile(r"`[^`]+`|[^\s\[]+\[(?:[^\[\]]{0,400}\](?=\s)|.{0,400}\])|\S+")
# Quotes, emphasis and brackets before a word, and any punctuation or emoji after it.
WRAPPING = re.compile(r"^[\W_]+$|^[(\[<*_`\"'“‘«]+|(?<=[^\W_]|%)(?:[^\w%]|_)+$")
CLOSING = ".,;:!?)*\"'”’»。、…"
OPTION = re.compile(r"(?:--?|[–—])[a-z]")
# Tells a test's name from the prose around a command.
TEST_LIKE = re.compile(r"^[Tt]est[A-Z_\d]|\w(_|::|\.|/|\[|#)\w|[a-z]Test")
SURELY_TEST = re.compile(r"^test_|::|\d[a-z]+_[a-z]")
# Emoji, mentions, references and links.
DECORATION = re.compile(r":[\w+-]+:|[:;]-?[dp]|<3|\(?[@#]\w.*|https?://.*")
THANKS = re.compile(r"\b(?:many thanks|thanks a (?:lot|ton|bunch|million))\b", re.IGNORECASE)
FILLER = re.compile(
    r"please|pls|plz|kindly|thanks|thank|you|thx|tnx|ty|tia|cheers|again|now|just|once|more|another|about"
    r"|around|maybe|it|this|that|these|those|all|them|ones?|an?|the|tests?|on|of|for|with|x"
    r"|times?|trials?|runs?|reruns|iterations?|iters|reps|repeats|repetitions|rounds|seeds"
    r"|n|count|cc|flakes?|failures?|"
)
# What follows one of these is a remark, and no longer the command.
CONNECTIVE = re.compile(r"to|and|but|or|so|if|as|then|because|since|when|while|after|before|until|in|i|we")
# Between two numbers, these make a range or a sum of them.
ARITHMETIC = re.compile(r"to|or|and|a|of|x|times|")
DURATION = re.compile(r"s|ms|h|(?:sec|second|min|minute|hr|hour|day)s?")


@dataclass(frozen=True)
class Command:
    verb: Verb
    trials: int | None = None
    test: str | None = None
    # Whether `test` is an ordinary word, which may not have been meant as a name.
    test_is_guess: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return " ".join(str(part) for part in ("/flaky", self.verb, self.trials, self.test) if part)


@dataclass(frozen=True)
class Mistake:
    problem: str


@dataclass(frozen=True)
class Word:
    typed: str
    # What is left to compare, without case, wrapping or punctuation.
    plain: str
    is_number: bool = False

    @property
    def name(self) -> str:
        return self.typed.lstrip("(*\"'“‘«").rstrip(CLOSING).strip("`")

    @property
    def is_filler(self) -> bool:
        marked = self.typed.startswith("`") or (self.plain and self.typed.endswith("/"))
        return not (self.is_number or marked) and bool(FILLER.fullmatch(self.plain))


def parse_command(comment: str) -> Command | Mistake | None:
    """The comment's first command. In the middle of a sentence, only a correct verb makes one."""
    for line in _spoken_lines(comment):
        for match in CODE_OR_COMMAND.finditer(line):
            if not match["command"]:
                continue
            rest = line[match.end() : match.end() + 2000]
            verb = FIRST_WORD.match(rest)
            if not line[: match.start()].strip() or (verb and verb[1].lower() in VERBS):
                return _read(_words(rest))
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


def _words(text: str) -> list[Word]:
    """From the first that could be a verb."""
    words = [
        Word(typed, "" if DECORATION.fullmatch(plain) else WRAPPING.sub("", plain[:MAX_TEST_LENGTH]))
        for typed in WORD.findall(THANKS.sub("thanks", ZERO_WIDTH.sub("", text)))
        if (plain := plain_form(typed))
    ]
    while words and words[0].plain in ("", "please", "pls", "plz"):
        del words[0]
    return words


def _read(words: list[Word]) -> Command | Mistake:
    if not words:
        return Command("help")
    first, *rest = words
    verb = next((verb for verb in VERBS if verb == first.plain), None)
    if verb is None:
        nearest = difflib.get_close_matches(first.plain, VERBS, n=1)
        guess = f" Did you mean `/flaky {nearest[0]}`?" if nearest else ""
        return Mistake(f"{_quoted(first.name)} is not a command.{guess}")
    if verb == "audit" and rest and rest[0].typed in ("test", "tests"):
        # Here it is a folder, and no filler.
        rest[0] = Word(f"`{rest[0].typed}`", rest[0].plain)
    return Command(verb) if verb in ("cancel", "help") else _read_arguments(verb, list(_join_numbers(rest)))


def _join_numbers(words: list[Word]) -> Iterator[Word]:
    """Makes one word of all that belongs to a number, so that no part of it is read without the rest."""
    plain = [word.plain for word in words] + ["", ""]
    start = 0
    while start < len(words):
        word, following, end = words[start], plain[start + 1], start + 1
        if word.plain in ("a", "one"):
            is_number = continues_count(following)
        else:
            is_number = begins_count(word.plain) and not SURELY_TEST.search(word.plain)
        while is_number and end < len(words):
            if continues_count(plain[end]) or DURATION.fullmatch(plain[end]):
                end += 1
            elif ARITHMETIC.fullmatch(plain[end]) and begins_count(plain[end + 1]):
                end += 2
            else:
                break
        if is_number:
            typed = " ".join(one.typed for one in words[start:end])
            word = Word(typed, WRAPPING.sub("", plain_form(typed[:MAX_TEST_LENGTH])), is_number=True)
        elif word.plain in ("failed", "failing", "flaky") and following in ("test", "tests", "one", "ones"):
            word = Word(word.typed, "")
        yield word
        start = end


def _read_arguments(verb: Verb, words: list[Word]) -> Command | Mistake:
    arguments, remark = _split_off_remark(words)
    numbers = [word for word in arguments if word.is_number]
    names = [word for word in arguments if not word.is_number]
    if option := next((word for word in names if OPTION.match(word.typed)), None):
        return Mistake(f"{_quoted(option.name)} is an option, and a command takes none.")
    if any(re.match(r"seed(=|$)", word.plain) for word in names if not word.typed.startswith("`")):
        return Mistake("A command takes no seed: replay one with `numflake rerun` in a terminal.")
    if numbers and verb != "rerun":
        return Mistake(f"`/flaky {verb}` takes no count: it spends trials as it needs them.")
    if len(numbers) > 1:
        return Mistake(f"Is the count {_quoted(numbers[0].name)} or {_quoted(numbers[1].name)}? Give one.")
    trials = read_count(numbers[0].plain) if numbers else None
    if numbers and trials is None:
        return Mistake(
            f"{_quoted(numbers[0].name)} is not a count of trials that can be read for certain. "
            "How many should run? Write it like `100000` or `100k`."
        )
    if len(names) > 1 or (names and any(_is_another_test(word, names[0]) for word in remark)):
        return Mistake("A command takes one test: write a comment for each, or name none to run all.")
    test = names[0].name if names else None
    if test and len(test) > MAX_TEST_LENGTH:
        return Mistake(f"A test's name can have {MAX_TEST_LENGTH} characters at most: give its last part.")
    for word in remark:
        if word.is_number and verb == "rerun" and not trials and read_count(word.plain):
            return _ask_about(word, "the count", Command(verb, read_count(word.plain), test))
        if SURELY_TEST.search(word.name) and not test:
            return _ask_about(word, "the test", Command(verb, trials, word.name))
    return Command(verb, trials, test, test_is_guess=bool(names) and not _is_name(names[0]))


def _split_off_remark(words: list[Word]) -> tuple[list[Word], list[Word]]:
    """The count and the test, and the prose after them. An ordinary word is a test where it stands alone."""
    arguments: list[Word] = []
    for index, word in enumerate(words):
        if word.is_filler:
            continue
        named = any(not one.is_number for one in arguments)
        is_sure = word.is_number or OPTION.match(word.typed) or SURELY_TEST.search(word.name)
        if is_sure or word.typed.startswith("`") or (not named and _could_be_test(words, index)):
            arguments.append(word)
        else:
            return arguments, words[index:]
    return arguments, []


def _could_be_test(words: list[Word], index: int) -> bool:
    word = words[index]
    if _is_name(word):
        return True
    if CONNECTIVE.fullmatch(word.plain) or any(one.typed[-1] in ".!?;-–—" for one in words[:index]):
        return False
    following = next((one for one in words[index + 1 :] if not one.is_filler), None)
    if following is None or word.typed[-1] in CLOSING:
        return True
    return following.is_number or bool(CONNECTIVE.fullmatch(following.plain))


def _is_name(word: Word) -> bool:
    return word.typed.startswith("`") or bool(TEST_LIKE.search(word.name))


def _is_another_test(word: Word, test: Word) -> bool:
    return bool(SURELY_TEST.search(word.name)) and word.name not in test.name


def _ask_about(word: Word, role: str, meant: Command) -> Mistake:
    return Mistake(
        f"Is {_quoted(word.name)} {role}? If so, write {_quoted(str(meant), MAX_TEST_LENGTH)}. "
        "If not, put the command on a line of its own."
    )


def _quoted(text: str, limit: int = 60) -> str:
    return f"`{text[:limit].replace('`', '')}`"
