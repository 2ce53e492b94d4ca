"""The `measure` probe for a test that has not run before: its first trial finds the functions to rewrite."""

from __future__ import annotations

from typing import Any

from ..measuring.swapping import Swapper, parse_ahead
from .discover import Discover
from .measure import Measure


class Survey(Measure):
    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__(options)
        self.discover = None if options["executed"] else Discover(options)

    def collected(self, config: Any, item: Any) -> None:
        super().collected(config, item)
        if self.discover:
            self.discover.collected(config, item)

    def before_trial(self, seed: int) -> None:
        super().before_trial(seed)
        if self.discover:
            self.discover.before_trial(seed)

    def after_trial(self, seed: int, error: BaseException | None) -> Any:
        if self.discover is None:
            return super().after_trial(seed, error)
        executed, self.discover = self.discover.after_trial(seed, error), None
        self.swapper = Swapper(self.places, self.patches, executed, {}, self.mode)
        self._refresh()
        return {"executed": executed, "rewritten": sorted(self.swapper.codes)}

    def close(self) -> None:
        if self.discover:
            self.discover.close()
        super().close()


def prepare(options: dict[str, Any], item: Any) -> None:
    """`likely` names the files that were rewritten for the test before."""
    parse_ahead([str(item.path), *options["likely"]])


def create(options: dict[str, Any]) -> Survey:
    return Survey(options)
