"""An investigation with every part that a page can show."""

from dataclasses import replace

from analyzers.investigations import Cause, Count, Experiment, FaultReport, Histogram
from tests.support.reports import TOLERANCE, investigated, rerun_result

PATCH = "--- a/test_ops.py\n+++ b/test_ops.py\n@@ -1 +1 @@\n-check(rtol=0)  # µ <b>\n+check(rtol=1e-6)\n"
OTHER_LINE = TOLERANCE.replace(":12:", ":40:")
MARGINS = Histogram("Error over bound", ("0.01–0.1", "0.1–0.3", "0.3–1", "1–3"), (600, 300, 90, 10), 3)
ULPS = Histogram("float32 ULP", ("0", "1", "2"), (800, 0, 200))
EXPERIMENTS = (
    Experiment("margins", "recorded error over bound", "A continuous tail."),
    Experiment("float64", "ran failing seeds in float64", "It vanishes.", Count(10, 10), Count(0, 10)),
    Experiment("fma", "turned FMA off", "Most go.", Count(40, 1000), Count(10, 1000), 0.75),
)


def full_investigation(**changes):
    found = investigated(Cause.TOLERANCE, patch=PATCH, headline="absolute bound").investigation
    return replace(found, **{"margins": MARGINS, "ulps": ULPS, "experiments": EXPERIMENTS} | changes)


def full_outcome(**changes):
    return investigated(Cause.TOLERANCE).model_copy(update={"investigation": full_investigation(**changes)})


def bug_beside_rounding():
    """Rounding at line 12, which fails as `TOLERANCE`, and a rarer bug that fails as `OTHER_LINE`."""
    [rounding], [wrong] = rerun_result(10, 1000).groups, rerun_result(4, 1000, OTHER_LINE).groups
    both = rerun_result(14, 1000, groups=(rounding, replace(wrong, seeds=(70, 71))))
    bug = FaultReport(
        "test_ops.py:40", Cause.BUG, "real bug: a tie", "Ties.", False, Count(4, 1000), (70, 71)
    )
    flake = FaultReport("test_ops.py:12", Cause.TOLERANCE, "rounding", "Ulps.", True, Count(10, 1000), (0, 1))
    words = {"cause": bug.cause, "headline": bug.headline, "explanation": bug.explanation}
    return full_outcome(**words, flaky=False, fix=None, rerun=both, faults=(bug, flake))
