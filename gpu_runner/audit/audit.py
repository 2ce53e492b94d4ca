"""Audits many tests within one budget."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from analyzers.auditing.judge import NOT_REACHED, judge
from analyzers.auditing.survey import Survey
from analyzers.audits import Audit, AuditedTest, Status
from analyzers.errors import InputError
from analyzers.words import printable
from gpu_runner.audit.scheduling import Schedule
from gpu_runner.audit.scope import Scope
from gpu_runner.audit.session_pool import SessionPool
from gpu_runner.audit.surveying import Surveyor
from gpu_runner.devices.gpu_rerun import warm_up
from gpu_runner.trials.errors import SkippedModule, not_found
from gpu_runner.trials.listing import Listing
from gpu_runner.trials.rerun import check_request
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import Subject

DEFAULT_BUDGET = 300.0


def audit(
    subject: Subject,
    targets: Sequence[str] = (),
    *,
    changed: Mapping[str, str] | None = None,
    budget: float = DEFAULT_BUDGET,
    jobs: int = 1,
    first_seed: int = 0,
    root: Path | None = None,
    stop: threading.Event | None = None,
    on_progress: Callable[[str], None] | None = None,
) -> Audit:
    """The working files are never changed, and `subject.test` is not read.

    `targets` are files, folders or tests; none means pytest's own choice. `changed` maps paths from
    `subject.cwd` to their earlier texts, and keeps only the tests that were added or edited since.
    """
    if subject.command is not None:
        raise InputError("An audit reads the checks of pytest tests, so it does not work with a command.")
    for target in targets or ["all"]:
        check_request(replace(subject, test=target), [first_seed], budget)
    root, stop, report = root or subject.cwd, stop or threading.Event(), on_progress or (lambda _: None)
    scope = Scope(subject, targets, changed, root)
    if scope.is_empty:
        return Audit((), 0.0)
    if jobs > 1:
        # As in a rerun with several workers, OpenMP's threads must not spin.
        waiting = {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "PASSIVE")}
        subject = replace(subject, env={**waiting, **subject.env})
    with SessionPool(subject, scope.targets, jobs, budget, stop) as pool:
        listings: dict[Session, Listing] = {}
        pool.work(lambda one: listings.update({one: warm_up(one, pool.stop)}), lambda: report("collecting"))
        listing = listings[pool.sessions[0]]
        skips = [str(listing.problem)] if isinstance(listing.problem, SkippedModule) else []
        if not listing.tests and (changed is None or (listing.problem and not skips)):
            raise listing.problem or not_found(f"in {' '.join(targets) or 'this folder'}"[:300])
        surveys = [Survey(test.address) for test in listing.tests if scope.holds(test.address)]
        schedule = Schedule(pool, surveys)
        surveyors = {one: Surveyor(pool, one, subject, root, first_seed) for one in pool.sessions}
        while True:
            pool.work(lambda one: schedule.survey(surveyors[one]), lambda: report(schedule.progress))
            pool.work(lambda one: schedule.patch(surveyors[one]), lambda: report(schedule.progress))
            if not schedule.resume():
                break
    tests = [judge(survey) for survey in surveys]
    unloaded = {
        printable(file): f"It cannot be collected: {error}" for file, error in listing.uncollected.items()
    }
    return Audit(
        (*tests, *(AuditedTest(file, Status.UNMEASURED, reason=why) for file, why in unloaded.items())),
        pool.spent,
        partial=stop.is_set() or any(one.reason == NOT_REACHED for one in tests),
        warnings=(*(f"{file}: {why}" for file, why in unloaded.items()), *skips),
    )
