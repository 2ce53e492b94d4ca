"""Finds a check again in a patched test."""

from collections.abc import Sequence

from analyzers.causes.observations import Check, Observation
from analyzers.fixes.patches import Texts, moved_line

# A statement that a patch wraps anew may report a line this far from the expected one.
_NEARBY = 6


def find_moved(check: Check, original: Texts, texts: Texts, seen: Sequence[Observation]) -> Check | None:
    """The patch may also have changed the function that compares, and with it a helper's frames."""
    test = check.site[-1]
    lines = {
        (frame.file, frame.function): moved_line(original[frame.file], texts[frame.file], frame.line)
        if frame.file in texts
        else frame.line
        for frame in reversed(check.site)
    }

    def distance(other: Check) -> tuple[int, bool, bool, bool]:
        gaps = (abs(frame.line - lines.get((frame.file, frame.function), frame.line)) for frame in other.site)
        return (
            sum(gaps),
            other.site[0].function != check.site[0].function,
            other.dtype != check.dtype,
            not other.failed,
        )

    alike = [
        other
        for one in seen[:20]
        for other in one.checks
        if other.site
        and (other.site[-1].file, other.site[-1].function) == (test.file, test.function)
        and other.is_measured
    ]
    nearest = min(alike, key=distance, default=None)
    return nearest if nearest and distance(nearest)[0] <= _NEARBY else None
