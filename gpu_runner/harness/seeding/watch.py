"""Records which generators were drawn from. It is slow, so it sees only a worker's first trials."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Optional

from .streams import Origin, Stream, mix

MAX_DRAWS = 200

Draw = dict[str, Optional[str]]


class Watch:
    def __init__(self) -> None:
        self._open: dict[int, tuple[Stream, Origin, str]] = {}
        self._draws: dict[tuple[str | None, str | None, str], None] = {}
        self._closed_drawn = 0

    def open(self, stream: Stream, origin: Origin) -> None:
        """The generator has just been seeded."""
        if len(self._open) < MAX_DRAWS:
            self._open[id(stream.generator)] = stream, origin, stream.fingerprint()

    def close(self, generator: object, last: bool = False) -> None:
        """The generator is about to be seeded again, or the trial is over."""
        if id(generator) not in self._open:
            return
        stream, origin, before = self._open.pop(id(generator))
        after = stream.fingerprint()
        if after != before or (last and not stream.readable):
            self._closed_drawn += 1
            if origin.given is None:
                self._draws[None, origin.site or None, after] = None
            else:
                # A pin is known by its first state, since a decorator may put the old state back at the end.
                self._draws[origin.site, None, f"{mix(0, before):x}"] = None

    def close_all(self, last: bool = False) -> None:
        for stream, _, _ in list(self._open.values()):
            self.close(stream.generator, last)

    def count(self) -> int:
        """A number that rises from one call to the next if anything was drawn in between."""
        for stream, origin, before in list(self._open.values()):
            if stream.fingerprint() != before:
                self.close(stream.generator)
                self.open(stream, origin)
        return self._closed_drawn

    @contextmanager
    def rewinding(self, generator: object) -> Iterator[None]:
        """The generator is about to be given a saved state, which would hide what was drawn since."""
        entry = self._open.get(id(generator))
        self.close(generator)
        yield
        if entry:
            # Whose state it is cannot be known, so what it gives is judged by whether it varies.
            self.open(entry[0], Origin(""))

    def draws(self) -> list[Draw]:
        """For each run of draws: its pin, or the one that was replaced, and a value to tell its data by."""
        self.close_all(last=True)
        return [dict(zip(("pin", "replaced_pin", "data"), draw)) for draw in list(self._draws)[:MAX_DRAWS]]


def any_unseeded(draws: list[Draw]) -> bool:
    """Whether each pytest run would draw other data."""
    return any(draw["pin"] is None and draw["replaced_pin"] is None for draw in draws)
