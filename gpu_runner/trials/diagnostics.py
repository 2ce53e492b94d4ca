"""What workers learn besides verdicts, and the warnings that follow from it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from analyzers.reruns import RELIES_ON_ITS_DATA, RerunResult
from analyzers.words import printable
from gpu_runner.trials.messages import Draw, Draws, Obstacle
from gpu_runner.trials.subject import Subject

MAX_WATCHED = 64
# Fewer than this can all fail by chance.
ENOUGH_TO_SAY_ALL = 5
PROVES_NOTHING = "so the count proves nothing about other inputs"


@dataclass
class Diagnostics:
    subject: Subject
    module_origins: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    # Why the run cannot go on.
    error: str | None = None
    late_error: str | None = None
    obstacles: list[Obstacle] = field(default_factory=list)
    overlaid: set[str] = field(default_factory=set)
    # Whether a server has declined the run.
    declined: bool = False
    # Whether a command takes many seeds in one process; None until one has ended.
    loops: bool | None = None
    retried_by: str | None = None
    leaks: tuple[str, ...] = ()
    child_failures: int = 0
    child_error: str = ""
    seeded_by_date: bool = False
    _watched: dict[int, Draws] = field(default_factory=dict)

    def watch(self, draws: Draws) -> None:
        if len(self._watched) < MAX_WATCHED:
            self._watched[draws.seed] = draws

    @property
    def pinned(self) -> bool:
        """A project's own generator is out of sight, so with one in play nobody can say."""
        return self.has_pins and not self._draws()[1] and not self._project_seeds

    @property
    def has_pins(self) -> bool:
        return bool(self._draws()[0] or self._shared_draws())

    @property
    def drew(self) -> bool:
        return any(self._draws()) or self._project_seeds

    @property
    def unpinned(self) -> bool:
        lifted = self.subject.unpin and any(draw.pin is not None for draw in self._draws()[1])
        return lifted or bool(self._replaced_pins()) or (self.subject.unpin and not self._watched)

    @property
    def drawn_once(self) -> bool:
        return any(draws.unseeded_once for draws in self._watched.values())

    @property
    def clock_pins(self) -> frozenset[str] | None:
        """Those that every watched trial had. None if no trial was watched."""
        each = [frozenset(draws.clock_pins) for draws in self._watched.values()]
        return frozenset.intersection(*each) if each else None

    def caches_draws(self, result: RerunResult) -> bool:
        """Whether only a worker's first trial drew."""
        # A trial may fail before it draws.
        cut_short = result.failing_seeds if 0 < result.failures < result.trials else ()
        idle = sum(not watched.draws and seed not in cut_short for seed, watched in self._watched.items())
        return any(self._draws()) and idle > max(1, len(self._watched) / 2) and not self._project_seeds

    def warnings(self, result: RerunResult) -> tuple[str, ...]:
        warnings = list(self._about_inputs(result)) if result.trials else []
        if self.retried_by:
            warnings.append(
                f"The test is retried by {self.retried_by}, which hides most failures from CI. "
                "Each trial here is one attempt."
            )
        if self.child_failures:
            warnings.append(
                f"In {self.child_failures:,} of {result.seeds_tried:,} trials, a process that the test "
                f"forked failed ({printable(self.child_error)}). As under pytest, that fails a trial "
                "only if the test checks the child's exit status."
            )
        if result.skipped and not result.trials:
            warnings.append(f"Every seed was skipped: {printable(result.skip_reason or 'no reason given')}")
        if self.error:
            warnings.append(self.error)
        if self.late_error:
            warnings.append(
                f"A wider fixture failed in teardown after the last trial: {printable(self.late_error)}"
            )
        return tuple(warnings)

    @property
    def speed_hint(self) -> str | None:
        if not self.obstacles:
            return None
        names = " and ".join(obstacle.name for obstacle in self.obstacles)
        ways_out = [obstacle.way_out for obstacle in self.obstacles if obstacle.way_out]
        advice = "Trials are faster without that"
        if len(ways_out) == len(self.obstacles):
            advice = f"If the test does not rely on that, add `-- {' '.join(ways_out)}`"
        return printable(f"Each trial takes pytest's whole, slower protocol, because of {names}. {advice}.")

    @property
    def _project_seeds(self) -> bool:
        return bool(self.subject.seed_env or self.subject.seed_hook)

    def _draws(self) -> tuple[set[Draw], set[Draw]]:
        """Those that were the same in every watched trial, and the rest."""
        trials = [set(watched.draws) for watched in self._watched.values() if watched.draws]
        every = Counter(draw for trial in trials for draw in trial)
        if len(trials) > 1:
            # A pin goes unseen in the one trial whose seed equals it, if the old state is then put back.
            fixed = {draw for draw, count in every.items() if count >= max(2, len(trials) - 1)}
        else:
            fixed = {
                d for d in every if d.pin is not None and not (self.subject.unpin or self._project_seeds)
            }
        return fixed, set(every) - fixed

    def _replaced_pins(self) -> list[str]:
        return sorted({printable(draw.replaced_pin) for draw in self._draws()[1] if draw.replaced_pin})

    def _shared_draws(self) -> list[str]:
        watched = self._watched.values()
        fixtures = dict.fromkeys(name for draws in watched for name in draws.in_fixtures)
        places = [f"in {_fixture_in_words(name)}" for name in fixtures][:3]
        return places + ["at import"] * any(draws.at_import for draws in watched)

    def _about_inputs(self, result: RerunResult) -> Iterable[str]:
        subject = self.subject
        if subject.command:
            if "{seed}" not in subject.command and not subject.seed_env and not self.loops:
                yield "The command gets no seed, so a failure may not replay; use {seed} or --seed-env."
            return
        if not self._watched:
            return
        fixed, varying = self._draws()
        way_out = "--unpin cannot reach it" if subject.unpin else "--unpin varies it"
        intermittent = 0 < result.failures < result.trials
        if self.caches_draws(result):
            yield (
                "Only a worker's first trial drew random data, which it seems to have cached. The later ones "
                f"then saw the same inputs, {PROVES_NOTHING}."
            )
        elif self.seeded_by_date and fixed:
            yield (
                f"The seed{_at(fixed)} follows the date, so it changes daily. Every trial had today's, "
                f"{PROVES_NOTHING}; --unpin tries other days' seeds."
            )
        elif self.pinned:
            why = (
                f"the seed is pinned{_at(fixed)}"
                if fixed
                else f"the random data is pinned by being drawn once, {' and '.join(self._shared_draws())}"
            )
            yield f"Every trial saw the same inputs: {why}, {PROVES_NOTHING}; {way_out}."
        elif fixed:
            yield f"Some data is pinned{_at(fixed)}, and was the same in every trial; {way_out}."
        elif shared := self._shared_draws():
            yield f"The data drawn {' and '.join(shared)} was the same in every trial; {way_out}."
        elif not varying and not self._project_seeds and not intermittent and result.trials > 1:
            yield (
                "The test drew from no generator that numflake seeds. If it has one of its own, name it with "
                f"--seed-env or --seed-hook; if not, every trial saw the same inputs, {PROVES_NOTHING}."
            )
        if not self._project_seeds:
            if intermittent and not varying:
                yield (
                    "The verdict changed though no seeded input did, so a failing seed may not replay: "
                    "suspect a race, leaked state, or a generator that needs --seed-env or --seed-hook."
                )
            elif varying and not subject.unpin and all(draw.pin is not None for draw in varying):
                yield (
                    f"The test picks its own seed{_at(varying)}, so a failing seed may not replay; "
                    "pass it the trial's with --seed-env or --seed-hook."
                )
        if (replaced := self._replaced_pins()) and not subject.unpin:
            yield (
                f"Each trial's seed replaced the global seed pinned at {replaced[0]}. Under pytest that pin "
                "holds, so the count is for other inputs than CI's."
            )
        if self.seeded_by_date and not fixed:
            yield "A seed follows the date, so CI's inputs change daily."
        if self.unpinned and result.trials >= ENOUGH_TO_SAY_ALL and result.rate >= RELIES_ON_ITS_DATA:
            yield (
                "Nearly every trial fails with its pins lifted. If the test passes as written, it relies on "
                "its exact data, and this is no rate of flakiness."
            )


def _fixture_in_words(name: str) -> str:
    """pytest makes fixtures of set-up methods, with names such as _unittest_setUpClass_fixture_Case."""
    method = re.match(r"_+(?:unittest|xunit)_(\w+?)_fixture_", name)
    return method[1] if method else f"the fixture {printable(name)}"


def _at(draws: set[Draw]) -> str:
    sites = sorted({printable(draw.pin) for draw in draws if draw.pin})
    return f" at {', '.join(sites[:3])}" if sites else ""
