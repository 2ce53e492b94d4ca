"""Runs any command, and judges it by its seed loop, its JUnit report, its output and its exit status."""

import math
import os
import re
import shlex
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from analyzers.errors import InputError
from analyzers.reports.read import triage_blobs
from analyzers.triage import Triage
from analyzers.words import printable
from gpu_runner.trees import make_scratch, read_plain_file, remove_tree
from gpu_runner.trials import records
from gpu_runner.trials.command_output import ran_no_test, skipped_all
from gpu_runner.trials.diagnostics import Diagnostics
from gpu_runner.trials.failures import failed_trial
from gpu_runner.trials.ledger import Ledger
from gpu_runner.trials.process import (
    Process,
    describe_death,
    describe_hang,
    fatal_signal,
)
from gpu_runner.trials.seed_loop import OutOfStep, SeedLoop
from gpu_runner.trials.subject import Launch
from gpu_runner.trials.trial import Trial

PLACEHOLDER = re.compile(r"\{(test|class|name|seed|junit|junit_dir)\}")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<", "2>&1"}
# What a shell or `env` returns for a program that it cannot start, and automake's and Meson's skip.
CANNOT_START = (126, 127)
SKIPPED = 77
MAX_REPORTS = 20
# The most seeds that one process is offered.
BATCH = 20_000
MAX_REPORT_BYTES = 16 << 20


def split_command(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"The command cannot be read ({error}); quote it as for a shell.") from error
    if not words:
        raise InputError("The command is empty; give one such as './tests --gtest_filter={test}'.")
    if operator := next((word for word in words if word in SHELL_OPERATORS), None):
        raise InputError(
            f"The command runs without a shell, so `{operator}` cannot work; put it in a script."
        )
    return words


