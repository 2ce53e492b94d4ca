"""The three things that are said of a cause."""

from typing import NamedTuple


class Words(NamedTuple):
    # A clause for a table's cell.
    headline: str
    # What is wrong, in whole sentences.
    explanation: str
    # What to do about it, where that is not a patch.
    advice: str = ""
