"""Runs pytest up to the end of collection, then takes over from its loop."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from . import other_plugins
from .channel import Channel, clip
from .collection import Collection, name_of
from .imports import when_imported
from .libraries import ADAPTERS
from .overlay import Overlay
from .preloading import Preloader
from .probes import Probe, create_probes
from .running.trials import Trials
from .runs import Runs
from .seeding import install_seeding
from .seeding.seeder import Seeder
from .seeding.watch import Draw
from .serving import serve

NAMES_SHOWN = 5
TESTS_PER_MESSAGE = 500


def run_pytest(plan: dict[str, Any], arguments: list[str], channel: Channel, overlay: Overlay) -> int:
    seeders = {library.random_module: library.seed for library in ADAPTERS.values()}
    seeder = install_seeding(plan["unpin"], plan["seed_env"], seeders)
    probes = {} if "control" in plan else create_probes(plan["probes"], only_early=True)
    other_plugins.spare_from_rewriting()
    when_imported("hypothesis", other_plugins.forget_examples)
    takeover = Takeover(plan, channel, seeder, overlay, probes)
    shared = [takeover.collection] if takeover.collection else []
    return pytest.main(arguments, plugins=[other_plugins, takeover, *probes.values(), *shared])


class Takeover:
    def __init__(
        self,
        plan: dict[str, Any],
        channel: Channel,
        seeder: Seeder,
        overlay: Overlay,
        probes: dict[str, Probe],
    ) -> None:
        self.plan = plan
        self.channel = channel
        self.seeder = seeder
        self.overlay = overlay
        self.probes = probes
        # Set where each run names one of the tests that `collect` finds.
        self.collection = Collection(seeder) if "collect" in plan else None
        self.errors: list[str] = []
        self.skips: list[str] = []
        self.uncollected: list[tuple[str, str]] = []
        self.deselected = False
        # What conftests and test modules drew as they loaded. In between, plugins draw for their own ends.
        self.import_draws: list[Draw] = []

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self.seeder.take_draws()
        yield
        self.import_draws += self.seeder.take_draws()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self) -> Generator[None, Any, None]:
        self.import_draws += self.seeder.take_draws()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        # Not by `--override-ini`, which is an unknown setting where the project turns the cache off.
        config._inicache["cache_dir"] = os.path.join(self.plan["scratch"], "cache")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.errors.append(report.longreprtext)
            self.uncollected.append((report.nodeid, report.longreprtext))
        elif report.skipped and isinstance(report.longrepr, tuple):
            self.skips.append(f"{report.nodeid}: {report.longrepr[2]}")

    def pytest_deselected(self) -> None:
        self.deselected = True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        if targets := self.plan.get("collect", self.plan["targets"]):
            # Paths in the project's own options would collect its other tests too.
            session.config.args[:] = targets
        self.seeder.take_draws()
        outcome = yield
        # A name that matches nothing ends the session here, so this is the last chance to say why.
        if outcome.excinfo and issubclass(outcome.excinfo[0], pytest.UsageError):
            if "not found" not in str(outcome.excinfo[1]) and not self.errors and not self.skips:
                self.errors.append(f"ERROR: {outcome.excinfo[1]}")
            session.items = []
            self.pytest_runtestloop(session)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.config.stash[other_plugins.FIXED_SEED]:
            self.seeder.pin_globals(("random", "numpy"), "--randomly-seed")
        if self.collection and session.items:
            self._serve_all(session, self.collection)
        elif self.plan["task"] == "list":
            self._list({name_of(item): item for item in session.items})
        elif self.errors:
            self.channel.send("refused", reason="cannot_collect", detail=clip(self.errors[0]))
        else:
            self._run(session)
        return True

    def _serve_all(self, session: pytest.Session, collection: Collection) -> None:
        collection.finish(session.items, self.import_draws)
        if self.plan["task"] == "list":
            for node_id, text in self.uncollected[:TESTS_PER_MESSAGE]:
                self.channel.send("uncollected", node_id=node_id[:500], detail=clip(text))
            self._list(collection.items)
        serve(
            self.plan, self.channel, Runs(session.items[0], [], self.seeder, self.overlay, {}, [], collection)
        )

    def _list(self, items: dict[str, pytest.Item]) -> None:
        tests = [{"node_id": item.nodeid, "address": address} for address, item in items.items()]
        for start in range(0, len(tests), TESTS_PER_MESSAGE):
            self.channel.send("listed", tests=tests[start : start + TESTS_PER_MESSAGE])
        if self.errors:
            self.channel.send("refused", reason="cannot_collect", detail=clip(self.errors[0]))
        elif self.skips:
            self.channel.send("refused", reason="skipped", detail=clip("\n".join(self.skips)))
        self.channel.send("done")

    def _run(self, session: pytest.Session) -> None:
        *earlier, test = self.plan["targets"]
        matches = _named(session.items, test) if earlier else session.items
        if len(matches) == 1:
            [item] = matches
            first = [other for name in earlier for other in _named(session.items, name) if other is not item]
            runs = Runs(item, first, self.seeder, self.overlay, self.probes, self.import_draws)
            if "control" in self.plan:
                serve(self.plan, self.channel, runs)
            else:
                runs.run(self.plan, self.channel)
        elif matches:
            names = ", ".join(name_of(item) for item in matches[:NAMES_SHOWN])
            more = f" and {len(matches) - NAMES_SHOWN} more" if len(matches) > NAMES_SHOWN else ""
            self.channel.send("refused", reason="ambiguous", detail=clip(names + more))
        elif self.skips:
            trials = Trials(
                self.channel, self.seeder, self.overlay, Preloader(self.plan["scratch"], ""), self.plan
            )
            trials.serve_skips(self.skips[0].partition(": ")[2])
        else:
            self.channel.send("refused", reason="deselected" if self.deselected else "no_such_test")


def _named(items: list[pytest.Item], target: str) -> list[pytest.Item]:
    place, _, name = target.partition("::")
    in_file = os.path.isfile(place)
    return [
        item
        for item in items
        if item.nodeid.partition("::")[2] == name
        and (item.path.samefile(place) if in_file else place.endswith(item.path.stem))
    ]
