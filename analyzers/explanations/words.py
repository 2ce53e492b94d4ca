"""The three things that are said of a cause."""

from typing import NamedTuple

# For a failure that no trial showed.
INVESTIGATE_IN_CI = (
    "Run `numflake investigate` on the machine where the test failed, and give it CI's JUnit report. It then"
    " also tries the tests that ran before this one."
)


class Words(NamedTuple):
    # A clause for a table's cell.
    headline: str
    # What is wrong, in whole sentences.
    explanation: str
    # What to do about it, where that is not a patch.
    advice: str = ""
