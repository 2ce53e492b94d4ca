"""Run one test once for each seed."""

import contextlib
import math
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from analyzers.errors import InputError
from analyzers.reruns import RerunResult
from gpu_runner.trials import dates
from gpu_runner.trials.diagnostics import Diagnostics
from gpu_runner.trials.errors import NoSuchTest
from gpu_runner.trials.ledger import Ledger
from gpu_runner.trials.locate import renamed_by_overlay
from gpu_runner.trials.pool import Pool, Worker
from gpu_runner.trials.pytest_worker import PytestWorker
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import DEFAULT_TIMEOUT, MAX_SEED, Subject
from gpu_runner.trials.trial import Trial
from gpu_runner.trials.variables import worker_variables

PROGRESS_SECONDS = 0.2
# For a trial on another day, beyond three times what the run's start and one trial took.
DATE_CHECK_SECONDS = 10


def rerun(
    subject: Subject,
    seeds: Sequence[int],
    *,
    jobs: int = 1,
    budget: float | None = None,
    stop: threading.Event | None = None,
    on_progress: Callable[[RerunResult], None] | None = None,
    probes: Mapping[str, Any] | None = None,
    on_trial: Callable[[Trial], None] | None = None,
    on_probe_report: Callable[[str, Any], None] | None = None,
    run_first: Sequence[str] = (),
    worker_env: Sequence[Mapping[str, str]] = (),
    fast: bool = True,
    session: Session | None = None,
    fresh: bool = False,
    first_position: int = 0,
    inventory: bool = True,
) -> RerunResult:
    """It leaves no process behind but a session's. Callbacks run in the calling thread.

    `budget` (seconds, start-up included) and `stop` end the run early. Like each snapshot given to
    `on_progress`, the result then covers an unbroken run of the seeds from the first.
    `probes` maps a probe's name to its options; `on_trial` gets every seed's verdict, in the order given.
    `run_first` names tests that each worker runs once before its trials. Worker `i` gets `worker_env[i]`,
    in rotation. `fast=False` keeps every trial on the plain path.
    A `session` takes the run, with one worker, if it can; `fresh` asks for a process that has run no trial.
    Probes count positions from `first_position`, for a run that goes on from another.
    `inventory=False` spares a short run the result's `module_origins`, `versions`, `overlaid` and `leaks`.
    """
    check_request(subject, seeds, budget)
    began = last_progress = time.monotonic()
    ledger, diagnostics = Ledger(seeds, on_trial), Diagnostics(subject)
    plan: dict[str, Any] = {
        "task": "run",
        "targets": [*run_first, subject.test],
        "probes": dict(probes or {}),
        "fast": fast,
    }
    plan["inventory"] = inventory
    if session and (run_first or not session.covers(subject)):
        session = None
    jobs = 1 if session else jobs

    def start_worker(slot: int) -> Worker:
        env = {
            **worker_variables(subject, jobs),
            **(worker_env[slot % len(worker_env)] if worker_env else {}),
        }
        if subject.command is None:
            alone = fresh or subject.isolate
            server = (
                session.server_for(subject, env, fresh=alone, declined=diagnostics.declined)
                if session
                else None
            )
            return PytestWorker(ledger, diagnostics, plan, on_probe_report, env, server, first_position)
        from gpu_runner.trials.command_worker import CommandWorker

        return CommandWorker(ledger, diagnostics, env, jobs, plan["probes"])

    def should_stop() -> bool:
        spent = budget is not None and time.monotonic() - began >= budget
        return spent or diagnostics.error is not None or (stop is not None and stop.is_set())

    def report_progress() -> None:
        nonlocal last_progress
        if on_progress and time.monotonic() - last_progress >= PROGRESS_SECONDS:
            on_progress(_result(ledger, diagnostics, time.monotonic() - began))
            last_progress = time.monotonic()

    def run_pool() -> None:
        Pool(ledger, min(jobs, len(seeds)), start_worker).run(should_stop, report_progress)

    try:
        run_pool()
    except NoSuchTest:
        if not (renamed := renamed_by_overlay(subject)):
            raise
        plan["targets"], session = [*run_first, renamed], None
        run_pool()
    if pins := diagnostics.clock_pins:
        assert ledger.began
        one_trial = ledger.began - began + (time.monotonic() - ledger.began) / max(ledger.counted, 1)
        found = session.seeded_by_date if session else None
        if found is None:
            seconds = 3 * one_trial + DATE_CHECK_SECONDS
            found = dates.follows_date(pins, partial(_pins_after, subject, seeds[0], seconds))
        diagnostics.seeded_by_date = found
        if session:
            session.seeded_by_date = found
    return _result(ledger, diagnostics, time.monotonic() - began)


