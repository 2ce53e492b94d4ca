"""Finds a check again in a patched test."""

from collections.abc import Sequence

from analyzers.causes.observations import Check, Frame, Observation, Site
from analyzers.fixes.patches import Texts, moved_line
from analyzers.fixes.source import Sources

_TRIALS_SEARCHED = 20


def find_moved(check: Check, original: Texts, texts: Texts, seen: Sequence[Observation]) -> Check | None:
    """A failing comparison of that check, or else a passing one. The patch may have dropped a helper."""
    sources = Sources(texts)

    def statement(frame: Frame, line: int) -> tuple[str, int]:
        """A patch may wrap a statement anew, and any of its lines may then be reported."""
        source = sources.get(frame.file)
        node = source.statement_at(line) if source else None
        return frame.file, getattr(node, "lineno", line)

    wanted = [
        statement(
            one, moved_line(original[one.file], texts[one.file], one.line) if one.file in texts else one.line
        )
        for one in reversed(check.site)
    ]

    def shared_frames(site: Site) -> int:
        found = [statement(one, one.line) for one in reversed(site)]
        pairs = list(zip(wanted, found, strict=False))
        return len(pairs) if all(ours == theirs for ours, theirs in pairs) else 0

    measured = [other for one in seen[:_TRIALS_SEARCHED] for other in one.checks if other.has_numbers]
    shared = {site: shared_frames(site) for site in {other.site for other in measured}}
    alike = [other for other in measured if shared[other.site]]
    return max(
        alike, key=lambda other: (shared[other.site], other.dtype == check.dtype, other.failed), default=None
    )
