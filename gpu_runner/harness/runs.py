"""One run of a collected test: its overlay, its probes and its trials, all undone at its end."""

from __future__ import annotations

import contextlib
import os
from typing import Any

import pytest

from . import heap
from .channel import Channel, clip
from .collection import Collection
from .overlay import Overlay
from .preloading import Preloader
from .probes import Probe, create_probes, prepare_probes
from .running.reimport import Reimporter
from .running.trials import Trials
from .seeding.at_import import can_reach_drawn_data
from .seeding.project import BadHook
from .seeding.seeder import Seeder
from .seeding.watch import Draw


class Runs:
    def __init__(
        self,
        item: pytest.Item,
        earlier: list[pytest.Item],
        seeder: Seeder,
        overlay: Overlay,
        early_probes: dict[str, Probe],
        import_draws: list[Draw],
        collection: Collection | None = None,
    ) -> None:
        self.collection = collection
        self.item = item
        self.earlier = earlier
        self.seeder = seeder
        self.overlay = overlay
        self.early_probes = early_probes
        self.preloader = Preloader(overlay.scratch, getattr(getattr(item, "module", None), "__name__", ""))
        seeder.end_watch()
        self.rewind = seeder.checkpoint()
        self.import_draws = import_draws if import_draws and can_reach_drawn_data(item) else []
        heap.freeze()

    def turn_to(self, plan: dict[str, Any]) -> None:
        """Before a fork, so that what tests have in common is worked out once."""
        item = self.collection.items.get(plan["targets"][-1]) if self.collection and plan["targets"] else None
        if self.collection and item:
            self.item, self.import_draws = item, self.collection.turn_to(item)
            self.preloader = Preloader(
                self.overlay.scratch, getattr(getattr(item, "module", None), "__name__", "")
            )
            prepare_probes(plan["probes"], item)

    def run(self, plan: dict[str, Any], channel: Channel) -> bool:
        """Returns whether the process is fit for another run."""
        self.rewind()
        if self.collection:
            if plan["targets"][-1] not in self.collection.items:
                channel.send("refused", reason="no_such_test")
                return True
            self.collection.set_generators(self.item)
        self.seeder.unpin = plan["unpin"]
        with contextlib.ExitStack() as undo:
            item = self._overlaid(plan["overlay"], undo)
            if item is None:
                channel.send("declined")
                return True
            try:
                self.seeder.project.load_hook(plan["seed_hook"])
            except BadHook as error:
                channel.send("refused", reason="bad_hook", detail=clip(str(error)))
                return False
            trials = Trials(channel, self.seeder, self.overlay, self.preloader, plan)
            return trials.serve(item, self.earlier, self.import_draws, lambda: self._probes(plan, undo))

    def _probes(self, plan: dict[str, Any], undo: contextlib.ExitStack) -> dict[str, Probe]:
        plugins = self.item.config.pluginmanager
        late = create_probes({name: o for name, o in plan["probes"].items() if name not in self.early_probes})
        for probe in late.values():
            plugins.register(probe)
            undo.callback(plugins.unregister, probe)
        return {name: late.get(name) or self.early_probes[name] for name in plan["probes"]}

    def _overlaid(self, texts: dict[str, str], undo: contextlib.ExitStack) -> pytest.Item | None:
        """The test as a fresh start with this overlay would collect it; None where that takes one."""
        overlay, item = self.overlay, self.item
        changed = {os.path.realpath(file) for file in overlay.changed_by(texts)}
        if not changed:
            return item
        if changed != {os.path.realpath(item.path)} or not isinstance(item, pytest.Function):
            return None
        undo.callback(setattr, overlay, "loaded", set(overlay.loaded))
        undo.callback(overlay.show, overlay.texts)
        overlay.show(texts)
        reimporter = Reimporter(item)
        undo.callback(reimporter.undo)
        try:
            with self.seeder.importing_again() as draws:
                item = reimporter.collect()
        except (Exception, pytest.skip.Exception, pytest.fail.Exception):
            return None
        is_same_data = {draw["data"] for draw in draws} <= {draw["data"] for draw in self.import_draws}
        return item if is_same_data or not self.import_draws or self.seeder.unpin else None
