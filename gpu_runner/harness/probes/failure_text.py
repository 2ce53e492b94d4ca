"""The text of every failure. A verdict carries it only for the first few that are alike."""

from __future__ import annotations

from typing import Any

from ..running.verdicts import Failed, from_error
from . import Probe


class FailureText(Probe):
    def collected(self, config: Any, item: Any) -> None:
        self.item = item

    def after_trial(self, seed: int, error: BaseException | None) -> dict[str, str] | None:
        verdict = from_error(self.item, error) if error and error.__traceback__ else None
        return verdict.describe() if isinstance(verdict, Failed) else None


def create(options: dict[str, Any]) -> Probe:
    return FailureText()
