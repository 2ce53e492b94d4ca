"""Records each check's error on failing and on consecutive seeds, and sorts the failures into faults."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from analyzers.causes.evidence import Evidence, Fault, Study
from analyzers.causes.formats import narrowest_dtype
from analyzers.causes.margins import centre_of, margin_of, spread_of, usually_agree
from analyzers.causes.observations import Check, Observation
from analyzers.investigations import Count
from analyzers.reruns import FailureGroup, RerunResult
from gpu_runner.experiments.executor import failing_seeds, hangs_of
from gpu_runner.experiments.instruments import Instruments

SAMPLE_TRIALS = 1500
FEWEST_SAMPLED = 40
# With fewer experiments to go by, more rests on the shape of the margins, and on their mean.
SAMPLED_IN_A_COMMAND = 1000
STUDIED_SEEDS = 8
# One build serves any number of inputs, and a rare bug may hide among those of a flake.
STUDIED_IN_A_COMMAND = 40
# Failures that do not replay have to be met again by chance.
FAILURES_TO_MEET = 8
_LOOK_BEHIND = {"forgive": "known"}

Failure = tuple[Observation, Check | None]


class Margins:
    """Keeps every comparison that was seen. The evidence gets their summary; patches are sized on them."""

    def __init__(self, instruments: Instruments, evidence: Evidence, studied: RerunResult) -> None:
        self.instruments = instruments
        self.executor = instruments.executor
        self.evidence = evidence
        self.studied = studied
        self.sample: list[Observation] = []
        self._later_samples: list[list[Observation]] = []
        self._failures: dict[Hashable, dict[int, Failure]] = {}
        self._faults: dict[Hashable, Fault] = {}

    @property
    def by_dtype(self) -> bool:
        return any(seen.by_dtype for seen in self.sample)

    def sampled(self, check: Check) -> list[Check]:
        return [found for _, found in self.with_seeds(check)]

    def with_seeds(self, check: Check) -> list[tuple[int, Check]]:
        """A check that came to light late has a sample of its own."""
        samples = (
            [(seen.seed, found) for seen in one if (found := seen.like(check)) and found.has_numbers]
            for one in (self.sample, *self._later_samples)
        )
        return max(samples, key=len)

    def like(self, check: Check) -> list[Check]:
        """Every measured comparison at the same place, in the same dtype."""
        failing = [found for _, found in self._failures.get(_key(None, check), {}).values() if found]
        passing = [found for found in self.sampled(check) if not found.failed]
        return failing + passing

    def main_checks(self) -> list[Check]:
        """Those of the check that fails most often, or that came closest to its bound; and any NaNs."""
        checks = [check for seen in self.sample for check in seen.checks if check.is_measured]
        failing = [
            c for failures in self._failures.values() for _, c in failures.values() if c and c.is_measured
        ]
        sites = [check.site for check in failing]
        main = max(failing, key=lambda check: sites.count(check.site), default=None)
        main = main or max(
            (check for check in checks if check.margin), key=lambda c: c.margin or 0, default=None
        )
        non_finite = {seen.seed for seen in self.sample if seen.non_finite}
        if not (main and (failing or non_finite or not self._failures)):
            return []
        finite = [check for seed, check in self.with_seeds(main) if seed not in non_finite]
        return finite + [Check(main.api, main.site, True, "non_finite")] * len(non_finite)

    def record(self) -> None:
        executor, studied, replay = self.executor, self.studied, self.evidence.replay
        if hangs := hangs_of(studied):
            # No check is graver than a hang, and any sample would meet it again.
            self.evidence.faults = [_hang(group, studied) for group in hangs]
            return
        executor.stage("recording the margins")
        seconds = executor.left / 10 if self.evidence.command else executor.leisure / 2
        failing = failing_seeds(studied)[: max(6, executor.fitting(seconds))]
        passing = [
            seed for seed in executor.seeds(min(studied.seeds_tried, 50)) if seed not in studied.failing_seeds
        ]
        kinds = max(2, min(len(studied.groups), 8), min(executor.fitting(executor.leisure / 20), 30))
        self.instruments.discover([*failing[:kinds], *passing[: max(1, kinds // 3)]])
        by_chance = (
            round(FAILURES_TO_MEET / studied.rate) if replay and replay.failures < replay.trials else 0
        )
        # A failing seed's second turn goes past the check that stopped its first.
        seen, self.sample = self._observe([*failing[:kinds], *failing], by_chance)
        self.instruments.failing = failing
        self.instruments.passing = [one.seed for one in self.sample if not (one.failed or one.culprits)]
        if executor.subject.unpin and self.evidence.unpinned and self.evidence.written.failures:
            pinned = self.instruments.observe([executor.first_seed] * 2, 0.1, [_LOOK_BEHIND], pinned=True)
        else:
            pinned = []
        # Counts come from the seeds before the first failure that was not measured.
        unmeasured = set(studied.failing_seeds) - {one.seed for one in seen}
        last = studied.failing_seeds[-1] + 1 if studied.failures > len(studied.failing_seeds) else None
        end = min(unmeasured, default=last or studied.first_seed + studied.seeds_tried)
        self._absorb(seen, range(studied.first_seed, end), pinned[-1:])

    def _observe(self, ahead: Sequence[int], fewest: int = 0) -> tuple[list[Observation], list[Observation]]:
        """These seeds and then consecutive ones; and the latter alone."""
        executor, fewest = self.executor, max(FEWEST_SAMPLED, fewest)
        wanted = max(fewest, SAMPLED_IN_A_COMMAND if self.evidence.command else 0)
        usual = executor.seeds(max(min(SAMPLE_TRIALS, self.studied.seeds_tried), wanted))
        patience = executor.left / 6
        plan = [_LOOK_BEHIND] * len(ahead) + [{**_LOOK_BEHIND, "selective": True}]

        def is_enough(count: Count, seconds: float) -> bool:
            needed = fewest if seconds > patience else wanted
            return count.trials >= len(ahead) + needed and seconds > executor.leisure

        seen = self.instruments.observe([*ahead, *usual], 0.3, plan, until=is_enough)
        return seen, [one for one in seen if one.position >= len(ahead)]

    def add(self, seeds: Sequence[int], patched: Sequence[Observation]) -> None:
        """Seeds that still fail under a patch. What only the patched test meets counts if it is no check."""
        seen = self.instruments.observe([*seeds, *seeds], 0.1, [_LOOK_BEHIND])
        if any(key not in self._faults for one in seen for key, _ in _failures(one)):
            seen, sample = self._observe([*seeds, *seeds])
            self._later_samples.append(sample)
        fatal = [one for one in patched if one.raised or any(c.form == "non_finite" for c in one.culprits)]
        self._absorb([*seen, *fatal], None, [])

    def _absorb(
        self, seen: Sequence[Observation], counted: range | None, pinned: Sequence[Observation]
    ) -> None:
        self.evidence.native |= any(one.native for one in seen)
        news: dict[Hashable, dict[int, Failure]] = {}
        for one in seen:
            for key, failure in _failures(one):
                news.setdefault(key, {}).setdefault(one.seed, failure)
        pins = dict(pair for one in pinned for pair in _failures(one))
        for key in dict.fromkeys([*news, *pins]):
            failures = news.get(key, {})
            known = self._failures.setdefault(key, {})
            fresh = [failure for seed, failure in failures.items() if seed not in known]
            known.update({seed: failure for seed, failure in failures.items() if seed not in known})
            fault = self._faults.get(key) or self._new_fault(
                key, [*fresh, pins[key]][0] if key in pins else fresh[0], counted
            )
            self._update(fault, known, fresh, pins.get(key), len(news))
        self.evidence.faults = list(self._faults.values())

    def _new_fault(self, key: Hashable, failure: Failure, counted: range | None) -> Fault:
        seen, check = failure
        seeds = self._failures[key]
        found = sum(seed in counted for seed in seeds) if counted else 0
        count = Count(found, len(counted)) if counted and found else Count(len(seeds), self.studied.trials)
        fault = self._faults[key] = Fault(
            count, {}, [], seen.kind, seen.error, searched=seen.searched, example=seen.example
        )
        fault.in_command = self.evidence.command is not None
        if check is None:
            fault.raised, fault.raised_at = seen.raised, next(iter(seen.raised_at), None)
            return fault
        sampled = self.sampled(check)
        # A check that only prints its failures shows nothing of the passes.
        fault.spread = (
            spread_of(sampled) if check.is_measured and not check.api.startswith("printed") else None
        )
        fault.spread_beneath = spread_of([one.beneath for one in sampled if one.beneath])
        return fault

    def _update(
        self,
        fault: Fault,
        known: dict[int, Failure],
        fresh: list[Failure],
        pinned: Failure | None,
        faults: int,
    ) -> None:
        checks = [check for _, check in known.values() if check]
        centre = centre_of(self.sampled(checks[0])) if checks else 0.0
        fault.margins = {
            seed: margin_of(c, centre) if c and c.is_measured else 1.0 for seed, (_, c) in known.items()
        }
        fault.expects_a_constant = (
            len({(c.desired, c.size) for c in checks}) == 1
            and checks[0].form == "integers"
            and checks[0].size == 1
        )
        # The worst errors are where a bug would hide, and the first seeds are ordinary ones.
        orders = (
            sorted(fresh, key=lambda failure: -fault.margins[failure[0].seed]),
            sorted(fresh, key=lambda failure: -(failure[1].largest_error if failure[1] else 0.0)),
            fresh,
        )
        turns = {failure[0].seed: failure for turn in zip(*orders, strict=True) for failure in turn}
        most = min(
            STUDIED_IN_A_COMMAND if fault.in_command else STUDIED_SEEDS,
            max(3 if faults < 3 else 2, self.executor.fitting(self.executor.leisure) // (9 * faults or 1)),
        )
        added = [_study(failure, False) for failure in list(turns.values())[:most]]
        added += [_study(pinned, True)] if pinned else []
        for study in added:
            if study.check and study.check.is_a_score and not usually_agree(self.sampled(study.check)):
                study.check = replace(study.check, beneath=None)
        if added:
            fault.studies += added
            # What was learnt of the whole check stays.
            fault.tried = [name for name in fault.tried if name == "samples"]


def _failures(seen: Observation) -> Iterator[tuple[Hashable, Failure]]:
    culprits = seen.culprits
    # Past a failed check, only another error in floats is a fault of its own, and not a consequence.
    first = [check for check in culprits if check.first] or culprits
    for check in culprits:
        if check in first or (check.is_measured and check.dtype):
            yield _key(seen, check), (seen, check)
    if seen.failed and not culprits:
        yield _key(seen, None), (seen, None)


def _key(seen: Observation | None, check: Check | None) -> Hashable:
    if check:
        return check.site, check.form, check.dtype
    assert seen
    return seen.kind, seen.raised, seen.raised_at


def _study(failure: Failure, pinned: bool) -> Study:
    seen, check = failure
    dtype = narrowest_dtype(seen.narrowest)
    if check:
        own = (check.dtype, check.quantised, check.beneath.dtype if check.beneath else None)
        dtype = narrowest_dtype(check.narrowest or seen.narrowest, *own)
    return Study(seen.seed, check and replace(check, scopes=(), residuals=()), dtype, pinned)


def _hang(group: FailureGroup, studied: RerunResult) -> Fault:
    count, studies = Count(group.count, studied.trials), [Study(group.seeds[0], None, "float64")]
    return Fault(count, dict.fromkeys(group.seeds, 1.0), studies, group.diagnosis.kind, group.diagnosis.error)
