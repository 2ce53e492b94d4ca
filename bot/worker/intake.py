"""Fetches and reads what a CI run left, within one budget, and says what could not be read."""

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

from github import GithubException
from requests import RequestException

from analyzers.errors import InputError
from analyzers.reports.cases import tidy
from analyzers.reports.inputs import Input
from analyzers.reports.limits import MAX_PROPERTIES, MB, Budget, Unreadable
from analyzers.reports.logs.read import read_log
from analyzers.reports.read import no_report, outcome_of
from analyzers.triage import Triage
from analyzers.words import plural
from bot.github import artifacts, downloads, jobs
from bot.github.jobs import WorkflowJob
from bot.github.payloads import WorkflowRun
from bot.github.refusals import rate_limit_wait
from bot.store.runs import Reading
from bot.worker.context import LOOKUP_ERRORS, Context, optional

COMMIT_PROPERTY = re.compile(r"(github|git|merge|commit)?[_.-]?(sha|commit)([_.-](sha|id))?", re.IGNORECASE)
MAX_ARTIFACTS = 256
MAX_LOGS = 20
MAX_NOTES = 20
# For all of a run's downloads together.
DOWNLOAD_SECONDS = 180.0
# Tries of the task before a download is given up and named. Ten take about ten minutes.
TRIES_WHEN_SLOW = 2
TRIES_WHEN_DOWN = 10


@dataclass(frozen=True)
class Intake:
    triage: Triage
    # Sentences for the comment that are no gap in what was read.
    remarks: tuple[str, ...] = ()
    # Of the artifacts, which may state the commit.
    names: tuple[str, ...] = ()
    # Whether the failures that were only counted may differ from all that were diagnosed.
    is_out_of_quota: bool = False

    @property
    def reading(self) -> Reading:
        if self.triage.reports:
            return (
                "partial" if self.triage.gaps or (self.triage.unlisted and self.is_out_of_quota) else "whole"
            )
        return "unreadable" if self.triage.gaps else "absent"

    @property
    def notes(self) -> list[str]:
        unlisted = self.triage.unlisted
        left_out = f"Another {plural(unlisted, 'failure')} went unread, being past the limit for one run."
        return [*([left_out] if unlisted else []), *self.triage.gaps, *self.remarks][:MAX_NOTES]


def read_upload(files: Iterable[tuple[str, IO[bytes]]]) -> Intake:
    budget, inputs = Budget.for_a_run(), []
    for name, file in files:
        inputs.append(Input(name, budget, logs=True))
        inputs[-1].read_file(file)
    triage = outcome_of(inputs)
    empty = (no_report(given.name) for given in inputs if given.is_empty)
    return Intake(
        replace(triage, unreadable=(*triage.unreadable, *empty)), is_out_of_quota=budget.quota.is_spent
    )


def read_run(context: Context, run: WorkflowRun, tries: int) -> Intake | None:
    """None for a run that a person or a newer push cancelled. `tries` counts this one."""
    listed: list[WorkflowJob] = []
    timed_out = []
    if run.conclusion == "cancelled":
        listed = jobs.of_attempt(context.api, run)
        timed_out = jobs.out_of_time(context.api, listed)
        if not timed_out:
            return None
    context.refresh_repository_settings()
    reader = _RunReader(context, run, tries)
    reader.read_artifacts()
    if run.conclusion != "success" and not any(one.failed or one.failures for one in reader.readings):
        listed = listed or _jobs_of(context, run, tries)
        if run.conclusion != "cancelled":
            timed_out = optional(lambda: jobs.out_of_time(context.api, listed)) or []
        reader.read_logs([job for job in listed if job.conclusion == "failure" or job in timed_out])
    reader.note_time_outs(timed_out)
    return reader.result()


def _jobs_of(context: Context, run: WorkflowRun, tries: int) -> list[WorkflowJob]:
    try:
        return jobs.of_attempt(context.api, run)
    except LOOKUP_ERRORS as error:
        if _is_worth_retrying(error, tries):
            raise
        return []


def _is_worth_retrying(error: Exception, tries: int) -> bool:
    if rate_limit_wait(error) is not None:
        return True
    if isinstance(error, downloads.TooSlow):
        return tries < TRIES_WHEN_SLOW
    is_refusal = isinstance(error, GithubException) and error.status in (404, 410)
    return (
        isinstance(error, GithubException | RequestException) and not is_refusal and tries < TRIES_WHEN_DOWN
    )


