"""How often the test fails as written, and which version of it is worth studying."""

import shlex
from dataclasses import dataclass, replace

from analyzers.causes.evidence import Evidence
from analyzers.investigations import Count
from analyzers.reruns import KEPT_SEEDS, RELIES_ON_ITS_DATA, RerunResult
from gpu_runner.devices.watch import used_gpu
from gpu_runner.experiments.executor import TrialExecutor, count_of, failing_seeds, hangs_of
from gpu_runner.trials.leaks import is_disturbed
from gpu_runner.trials.subject import MAX_SEED, Subject

MOST_TRIALS = 1_000_000
ENOUGH_FAILURES = 30
FEWEST_FAILURES = 4
# A common flake can hide a rare bug, so a quick test runs this often however soon it fails.
USUAL_TRIALS = 4000
ALWAYS_FAILING_TRIALS = 200
PINNED_TRIALS = 100
# Of the time left, for a failure that is rare or slow to meet.
SHARE = 0.3


@dataclass(frozen=True)
class Rates:
    written: RerunResult
    unpinned: RerunResult | None
    studied: RerunResult
    evidence: Evidence


def measure_rates(executor: TrialExecutor, earlier: RerunResult | None, ci_seed: int | None) -> Rates:
    """Gives the executor the version to study. `earlier` is a rerun whose failures need no new hunt."""
    executor.stage("measuring the failure rate")
    subject = executor.subject
    can_unpin = subject.command is None and not subject.unpin
    written = _rate(executor, subject, can_unpin, earlier)
    if is_disturbed(subject, written, executor.stop, executor.left / 4, executor.session):
        executor.stage("running each trial in a process of its own")
        executor.subject = subject = replace(subject, isolate=True)
        executor.forget_timing()
        written = replace(_rate(executor, subject, can_unpin, None), leaks=written.leaks)
    elif executor.stalled:
        executor.subject = subject = executor.impatient(subject)
        written = _rate(executor, subject, can_unpin, earlier)
    studied, unpinned, under_pytest = written, None, None
    is_mixed = 0 < written.failures < written.trials
    if can_unpin and written.unpinned and written.failures:
        under_pytest = _under_plain_pytest(executor, subject)
    elif can_unpin and written.has_pins and written.trials and (written.drawn_once or not is_mixed):
        executor.stage("lifting the pinned seed")
        lifted = replace(subject, unpin=True)
        others = _rate(executor, lifted, False, None)
        if written.drawn_once and others.trials and not others.unpinned:
            # No seed was pinned: CI draws that data anew on every run, as these trials did.
            executor.subject, written, studied = lifted, others, others
        elif others.trials:
            unpinned = others
            # Where nearly all other inputs fail, the test may rely on its own, and those are the safer study.
            if 0 < others.rate < RELIES_ON_ITS_DATA:
                executor.subject, studied = lifted, others
    from_ci = _ci_seed(executor, subject, ci_seed) if ci_seed is not None and written.trials else None
    if from_ci and from_ci.failures and not studied.failures:
        studied = studied.followed_by(from_ci)
    evidence = Evidence(
        count_of(written),
        count_of(studied),
        is_pinned=written.pinned,
        unpinned=count_of(unpinned) if unpinned else None,
        under_pytest=under_pytest,
        passes_when_pinned=not under_pytest.failures
        if under_pytest
        else studied is unpinned and not written.failures,
        ci_seed=None if ci_seed is None else (ci_seed, count_of(from_ci) if from_ci else None),
        kinds=tuple(sorted({group.diagnosis.kind for group in studied.groups})),
        child_failures=studied.child_failures,
        native=subject.command is not None,
        on_gpu=used_gpu(studied),
    )
    return Rates(written, unpinned, studied, evidence)


def _rate(
    executor: TrialExecutor, subject: Subject, stop_if_pinned: bool, earlier: RerunResult | None
) -> RerunResult:
    is_known = earlier is not None and 0 < earlier.failures < earlier.trials

    def is_enough(count: Count, seconds: float) -> bool:
        failures, trials, spells = count.failures, count.trials, seconds / executor.leisure
        if is_known:
            return trials >= PINNED_TRIALS or (trials >= 5 and spells > 0.2)
        if executor.stalled and failures:
            return True
        if failures == trials:
            return trials >= ALWAYS_FAILING_TRIALS or (trials >= 10 and spells > 1)
        if failures >= ENOUGH_FAILURES and trials >= USUAL_TRIALS:
            return True
        if subject.command is not None:
            # Without a build there is no proof, whose fresh seeds would be a second chance to meet a bug.
            return failures >= KEPT_SEEDS or (
                trials >= USUAL_TRIALS and (failures >= FEWEST_FAILURES and spells > 1)
            )
        # The longer it takes, the fewer failures will do.
        wanted = max(FEWEST_FAILURES, ENOUGH_FAILURES / max(spells, 1) ** 1.5)
        return (spells > 1 and failures >= wanted) or (spells > 15 and trials >= USUAL_TRIALS)

    def is_better_unpinned(result: RerunResult) -> bool:
        if not (stop_if_pinned and result.has_pins and result.trials >= 4):
            return False
        if result.pinned:
            return result.trials >= PINNED_TRIALS or result.trial_seconds > executor.leisure / 4
        return not result.failures and result.trial_seconds > executor.leisure

    result = executor.run(
        executor.seeds(MOST_TRIALS),
        SHARE,
        subject=subject,
        until=is_enough,
        until_result=is_better_unpinned,
        is_reported=True,
    )
    if earlier and is_known and result.trials and result.failures < earlier.failures:
        again = executor.run(earlier.failing_seeds[:3], 0.1, subject=subject)
        # On another machine other seeds may fail.
        if not 0 < again.failures == again.trials:
            return _rate(executor, subject, stop_if_pinned, None)
        executor.use_up(earlier.first_seed + earlier.seeds_tried)
        return replace(earlier, module_origins=result.module_origins, versions=result.versions)
    # The run ended by choice, so it is not partial.
    return replace(result, requested=result.seeds_tried)


def replay(executor: TrialExecutor, studied: RerunResult) -> Count:
    executor.stage("replaying the failing seeds")
    seeds = failing_seeds(studied)[: min(12, max(3, executor.fitting(executor.leisure) // 6))]
    repeats = 3 if len(seeds) > 3 or executor.fitting(executor.leisure) > 20 else 2
    hung = [group.seeds[0] for group in hangs_of(studied)[:1]]
    # Backwards, so that no seed follows the one that it followed before.
    return count_of(executor.run([*sorted(seeds, reverse=True) * repeats, *hung], 0.1, fresh=True))


def _ci_seed(executor: TrialExecutor, subject: Subject, seed: int) -> RerunResult | None:
    """A seed in CI's log belongs to the project's own seeding, and means nothing to numflake's."""
    if not (subject.seed_env or subject.seed_hook) or not 0 <= seed <= MAX_SEED:
        return None
    result = executor.run([seed], 0.1, subject=subject, is_reported=True)
    return result if result.trials else None


def _under_plain_pytest(executor: TrialExecutor, subject: Subject) -> Count | None:
    """Every trial replaces a global seed that is set at import, so only plain pytest sees its data."""
    words = [subject.python, "-m", "pytest", "{test}", *subject.pytest_args, "-p", "no:cacheprovider"]
    env = {**subject.env, "PYTHONDONTWRITEBYTECODE": "1"}
    plain = replace(subject, command=shlex.join(words), pytest_args=(), seed_env=(), seed_hook=None, env=env)
    result = executor.run(executor.seeds(1), 0.1, subject=plain)
    return count_of(result) if result.trials else None
