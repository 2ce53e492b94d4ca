"""Takes seeds from the host, picks a path for each, and reports every verdict but a bare pass."""

from __future__ import annotations

import contextlib
import functools
import traceback
from collections.abc import Callable

# By name, since a wider fixture may mock these in their modules.
from os import getpid
from time import monotonic
from typing import Any

import pytest
from _pytest.skipping import evaluate_skip_marks

from .. import loaded
from ..channel import FINISHED, MAX_NAMES, STOP, Channel, clip
from ..forking import can_fork
from ..overlay import Overlay
from ..preloading import Preloader
from ..probe import Probe
from ..seeding.clock_pins import project_reads_clock
from ..seeding.for_random import Dormancy
from ..seeding.seeder import Seeder
from ..seeding.watch import Draw, any_unseeded
from . import children
from .attempts import OneAttempt
from .fast import STRETCH_SECONDS, FastPath, NeedsPlainPath
from .freshness import FreshItem, drop_leftovers
from .growth import Growth
from .isolating import run_in_fork
from .obstacles import needs_plain_path, obstacles, raised_by_a_plugin
from .plain import PlainPath, silence_terminal
from .redrawing import Redrawer
from .reimport import Reimporter
from .reporter import MAX_REASON, Reporter
from .surroundings import Surroundings
from .verdicts import Failed, Skipped, from_error
from .wider import WiderFixtures

# A worker's first trials take the plain path, and show what the test draws and which fixtures it uses.
WATCHED_TRIALS = 4
# pytest keeps something of every collection, so a worker that imports the test for each trial retires early.
REIMPORTS_PER_WORKER = 500


class Halt(Exception):
    """This worker runs no more trials."""


