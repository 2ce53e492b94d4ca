"""The answer on one fault of one test, in the order in which it is read."""

from dataclasses import dataclass

from bot.views.evidence import Evidence
from bot.views.standing import Standing
from bot.views.text import code, sentences

# More answers than this are summed up in a table.
MOST_IN_SENTENCES = 2
MAX_FULL_NAME = 400


@dataclass(frozen=True)
class Brief:
    """An answer as a table's row."""

    change: str
    cause: str
    rate: str
    action: str


HEADINGS = Brief("Is it this pull request?", "What is wrong", "Trials that fail (95% interval)", "What to do")


@dataclass(frozen=True)
class Answer:
    test: str
    standing: Standing
    # What follows the test's name in the first sentence, such as "is flaky."
    headline: str
    # Why the change is or is not the cause, where the headline and the rate do not say it.
    change: str
    rate: str
    cause: str
    action: str
    brief: Brief
    evidence: Evidence
    # A shell command that the action's last sentence introduces.
    command: str | None = None
    # The test's other faults, and where else this one is known.
    notes: tuple[str, ...] = ()
    # None where that is not known, or no change is in question.
    caused_by_change: bool | None = None
    # Tells a test's faults apart where several are shown, as in "at line 12".
    where: str = ""

    @property
    def opening(self) -> str:
        return sentences(code(self.test, MAX_FULL_NAME), self.where, self.headline)

    @property
    def context(self) -> str:
        """The rest of the first paragraph."""
        return sentences(self.change, self.rate)

    @property
    def further_replay(self) -> str | None:
        """The evidence's replay command, unless the action has given it."""
        evidence = self.evidence
        return evidence.replay if evidence.seeds_decide and evidence.replay != self.command else None
