"""Puts back what a trial leaves changed in its process, which one pytest run would have ended with."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

STREAMS = {"stdout": 1, "stderr": 2}
# pytest sets and removes this around each test.
CURRENT_TEST = b"PYTEST_CURRENT_TEST"


class Surroundings:
    def __init__(self) -> None:
        self.spares = {descriptor: os.dup(descriptor) for descriptor in STREAMS.values()}
        self.remember()

    def close(self) -> None:
        for spare in self.spares.values():
            with contextlib.suppress(OSError):
                os.close(spare)

    def remember(self) -> None:
        """Take things as they are now for the way that each trial finds them."""
        self.places, self.settings = _places(), _settings()

    def remember_settings(self) -> None:
        self.settings = _settings()

    @contextlib.contextmanager
    def adopting(self) -> Iterator[None]:
        """Keep what a wider fixture changes, but not what the trial that asked for it had changed by then."""
        places, settings = _places(), _settings()
        yield
        self.places.update(_changes(places, _places()))
        self.settings.update(_changes(settings, _settings()))

    def restore(self) -> bool:
        """The current folder and the output streams. True if they needed it."""
        moved = _current_folder() != self.places["folder"]
        if moved:
            with contextlib.suppress(OSError):
                os.chdir(self.places["folder"])
        return any([moved, *map(self._restore_stream, STREAMS)])

    def restore_settings(self) -> None:
        """For a trial that was cut short of its own clean-up. What a pass sets may be meant to last."""
        for key, value in _changes(_settings(), self.settings).items():
            if isinstance(key, bytes) and value is None:
                del os.environb[key]
            elif isinstance(key, bytes):
                os.environb[key] = value
            elif key == "numpy" and value:
                sys.modules["numpy"].seterr(**value)
            elif key == "torch" and value:
                sys.modules["torch"].set_default_dtype(value[0])
                sys.modules["torch"].set_grad_enabled(value[1])

    def _restore_stream(self, name: str) -> bool:
        stream, descriptor = self.places[name], STREAMS[name]
        changed = getattr(sys, name) is not stream
        # First, since a wrapper that the test put there closes the stream under it as it is freed.
        setattr(sys, name, stream)
        try:
            os.get_inheritable(descriptor)
        except OSError:
            os.dup2(self.spares[descriptor], descriptor)
            changed = True
        if _is_closed(stream):
            self.places[name] = open(descriptor, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
            setattr(sys, name, self.places[name])
            setattr(sys, f"__{name}__", self.places[name])
            changed = True
        return changed


def _places() -> dict[str, Any]:
    return {"folder": _current_folder(), **{name: getattr(sys, name) for name in STREAMS}}


def _settings() -> dict[Any, Any]:
    """Variables by their names as bytes, and the numeric libraries' modes."""
    settings: dict[Any, Any] = dict(os.environb._data)  # type: ignore[attr-defined]
    settings.pop(CURRENT_TEST, None)
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if numpy:
        settings["numpy"] = numpy.geterr()
    if torch:
        settings["torch"] = torch.get_default_dtype(), torch.is_grad_enabled()
    return settings


def _changes(old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    """None stands for what is gone."""
    return {} if old == new else {key: new.get(key) for key in {*old, *new} if old.get(key) != new.get(key)}


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        # It has been removed.
        return ""


def _is_closed(stream: Any) -> bool:
    try:
        return bool(getattr(stream, "closed", False))
    except ValueError:
        # Its buffer has been detached.
        return True