class Trials:
    def __init__(
        self, channel: Channel, seeder: Seeder, overlay: Overlay, preloader: Preloader, plan: dict[str, Any]
    ) -> None:
        self.channel = channel
        self.seeder = seeder
        self.overlay = overlay
        self.probes: dict[str, Probe] = {}
        self.preloader = preloader
        self.isolate: bool = plan["isolate"]
        self.may_go_fast: bool = plan["fast"] and not self.isolate
        # Whether to report what has loaded and what grows, which takes longer than a few quick trials.
        self.inventory: bool = plan.get("inventory", True)
        self.attempts: OneAttempt | None = None
        self.growth = Growth()
        # Whether there are trials to report on. Under isolation, each fork reports its own.
        self.ran_here = not self.isolate
        self.fast: FastPath | None = None
        self.plain = PlainPath()
        self.surroundings = Surroundings()
        self.wider = WiderFixtures(channel, seeder, self.surroundings, lambda: self.fresh.remember_values())
        self.dormancy = Dormancy(seeder)
        self.reimporter: Reimporter | None = None
        self.reporter = Reporter(channel)
        # Set where a mark or a wider fixture skips the test, and so would for every seed.
        self.standing_skip: Skipped | None = None
        # What was drawn at import, if the test can use it and every trial shares it.
        self.import_draws: list[Draw] = []
        self.pid = getpid()
        # The position in the run of the seed that follows the batch in hand.
        self.batch_end = 0
        self.undo = contextlib.ExitStack()

    def serve(
        self,
        item: pytest.Item,
        earlier: list[pytest.Item],
        import_draws: list[Draw],
        create_probes: Callable[[], dict[str, Probe]],
    ) -> bool:
        """Returns whether the process is fit for another run."""
        try:
            with self.undo:
                self.undo.callback(self.surroundings.close)
                self.undo.callback(self.dormancy.close)
                self.probes, self.import_draws = create_probes(), import_draws
                for probe in self.probes.values():
                    self.undo.callback(probe.close)
                self.undo.enter_context(children.noting_failed_processes(self.channel))
                self.undo.callback(self._free_attempts)
                self._prepare(item, earlier)
                is_fit = self._serve()
                if self.ran_here:
                    self._send_loaded()
                    self._finish()
        except Exception:
            # Were the process to die of this, it would count against the test.
            self.channel.send("broken", in_harness=True, text=clip(traceback.format_exc()))
            return False
        return is_fit

    def serve_skips(self, reason: str) -> None:
        """The whole module was skipped, so there is no test to run."""
        self.standing_skip = Skipped(reason)
        self._serve()

    def _prepare(self, item: pytest.Item, earlier: list[pytest.Item]) -> None:
        silence_terminal(item.config)
        for plugin in (self.plain, self.wider):
            item.config.pluginmanager.register(plugin)
            self.undo.callback(item.config.pluginmanager.unregister, plugin)
        # Every conftest has loaded by now, so the hooks for a path no longer change.
        item.session.gethookproxy = functools.cache(item.session.gethookproxy)  # type: ignore[assignment]
        self.undo.callback(delattr, item.session, "gethookproxy")
        self.seeder.test_file = str(item.path)
        self._adopt(item)
        self.undo.callback(self.fresh.renew)
        for test, following in zip(earlier, [*earlier[1:], item]):
            test.ihook.pytest_runtest_protocol(item=test, nextitem=following)
        self.wider.error = self.plain.fixtures = None
        self.seeder.end_sharing()
        self.surroundings.remember()
        if self.seeder.unpin and self.import_draws and isinstance(item, pytest.Function):
            self._reimport_if_it_draws(item)

    def _reimport_if_it_draws(self, item: pytest.Item) -> None:
        """A module may refuse to run twice, and the draws may have been a plugin's."""
        for redrawer in (Redrawer(item, self.seeder.drawing_modules), None):
            reimporter = Reimporter(item, redrawer)
            try:
                with self.seeder.shared("import") as draws:
                    reimporter.collect()
            except (Exception, pytest.skip.Exception, pytest.fail.Exception):
                draws = []
            if draws:
                self.reimporter = reimporter
                self.import_draws = [] if redrawer else self.import_draws
                self.undo.callback(reimporter.undo)
                self._stop_sharing()
                return
            reimporter.undo()

    def _free_attempts(self) -> None:
        if self.attempts:
            self.attempts.close()

    def _adopt(self, item: pytest.Item) -> None:
        self._free_attempts()
        for probe in self.probes.values():
            probe.collected(item.config, item)
        self.attempts = OneAttempt(item, lambda name: self.channel.send("retried", by=name[:MAX_REASON]))
        self.fresh = FreshItem(item)

    def _serve(self) -> bool:
        self._send_loaded()
        self.channel.send("ready")
        try:
            for position, seeds in self.channel.batches():
                self.batch_end = position + len(seeds)
                seeds.reverse()
                while seeds and not self.channel.board[STOP]:
                    self._advance(seeds)
                self.channel.send("done")
        except Halt:
            return False
        return True

    def _advance(self, seeds: list[int]) -> None:
        """Run at least the last seed of the list, and take it off; or change path."""
        if self.standing_skip:
            self.reporter.send(self.standing_skip, {})
            seeds.pop()
            self.channel.board[FINISHED] += 1
            return
        if self.fast:
            self.fast.stretch(functools.partial(self._run_fast, seeds, self.fast.attempt))
            if self.surroundings.restore():
                self._slow_down()
        elif self.isolate:
            self._run_isolated(seeds)
        else:
            self._run_plainly(seeds)
        drop_leftovers(self.fresh.item, self.wider.definitions)

    def _run_isolated(self, seeds: list[int]) -> None:
        def trial() -> None:
            self.pid = getpid()
            with contextlib.suppress(Halt):
                self._run_plainly(seeds)
            with self.channel.preparing():
                self._finish()

        with self.channel.preparing():
            self.preloader.load()
        if self.ran_here or not can_fork():
            self.ran_here, left = True, len(seeds)
            self._run_plainly(seeds)
            if len(seeds) < left:
                self._retire()
        elif run_in_fork(self.channel, self.preloader, trial, self.seeder.unpin and self.wider.shared):
            seeds.pop()
        else:
            self._stop_sharing()

    def _retire(self) -> None:
        self.channel.send("retired")
        raise Halt

    def _slow_down(self) -> None:
        self.dormancy.wake()
        self.fast = None

    def _run_fast(self, seeds: list[int], attempt: Callable[[], Failed | Skipped | None]) -> None:
        """The hot loop."""
        board, begin, probes = self.channel.board, self.seeder.begin, self.probes
        missed = self.dormancy.missed
        end = monotonic() + STRETCH_SECONDS
        while seeds and monotonic() < end:
            seed = seeds[-1]
            try:
                begin(seed)
                if probes:
                    self._announce(seeds)
                verdict = attempt()
                if verdict is not None and self.surroundings.restore():
                    # An earlier trial may have done it, and so have caused this failure.
                    self.surroundings.restore_settings()
                    raise NeedsPlainPath
            except Exception:
                # Mostly NeedsPlainPath. Whatever else the seeding or a probe raised is judged there too.
                self._slow_down()
                return
            if getpid() != self.pid:
                children.leave(self.channel, verdict)
            if missed(seed):
                continue
            if verdict is not None or probes:
                self._conclude(seed, verdict)
            seeds.pop()
            board[FINISHED] += 1

    def _run_plainly(self, seeds: list[int]) -> None:
        seed, count = seeds[-1], self.channel.board[FINISHED] + 1
        verdict = self._attempt_plainly(
            seeds, self.seeder.begin_watched if count <= WATCHED_TRIALS else self.seeder.begin
        )
        if getpid() != self.pid:
            children.leave(self.channel, verdict)
        draws = self.seeder.end_watch()
        if self.surroundings.restore() or (isinstance(verdict, Failed) and raised_by_a_plugin(verdict.error)):
            self.may_go_fast = False
        if verdict is None:
            self.surroundings.remember_settings()
        if self.seeder.unpin and self.wider.shared and self.wider.drawing:
            self._stop_sharing()
            return
        self._check_standing(verdict)
        if count <= WATCHED_TRIALS and not isinstance(verdict, Skipped):
            self._send_draws(seed, draws)
        self._conclude(seed, verdict)
        seeds.pop()
        self.channel.board[FINISHED] += 1
        if count <= WATCHED_TRIALS and self.inventory and not self.isolate:
            self._watch_growth(count)
        if count == 1:
            self._send_loaded()
        if self.reimporter and count >= REIMPORTS_PER_WORKER and not self.isolate:
            self._retire()
        if count >= WATCHED_TRIALS and self.may_go_fast and self.plain.fixtures is not None:
            self._choose_path(self.plain.fixtures)

    def _watch_growth(self, count: int) -> None:
        grown = self.growth.look(getattr(self.fresh.item, "module", None), self.wider.definitions)
        if grown and count == WATCHED_TRIALS:
            self.channel.send("leaks", names=grown)

    def _choose_path(self, fixtures: dict[str, Any]) -> None:
        self.may_go_fast = False
        if not self.wider.shared or needs_plain_path(self.fresh, fixtures):
            return
        if found := obstacles(self.fresh.item):
            self.channel.send("slowed", obstacles=found[:MAX_NAMES])
        else:
            self.fast = FastPath(self.fresh, self.plain, fixtures)

    def _attempt_plainly(self, seeds: list[int], begin: Callable[[int], None]) -> Failed | Skipped | None:
        try:
            begin(seeds[-1])
            self._announce(seeds)
            if self.reimporter:
                self._adopt(self.reimporter.collect())
        except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
            return from_error(self.fresh.item, error, "setup")
        return self.plain.attempt(self.fresh, keep_wider=self.wider.shared)

    def _stop_sharing(self) -> None:
        """Under `--unpin`, data that shared code drew is drawn again for each trial."""
        self.wider.shared, self.wider.error = False, None
        self.wider.definitions.clear()
        self.fresh.item.session._setupstate.teardown_exact(None)
        self.surroundings.remember()

    def _check_standing(self, verdict: Failed | Skipped | None) -> None:
        """Look for a verdict that no seed could change."""
        if isinstance(verdict, Failed) and verdict.error is self.wider.error:
            self.channel.send("broken", **verdict.describe())
            raise Halt
        if isinstance(verdict, Skipped) and (self.wider.error or evaluate_skip_marks(self.fresh.item)):
            self.standing_skip = verdict

    def _announce(self, seeds: list[int]) -> None:
        for probe in self.probes.values():
            probe.position = self.batch_end - len(seeds)
            probe.before_trial(seeds[-1])

    def _conclude(self, seed: int, verdict: Failed | Skipped | None) -> None:
        if self.attempts and self.attempts.first_error and isinstance(verdict, Failed):
            verdict, self.attempts.first_error = from_error(self.fresh.item, self.attempts.first_error), None
        data = {}
        for name, probe in self.probes.items():
            try:
                value = probe.after_trial(seed, verdict.error if isinstance(verdict, Failed) else None)
            except Exception as error:
                if probe.overrules or not isinstance(verdict, Failed):
                    verdict = from_error(self.fresh.item, error)
            else:
                if value is not None:
                    data[name] = value
        if verdict is not None or data:
            self.reporter.send(verdict, data)
        if verdict is not None:
            # Only now, so that probes see what the trial left.
            self.surroundings.restore_settings()

    def _send_draws(self, seed: int, draws: list[Draw]) -> None:
        pins = self.seeder.computed_pins
        self.channel.send(
            "draws",
            seed=seed,
            draws=draws,
            clock_pins=sorted(pins) if pins and project_reads_clock(self.seeder.test_file) else [],
            at_import=bool(self.import_draws),
            in_fixtures=self.wider.drawing[:MAX_NAMES] if self.wider.shared else [],
            unseeded_once=any_unseeded(self.import_draws) or (self.wider.shared and self.wider.drew_unseeded),
        )

    def _send_loaded(self) -> None:
        if not self.inventory:
            return
        self.channel.send(
            "loaded",
            module_origins=loaded.module_origins(),
            versions=loaded.versions(),
            overlaid=sorted(self.overlay.loaded),
        )

    def _finish(self) -> None:
        for name, probe in self.probes.items():
            data = probe.finish()
            if data is not None:
                self.channel.send("probe", name=name, data=data)
        try:
            self.fresh.item.session._setupstate.teardown_exact(None)
        except (Exception, pytest.fail.Exception) as error:
            self.channel.send("late_error", text=clip(f"{type(error).__name__}: {error}", MAX_REASON))
