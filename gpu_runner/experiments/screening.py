"""Decides by a short rerun whether a failure is numeric, where its text cannot tell."""

from pathlib import Path, PurePosixPath

from analyzers.causes.observations import Check
from analyzers.failures.model import Diagnosis
from analyzers.relevance import is_numeric
from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.instruments import Instruments
from gpu_runner.experiments.project import project_of
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import Subject

TRIALS = 300
# The plain trials get a quarter of it, and the rest is for slow starts and the few measured ones.
BUDGET_SECONDS = 60.0
MEASURED_SEEDS = 3


def screen(subject: Subject, seen: Diagnosis, root: Path) -> Diagnosis | None:
    """The diagnosis to go on with, or None where nothing shows numbers behind CI's failure."""
    with Session(subject) as session:
        executor = TrialExecutor(session, BUDGET_SECONDS)
        result = executor.run(
            executor.seeds(TRIALS),
            0.25,
            until=lambda count, _: count.failures >= MEASURED_SEEDS,
            is_reported=True,
        )
        same = next((one for one in result.groups if one.diagnosis.signature == seen.signature), None)
        # A report may hold only an exit status, while the program itself prints its numbers.
        if seen.facts.line is None and not same:
            told = next((one.diagnosis for one in result.groups if is_numeric(one.diagnosis)), None)
            if told:
                return told
        if not result.trials:
            return None
        instruments = Instruments(executor, project_of(subject, root, result.module_origins))
        seeds = (same.seeds if same else executor.seeds(result.seeds_tried))[:MEASURED_SEEDS]
        instruments.discover(seeds)
        observations = instruments.observe(seeds, 0.5)
    if same:
        checks = [check for one in observations for check in one.culprits]
    else:
        # It is too rare to meet, but a pass goes through the same check.
        checks = [check for one in observations for check in one.checks if _is_at(check, seen)]
    return seen if any(map(_compares_floats, checks)) else None


def _is_at(check: Check, seen: Diagnosis) -> bool:
    place = PurePosixPath(seen.facts.file or "").name, seen.facts.line
    return any((PurePosixPath(frame.file).name, frame.line) == place for frame in check.site)


def _compares_floats(check: Check) -> bool:
    return check.form == "non_finite" or check.beneath is not None or bool(check.is_measured and check.dtype)
