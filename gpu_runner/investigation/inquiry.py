"""Runs the experiments that the judge asks for, until it asks for none."""

from collections.abc import Sequence

from analyzers.causes.evidence import ExperimentName, Fault
from analyzers.causes.rules import Verdict, judge
from analyzers.reruns import RerunResult
from analyzers.triage import CaseName
from gpu_runner.experiments import (
    accumulation,
    cancellation,
    fill,
    float64,
    inputs,
    perturbation,
    race,
    samples,
    sizes,
    step,
    surroundings,
)
from gpu_runner.experiments.compiled import widening
from gpu_runner.experiments.compiled.instruments import CommandInstruments
from gpu_runner.experiments.margins import Margins
from gpu_runner.experiments.switches import try_switch

_ON_FAULTS = {
    "perturb": perturbation.run,
    "float64": float64.run,
    "cancellation": cancellation.run,
    "accumulation": accumulation.run,
    "alignment": sizes.align,
    "inputs": inputs.run,
    "step": step.run,
    "samples": samples.run,
    "race": race.run,
}
_ON_COMMANDS = {
    "perturb": perturbation.run,
    "float64": widening.in_double,
    "cancellation": widening.wider_sums,
}


class Inquiry:
    def __init__(self, margins: Margins, preceded_by: Sequence[CaseName]) -> None:
        self.instruments = margins.instruments
        self.executor = margins.executor
        self.evidence = margins.evidence
        self.studied: RerunResult = margins.studied
        self.preceded_by = preceded_by

    def settle(self) -> list[Verdict]:
        while True:
            verdicts = judge(self.evidence)
            wanted = next((verdict.wanted for verdict in verdicts if verdict.wanted), None)
            if wanted is None or not self.executor.left:
                return verdicts
            faults = {id(v.case.fault): v.case.fault for v in verdicts if v.wanted == wanted and v.case.fault}
            self.run(wanted, list(faults.values()))

    def run(self, name: ExperimentName, faults: Sequence[Fault]) -> None:
        evidence, executor, studied = self.evidence, self.executor, self.studied
        if isinstance(self.instruments, CommandInstruments):
            self._run_on_command(self.instruments, name, faults)
            return
        if name in _ON_FAULTS and faults:
            _ON_FAULTS[name](self.instruments, evidence, faults)
            for fault in faults:
                fault.tried.append(name)
            return
        evidence.tried.append(name)
        if name in ("fma", "tf32", "deterministic"):
            evidence.switches[name] = try_switch(self.instruments, studied, name)
        elif name == "fill":
            fill.run(self.instruments, evidence, faults)
        elif name == "sequence":
            evidence.sequence = surroundings.same_sequence(executor, studied)
        elif name == "process":
            evidence.processes = surroundings.other_processes(executor, studied)
        elif name == "order":
            evidence.order = surroundings.after_earlier_tests(executor, studied, self.preceded_by)

    def _run_on_command(
        self, instruments: CommandInstruments, name: ExperimentName, faults: Sequence[Fault]
    ) -> None:
        """An experiment that cannot reach a command counts as tried, and leaves its signal unknown."""
        is_on_faults = name in _ON_FAULTS and bool(faults)
        for tried in [fault.tried for fault in faults] if is_on_faults else [self.evidence.tried]:
            tried.append(name)
        if name in _ON_COMMANDS and not instruments.reach.obstacle:
            _ON_COMMANDS[name](instruments, self.evidence, faults)
        elif name == "samples":
            for fault in faults:
                fault.scalings = []
        elif name == "tf32" or (name == "fma" and instruments.may_fuse):
            self.evidence.switches[name] = try_switch(instruments, self.studied, name)