class CommandWorker:
    """One process. It runs the first of the seeds that it is offered, unless it has a seed loop."""

    def __init__(
        self,
        ledger: Ledger,
        diagnostics: Diagnostics,
        env: Mapping[str, str],
        jobs: int,
        probes: Collection[str],
    ) -> None:
        self.ledger = ledger
        self.diagnostics = diagnostics
        self.subject = subject = diagnostics.subject
        is_single = diagnostics.loops is False or subject.isolate
        # Those that have no verdict yet.
        self.indices = ledger.take(1 if is_single else min(BATCH, math.ceil(len(ledger.seeds) / jobs)))
        self.scratch = make_scratch()
        self.loop = SeedLoop(self.scratch, ledger.seeds[self.indices.start : self.indices.stop])
        self.records = records.Records(self.scratch) if records.PROBE in probes else None
        self.has_failed = False
        # A name may hold dots after its first space or bracket, as ScalaTest's and parametrised ones do.
        owner = re.split(r"[\s(\[]", subject.test)[0].rpartition(".")[0]
        values = {
            "test": subject.test,
            "class": owner,
            "name": subject.test.removeprefix(f"{owner}."),
            "seed": str(self.seed),
            "junit": str(self.scratch / "junit.xml"),
            "junit_dir": str(self.scratch),
        }
        # Filled in after splitting and in one pass, so that no test name can add an argument.
        argv = [
            PLACEHOLDER.sub(lambda m: values[m[1]], word) for word in split_command(subject.command or "")
        ]
        seeds = dict.fromkeys(subject.seed_env, str(self.seed))
        env = {"GTEST_OUTPUT": f"xml:{self.scratch}{os.sep}", **subject.env, **env, **seeds}
        env |= self.loop.variables | ({records.VARIABLE: str(self.records.path)} if self.records else {})
        try:
            self.process = Process(
                subject.launcher, Launch(tuple(argv), subject.cwd, env, (), (self.scratch,))
            )
        except BaseException:
            remove_tree(self.scratch)
            raise
        self.deadline = time.monotonic() + subject.timeout
        self.alive = True

    @property
    def seed(self) -> int:
        return self.ledger.seeds[self.indices.start]

    @property
    def descriptors(self) -> list[int]:
        return [] if self.ending else [self.process.pipe.descriptor]

    @property
    def ending(self) -> bool:
        return self.process.pipe.ended

    def step(self) -> None:
        status = self.process.status()
        self.process.drain()
        try:
            self._read_loop()
            if status is None and time.monotonic() <= self.deadline:
                return
            self._end(status)
        except OutOfStep as error:
            self.diagnostics.error = (
                f"The command's seed loop {error}; it must write `passed SEED` or `failed SEED` for each"
                " seed, in their order."
            )
        self.alive = False
        self.ledger.give_back(self.indices)

    def dismiss(self) -> None:
        # A loop's last verdict comes before its exit status, which may contradict it.
        self.alive &= not self.indices

    def close(self) -> None:
        self.process.close()
        remove_tree(self.scratch)

    def _read_loop(self) -> None:
        for result in self.loop.results():
            self.diagnostics.loops = True
            self.deadline = time.monotonic() + self.subject.timeout
            self.has_failed |= result.outcome == "failed"
            if result.outcome == "failed":
                trial = failed_trial(self.seed, "Test failed", output=result.text)
            else:
                trial = Trial(self.seed, result.outcome, text=result.text.strip())
            self._finish(trial, result.end)

    def _end(self, status: int | None) -> None:
        """A loop that stops early has failed on the seed that was next, unless it exits with 0."""
        output = self.process.output
        self.diagnostics.loops = bool(self.diagnostics.loops)
        if not self.indices:
            if status and not (self.has_failed or fatal_signal(status)):
                raise OutOfStep(f"reported no failure, though the command exited with {status}")
        elif status is None:
            self._finish(failed_trial(self.seed, describe_hang(self.subject.timeout), output=output))
        elif self.has_failed and not fatal_signal(status):
            # It may have stopped at a failure that it did report. The next seed comes first in a new process.
            return
        elif (status or not self.loop.reported) and (trial := self._judge(status, output)):
            self._finish(trial)

    def _finish(self, trial: Trial, results_length: float = math.inf) -> None:
        if self.records:
            trial = replace(trial, probes={records.PROBE: self.records.take(results_length)})
        done, self.indices = self.indices[:1], self.indices[1:]
        self.ledger.finish(done, trial)

    def _judge(self, status: int, output: str) -> Trial | None:
        report = _read_reports(self.scratch)
        if fatal_signal(status) and not (report and report.failures):
            return failed_trial(self.seed, describe_death(status), output=output)
        if (
            status in CANNOT_START
            or ran_no_test(output)
            or (report and not report.tests and not report.failures)
        ):
            last_line = printable(_COLOUR.sub("", output).strip().rpartition("\n")[2])[:200]
            self.diagnostics.error = (
                f"The command ran no test (exit status {status}; last line: {last_line or 'none'}); "
                f"check that it works by hand, and that {self.subject.test} names a test."
            )
            return None
        if report and report.failures:
            return Trial(self.seed, "failed", report.failures[0].diagnosis, report.failures[0].text)
        if report and report.retried:
            return failed_trial(self.seed, "Failed, then passed on the command's own retry", output=output)
        if status == SKIPPED or (
            status == 0 and (report.skipped == report.tests if report else skipped_all(output))
        ):
            return Trial(self.seed, "skipped", text="the command skipped the test")
        if status:
            return failed_trial(self.seed, f"Test failed with exit code {status}", output=output)
        return Trial(self.seed, "passed")


def _read_reports(folder: Path) -> Triage | None:
    paths = sorted(folder.glob("*.xml"))[:MAX_REPORTS]
    blobs = [
        (path.name, data) for path in paths if (data := read_plain_file(path, MAX_REPORT_BYTES)) is not None
    ]
    try:
        return triage_blobs(blobs) if blobs else None
    except InputError:
        return None