class _RunReader:
    def __init__(self, context: Context, run: WorkflowRun, tries: int) -> None:
        self.context, self.run, self.tries = context, run, tries
        self.budget = Budget.for_a_run()
        self.seconds_left = DOWNLOAD_SECONDS
        self.readings: list[Triage] = []
        self.gaps: list[str] = []
        self.remarks: list[str] = []
        self.names: list[str] = []

    def read_artifacts(self) -> None:
        api = self.context.api
        wanted = artifacts.of_attempt(api, self.run, self.context.repository.settings.holds_reports)
        self.names = [artifact.name for artifact in wanted]
        for index, artifact in enumerate(wanted):
            if index >= MAX_ARTIFACTS or self.budget.is_spent or self.seconds_left <= 0:
                left = f"{plural(len(wanted) - index, 'artifact')} unread, from `{artifact.name}` on"
                self.gaps.insert(
                    0, f"The limits for one run left {left}: narrow `artifacts` in the settings."
                )
                return
            given = Input(artifact.name, self.budget)
            try:
                self._fetch(
                    f"The artifact `{artifact.name}`", partial(artifacts.save, api, artifact), given.read_file
                )
            except InputError as error:
                self.gaps.append(str(error))
                continue
            self.readings.append(outcome_of([given]))
            if given.is_empty:
                self.remarks.append(no_report(artifact.name))

    def read_logs(self, failed: list[WorkflowJob]) -> None:
        """A job whose log shows no tests, or is gone, is passed over: it may be a build or a linter."""
        unread = []
        for index, job in enumerate(failed):
            if index >= MAX_LOGS or self.budget.is_spent or self.seconds_left <= 0:
                unread.append(f"The limits for one run left {plural(len(failed) - index, 'log')} unread.")
                break
            name = f"{tidy(job.name, 200)} (job log)"
            save = partial(downloads.fetch, self.context.api, f"/actions/jobs/{job.id}/logs")
            try:
                self._fetch(name, save, partial(self._read_log, name))
            except Unreadable as error:
                unread.append(f"{name} {error}")
            except downloads.TooLarge:
                unread.append(
                    f"{name} is over {downloads.MAX_BYTES // MB} MB: print less, or upload a report."
                )
            except InputError as error:
                unread.append(str(error))
            except downloads.Gone:
                continue
        (self.gaps if self._has_tests else self.remarks).extend(unread)

    def _read_log(self, name: str, file: IO[bytes]) -> None:
        if found := read_log(name, file, file.tell(), self.budget):
            self.readings.append(found)

    @property
    def _has_tests(self) -> bool:
        """A run with no sign of a test, such as a build of the docs, is not ours to speak of."""
        return bool(self.gaps) or any(reading.reports or reading.gaps for reading in self.readings)

    def note_time_outs(self, timed_out: list[WorkflowJob]) -> None:
        for job in timed_out:
            sentence = (
                f"The job `{tidy(job.name, 200)}` ran past its time limit, so its tests may not all have run."
            )
            (self.gaps if self._has_tests else self.remarks).append(sentence)

    def result(self) -> Intake:
        triage = _as_one_run(self.readings)
        triage = replace(triage, unreadable=(*self.gaps, *triage.unreadable))
        return Intake(triage, tuple(self.remarks), tuple(self.names), self.budget.quota.is_spent)

    def _fetch(
        self, what: str, save: Callable[[IO[bytes], float], None], read: Callable[[IO[bytes]], None]
    ) -> None:
        """Through a file, so that a large download costs no memory. A passing fault is retried first."""
        with TemporaryFile(dir=self.context.settings.data_dir) as file:
            began = time.monotonic()
            try:
                save(file, min(downloads.DEADLINE_SECONDS, self.seconds_left))
            except (GithubException, RequestException) as error:
                if _is_worth_retrying(error, self.tries):
                    raise
                cause = (
                    "took too long to download"
                    if isinstance(error, downloads.TooSlow)
                    else "could not be downloaded"
                )
                raise InputError(f"{what} {cause}: re-run the job to have it read.") from None
            finally:
                self.seconds_left -= time.monotonic() - began
            read(file)


def _as_one_run(readings: list[Triage]) -> Triage:
    """A version on which matrix jobs differ is not the run's. A failed job names the machine and commit."""
    triage = Triage.combined(sorted(readings, key=lambda reading: not reading.failures))
    kept = (
        (name, value)
        for name, value in triage.properties.items()
        if name == "hostname"
        or COMMIT_PROPERTY.fullmatch(name)
        or all(reading.properties.get(name, value) == value for reading in readings)
    )
    return replace(triage, properties=dict(islice(kept, 5 * MAX_PROPERTIES)))
