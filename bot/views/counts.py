"""The sentence that counts a run's failed tests, and the notes that any list of failures shares."""

from collections.abc import Mapping

from analyzers.words import plural
from bot.views.text import listed

# Each follows a count of tests, and "was" or "were" goes in the braces.
KNOCKED_ON = "{} brought down by another failure"
NOT_NUMERIC = "failed in a way that is not numeric"
NOT_READ = "{} past the limit on what is read"
RETRIED = "These failed, and then passed on a retry in the same run:"
BROKEN_ENVIRONMENT = (
    "Nearly every test failed in the same way. That points to one broken environment or breaking change, and"
    " not to flaky tests."
)


def count_failures(counts: Mapping[str, int], verb: str = "failed") -> str:
    """As in "3 tests failed: 1 was broken by this pull request and 2 were already flaky."."""
    groups = {words: count for words, count in counts.items() if count}
    total = sum(groups.values())
    if total == 1:
        return f"1 test {verb}. It {next(iter(groups)).format('was')}."
    if len(groups) == 1:
        return f"{total:,} tests {verb}. All of them {next(iter(groups)).format('were')}."
    parts = [f"{count:,} {words.format('was' if count == 1 else 'were')}" for words, count in groups.items()]
    return f"{plural(total, 'test')} {verb}: {listed(parts, len(parts))}."
