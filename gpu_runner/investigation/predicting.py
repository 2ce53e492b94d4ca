"""What the margins' tail says of a patch, where failures are too rare to count."""

from analyzers.auditing.series import Key, Series, add_to, combined
from analyzers.audits import Prediction
from analyzers.fixes.patches import Texts
from analyzers.investigations import Count
from analyzers.tails import FEWEST_MARGINS
from gpu_runner.experiments.instruments import Instruments

MARGINS = 2000
FEW_MARGINS = 200


def series_under(instruments: Instruments, texts: Texts) -> dict[Key, Series] | None:
    """The patched test's checks on fresh seeds. None where a trial failed."""
    executor = instruments.executor

    def is_enough(count: Count, seconds: float) -> bool:
        spells = seconds / executor.leisure
        return count.failures > 0 or (
            spells > 3 and count.trials >= (FEWEST_MARGINS if spells > 15 else FEW_MARGINS)
        )

    series: dict[Key, Series] = {}
    for seen in instruments.observe(executor.fresh_seeds(MARGINS), 0.4, texts=texts, until=is_enough):
        if seen.failed:
            return None
        add_to(series, seen)
    return series


def predict_under(instruments: Instruments, texts: Texts) -> Prediction | None:
    series = series_under(instruments, texts) or {}
    found = [one.predict() for one in series.values() if one.varies and not one.is_exact]
    return combined(filter(None, found)) if found and all(found) else None
