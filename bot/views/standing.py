"""What a test may be called, given the evidence on it."""

from enum import Enum
from typing import TYPE_CHECKING

from analyzers.investigations import Cause, Investigation
from analyzers.relevance import is_gpu_fault

if TYPE_CHECKING:
    # The store would slow the start of every command.
    from bot.findings.finding import Finding


class Standing(Enum):
    """The lower-cased names are the JSON's `status`; the values are the page's words."""

    CAUSED_BY_CHANGE = "Caused by a change"
    BUG = "Real bug"
    ALWAYS_FAILS = "Always fails"
    FLAKY = "Flaky"
    GPU_FAULT = "GPU fault"
    NOT_REPRODUCED = "Not reproduced"
    NOT_SHOWN_FLAKY = "Not shown to be flaky"
    NOT_INVESTIGATED = "Not investigated"

    @property
    def key(self) -> str:
        return self.name.lower()


BY_CAUSE = {Cause.BUG: Standing.BUG, Cause.BROKEN: Standing.ALWAYS_FAILS}


def standing_of(finding: "Finding | None", found: Investigation | None) -> Standing:
    """Only an investigation makes a test flaky, and a change that broke the test overrules it."""
    if finding and finding.blames_change:
        return Standing.CAUSED_BY_CHANGE
    if found and found.cause in BY_CAUSE:
        return BY_CAUSE[found.cause]
    if found and found.flaky:
        return Standing.FLAKY
    if finding and is_gpu_fault(finding.diagnosis.kind):
        return Standing.GPU_FAULT
    if found is None:
        return Standing.NOT_INVESTIGATED
    return Standing.NOT_REPRODUCED if found.cause is Cause.STABLE else Standing.NOT_SHOWN_FLAKY
