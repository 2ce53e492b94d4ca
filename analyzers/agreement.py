"""Whether two commits fail alike, seed for seed. That takes far fewer trials than comparing two rates."""

from collections.abc import Sequence

from analyzers.quarantine.sizes import sizes_of
from analyzers.reruns import FailureGroup, RerunResult

# A change that made the test fail half as often again would add none beside these 1 time in 3,000.
SHARED_FAILURES = 20
# However common the known fault is, a new one gets this many trials to show, or this much time.
LEAST_TRIALS, LEAST_SECONDS = 1000, 2
# The short run's rate is shown, and compared with the base's, so it has to be near the true one.
RATE_SLACK = 0.2


def trials_to_compare(known: RerunResult) -> int:
    """How many of its seeds another commit has to run for `fails_alike` to mean something."""
    quick = int(LEAST_SECONDS * known.seeds_tried / known.trial_seconds) if known.trial_seconds else 0
    least = min(LEAST_TRIALS, quick or LEAST_TRIALS)
    for seed in known.failing_seeds[SHARED_FAILURES - 1 :]:
        trials = max(least, seed - known.first_seed + 1)
        failures = sum(one < known.first_seed + trials for one in known.failing_seeds)
        # Only the lowest failing seeds are kept, and so many of them give a good rate.
        if failures == len(known.failing_seeds) < known.failures:
            return min(trials, known.seeds_tried)
        if abs(failures / trials - known.failures / known.seeds_tried) <= RATE_SLACK * failures / trials:
            return min(trials, known.seeds_tried)
    return known.seeds_tried


def fails_alike(one: RerunResult, known: RerunResult) -> bool:
    """The same seeds fail, as far as both runs list them, in the same checks and by the same errors."""
    end = min(_listed_until(one), _listed_until(known))
    ours, theirs = ([seed for seed in run.failing_seeds if seed < end] for run in (one, known))
    if one.first_seed != known.first_seed or not ours or ours != theirs:
        return False
    # Past the listed seeds, the rates have to do.
    if one.rate > (1 + 2 * RATE_SLACK) * known.rate:
        return False
    groups = {group.diagnosis.signature: group for group in known.groups}
    return all(_is_part_of(group, groups.get(group.diagnosis.signature)) for group in one.groups)


def also_fails(seeds: Sequence[int], run: RerunResult) -> bool:
    """The run tells of some of these seeds, and those all fail in it."""
    failing = {*run.failing_seeds, *(seed for group in run.groups for seed in group.seeds)}
    told = [seed for seed in seeds if seed in failing or run.first_seed <= seed < _listed_until(run)]
    return bool(told) and failing.issuperset(told)


def _listed_until(run: RerunResult) -> int:
    is_cut = len(run.failing_seeds) < run.failures
    return run.failing_seeds[-1] + 1 if is_cut else run.first_seed + run.seeds_tried


def _is_part_of(group: FailureGroup, known: FailureGroup | None) -> bool:
    sizes = sizes_of(group.diagnosis, group.text)
    # Where the text states no size, a gross error reads like the known one.
    if known is None or not sizes or sizes != sizes_of(known.diagnosis, known.text):
        return False
    return all(size <= known.largest.get(measure, size) for measure, size in group.largest.items())