def _pins_after(subject: Subject, seed: int, seconds: float, shift: int) -> frozenset[str] | None:
    ledger, diagnostics, deadline = Ledger([seed], None), Diagnostics(subject), time.monotonic() + seconds
    plan = {
        "task": "run",
        "targets": [subject.test],
        "probes": {dates.PROBE: {"seconds": shift}},
        "fast": False,
    }
    pool = Pool(
        ledger,
        1,
        lambda _: PytestWorker(ledger, diagnostics, plan, None, worker_variables(subject, 1), None, 0),
    )
    with contextlib.suppress(InputError):
        pool.run(lambda: bool(diagnostics.error) or time.monotonic() > deadline, lambda: None)
    return diagnostics.clock_pins


def check_request(subject: Subject, seeds: Sequence[int], budget: float | None) -> None:
    # Walking a range of a billion seeds would take a while.
    ends = [*seeds[:1], *seeds[-1:]] if isinstance(seeds, range) else seeds
    if any(not 0 <= seed <= MAX_SEED for seed in ends):
        raise InputError(f"Seeds run from 0 to {MAX_SEED:,}, which is all that numpy takes; start lower.")
    if not subject.test.strip() or subject.test.startswith(("-", "@")):
        raise InputError(
            f"{subject.test!r} is not a test's name; give one such as tests/test_ops.py::test_sum."
        )
    if not (subject.timeout > 0 and math.isfinite(subject.timeout)):
        raise InputError("The timeout must be a number of seconds above zero.")
    if budget is not None and math.isnan(budget):
        raise InputError("The budget must be a number of seconds.")
    for name in subject.seed_env:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise InputError(f"{name!r} is not a variable's name; give just the name, as in MXNET_TEST_SEED.")
    if subject.command is not None and (subject.unpin or subject.seed_hook or subject.pytest_args):
        raise InputError("--unpin, --seed-hook and pytest's arguments do not work with --command; drop them.")


def _result(ledger: Ledger, diagnostics: Diagnostics, seconds: float) -> RerunResult:
    subject = diagnostics.subject
    result = RerunResult(
        test=subject.test,
        first_seed=ledger.seeds[0] if ledger.seeds else 0,
        requested=len(ledger.seeds),
        trials=ledger.counted - ledger.skipped,
        failures=ledger.failures,
        skipped=ledger.skipped,
        seconds=seconds,
        trial_seconds=0.0 if ledger.began is None else time.monotonic() - ledger.began,
        failing_seeds=tuple(ledger.failing_seeds),
        groups=ledger.groups,
        pinned=diagnostics.pinned,
        has_pins=diagnostics.has_pins,
        drew=diagnostics.drew,
        overlaid=tuple(sorted(diagnostics.overlaid)),
        seeded_by_date=diagnostics.seeded_by_date,
        retried_by=diagnostics.retried_by,
        isolated=subject.isolate,
        leaks=diagnostics.leaks,
        child_failures=diagnostics.child_failures,
        unpinned=diagnostics.unpinned,
        drawn_once=diagnostics.drawn_once,
        module_origins=diagnostics.module_origins,
        versions=diagnostics.versions,
        skip_reason=ledger.skip_reason,
        error=diagnostics.error,
        speed_hint=diagnostics.speed_hint,
        replay_options=replay_options(subject),
    )
    cached_draws = diagnostics.caches_draws(result) and (subject.unpin or not diagnostics.has_pins)
    return replace(result, warnings=diagnostics.warnings(result), cached_draws=cached_draws)


def replay_options(subject: Subject) -> tuple[str, ...]:
    options = ["--unpin"] if subject.unpin else []
    if subject.timeout != DEFAULT_TIMEOUT:
        options += ["--timeout", f"{subject.timeout:g}"]
    if subject.command:
        options += ["--command", subject.command]
    for name in subject.seed_env:
        options += ["--seed-env", name]
    if subject.seed_hook:
        options += ["--seed-hook", subject.seed_hook]
    return (*options, "--", *subject.pytest_args) if subject.pytest_args else tuple(options)
