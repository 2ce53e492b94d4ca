"""For runs whose failures nobody reads. pytest's tracebacks parse each file anew, which takes seconds."""

from __future__ import annotations

from typing import Any

from . import Probe


class Brief(Probe):
    def __init__(self) -> None:
        self.option: Any = None
        self.style = "auto"

    def collected(self, config: Any, item: Any) -> None:
        if self.option is None:
            self.option, self.style = config.option, config.option.tbstyle
            config.option.tbstyle = "native"

    def close(self) -> None:
        if self.option is not None:
            self.option.tbstyle = self.style


def create(options: dict[str, Any]) -> Probe:
    return Brief()
