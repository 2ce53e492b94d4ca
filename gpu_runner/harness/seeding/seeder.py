"""Gives every generator its seed for a trial.

Code that runs once for all trials (imports, wider fixtures) runs under a fixed seed. Otherwise the first
seed of each worker would leak into its later trials, and no seed could be replayed alone.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from types import FrameType, ModuleType
from typing import Any

from .clock_pins import is_literal
from .project import ProjectSeeding
from .streams import Origin, Stream, mix
from .watch import MAX_DRAWS, Draw, Watch

# Not a small number: a trial with this seed would draw again the very data that the shared code drew.
SHARED_SEED = 2_038_074_743
HARNESS = __name__.partition(".")[0]
# What calls a test differs between the plain and the fast paths, so it is no part of a generator's name.
CALLERS = ("_pytest.", "pluggy.", "unittest.", "importlib.")
NAMED_FRAMES = 4
# A test that leaks its generators must not slow every later trial.
MAX_KEPT = 32


class Seeder:
    def __init__(self, unpin: bool, project: ProjectSeeding) -> None:
        self.unpin = unpin
        self.project = project
        self.seed = SHARED_SEED
        self.sharing = True
        self.watch: Watch | None = Watch()
        self.test_file = ""
        self._folder = os.getcwd() + os.sep
        self.global_seeders: list[Callable[[int], object]] = []
        # Each of these maps a generator's id to its stream.
        self._globals: dict[int, Stream] = {}
        self._lasting: dict[int, Stream] = {}
        self._new: dict[int, Stream] = {}
        # Generators that a trial made and something kept, such as a library's lazily made one, by name.
        self._kept: dict[str, Stream] = {}
        self._made_every_trial: set[object] = set()
        self._counts: dict[str, int] = {}
        # The seeds handed out in this trial.
        self._issued: dict[int, Origin] = {}
        # The modules that drew as they loaded, or imported one that did.
        self.drawing_modules: list[ModuleType] = []
        # The names of the pins seen under a watch that no running function spelled out.
        self.computed_pins: set[str] = set()
        project.seed(SHARED_SEED)

    def add_global(self, stream: Stream, seed: Callable[[int], object]) -> None:
        """A library's global generator, which gets the trial's seed as it is."""
        self._globals[id(stream.generator)] = stream
        self.global_seeders.append(seed)
        seed(self.seed)
        if self.watch:
            self.watch.open(stream, stream.origin)

    def pin_globals(self, names: tuple[str, ...], site: str) -> None:
        """Note that a plugin, were it not switched off, would give these generators one seed in every run."""
        for stream in self._globals.values():
            if stream.origin.name in names:
                stream.origin.site = site

    def begin(self, seed: int) -> None:
        """The hot path: with no generator but the global ones, this is a handful of checks."""
        self.seed = seed
        for seed_global in self.global_seeders:
            seed_global(seed)
        if self._new or self._lasting or self._issued:
            self._renew()
        if self.project.wanted:
            self.project.seed(seed)

    def begin_watched(self, seed: int) -> None:
        self.begin(seed)
        self._start_watch()

    def end_watch(self) -> list[Draw]:
        watch, self.watch = self.watch, None
        return watch.draws() if watch else []

    def take_draws(self) -> list[Draw]:
        """Those since the last call. The watch goes on."""
        draws = self.end_watch()
        self._start_watch()
        return draws

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        watch, self.watch = self.watch, None
        if watch:
            watch.close_all()
        try:
            yield
        finally:
            self.watch = watch
            if watch:
                for stream in (*self._globals.values(), *self._new.values()):
                    watch.open(stream, stream.origin)

    def noting_draws(self, load: Callable[[], ModuleType]) -> ModuleType:
        watch = self.watch
        if not (watch and self.sharing):
            return load()
        before = watch.count()
        module = load()
        if watch.count() > before:
            self.drawing_modules.append(module)
        return module

    def watching_restores(self, set_state: Callable[..., Any], generator: object) -> Callable[..., Any]:
        """A stand-in for the function that gives a global generator a saved state."""

        @wraps(set_state)
        def restore(*args: Any, **options: Any) -> Any:
            if self.sharing and self.watch:
                # Shared code that puts the old state back leaves no pin behind.
                self._globals[id(generator)].origin.site = ""
            with self.watch.rewinding(generator) if self.watch else nullcontext():
                return set_state(*args, **options)

        return restore

    def checkpoint(self) -> Callable[[], None]:
        """Call after collection. What it returns puts every generator back there, for a run to start from."""
        states = [(stream, stream.save()) for stream in (*self._globals.values(), *self._new.values())]
        pins = set(self.computed_pins)
        sites = [(stream.origin, stream.origin.site) for stream in self._globals.values()]

        def rewind() -> None:
            if not self.sharing:
                self._renew()
                self.project.seed(SHARED_SEED)
            self.sharing, self.seed, self.watch = True, SHARED_SEED, None
            self.computed_pins = set(pins)
            for stream, state in states:
                stream.restore(state)
            for origin, site in sites:
                origin.site = site

        return rewind

    def save_globals(self) -> Callable[[], None]:
        """What it returns puts the global generators and their pins back, and starts later ones anew."""
        saved = {key: (stream.save(), stream.origin.site) for key, stream in self._globals.items()}

        def put_back() -> None:
            for key, stream in self._globals.items():
                state, stream.origin.site = saved.get(key, (None, ""))
                if key in saved:
                    stream.restore(state)
                else:
                    stream.seed(SHARED_SEED)

        return put_back

    @contextmanager
    def importing_again(self) -> Iterator[list[Draw]]:
        """Before a run's trials, seed an import as the process's first were. The list holds what it drew."""
        draws: list[Draw] = []
        states = [(stream, stream.save()) for stream in self._globals.values()]
        for stream, _ in states:
            stream.seed(SHARED_SEED)
        self._counts.clear()
        self._start_watch()
        try:
            yield draws
        finally:
            draws.extend(self.end_watch())
            for stream, state in states:
                stream.restore(state)

    def end_sharing(self) -> None:
        """Remember where the pinned generators stand: each trial starts from there."""
        self.sharing = False
        self._lasting.update(self._new)
        self._new.clear()
        self._forget_unused()
        for stream in self._lasting.values():
            if stream.origin.given is not None and self._kept.get(stream.origin.name) is not stream:
                stream.start = stream.save()
        for stream in self._globals.values():
            stream.start = stream.save() if stream.origin.site else None

    @contextmanager
    def shared(self, name: str) -> Iterator[list[Draw]]:
        """Step out of a trial to set up a wider fixture. The list then holds what it drew."""
        draws: list[Draw] = []
        if self.sharing:
            yield draws
            return
        seed, watch, new, counts = self.seed, self.watch, self._new, self._counts
        known = set(self._lasting)
        varying = [*self._globals.values(), *filter(self._varies, self._lasting.values())]
        states = [stream.save() for stream in varying]
        self.sharing, self.seed, self.watch = True, mix(SHARED_SEED, name), None
        self._new, self._counts = {}, {}
        self.project.seed(self.seed)
        for stream in varying:
            if id(stream.generator) not in self._globals:
                stream.seed(self._value(stream.origin))
            elif stream.start is None:
                stream.seed(self.seed)
            else:
                # Earlier shared code pinned it, so the fixture draws just what it draws under pytest.
                stream.restore(stream.start)
        self._start_watch()
        try:
            yield draws
        finally:
            draws.extend(self.end_watch())
            self.end_sharing()
            self.seed, self._new, self._counts = seed, new, counts
            self.project.seed(seed)
            for stream, state in zip(varying, states):
                stream.restore(state)
            self.watch = watch
            for key, stream in self._lasting.items():
                if key not in known:
                    self._reset(stream)
                if watch and (key not in known or not self._varies(stream)):
                    watch.open(stream, stream.origin)

    def choose(self, given: Any, generator: object = None, name: str | None = None) -> tuple[Any, Origin]:
        """The seed to use in place of the one that the tested code gave, for a new or existing generator."""
        if self.watch and generator is not None:
            self.watch.close(generator)
        if given is None:
            origin = Origin(name) if name else self._unseeded()
        elif type(given) is int and given in self._issued:
            # One of ours on its way through a library, as when a seed sequence spawns.
            return given, self._issued[given]
        else:
            origin = self.pinned(given)
            if self.sharing or not self.unpin or not origin.name:
                return given, origin
        return self._value(origin), origin

    def pinned(self, given: Any) -> Origin:
        name = _pin_name(given)
        if not self.watch:
            return Origin(name, given)
        if name and len(self.computed_pins) < MAX_DRAWS and not is_literal(given, sys._getframe(1)):
            self.computed_pins.add(f"{mix(0, name):x}")
        return Origin(name, given, site=self._site())

    def origin_of(self, value: Any) -> Origin:
        """Of a seed that has already been chosen."""
        return (type(value) is int and self._issued.get(value)) or self.pinned(value)

    def track(self, stream: Stream) -> None:
        """The generator has been seeded with what `choose` gave."""
        key = id(stream.generator)
        if key in self._globals:
            if self.sharing and self.watch:
                # The seed that a project takes from `--seed-env` is no pin.
                is_ours = type(stream.origin.given) is int and stream.origin.given == self.seed
                self._globals[key].origin.site = "" if is_ours else stream.origin.site
        elif self.sharing or key not in self._lasting:
            self._new[key] = stream
        if self.watch:
            self.watch.open(stream, stream.origin)

    def _start_watch(self) -> None:
        self.watch = Watch()
        for stream in (*self._globals.values(), *self._lasting.values(), *self._new.values()):
            self.watch.open(stream, stream.origin)

    def _renew(self) -> None:
        self._counts.clear()
        self._issued.clear()
        for key, stream in self._new.items():
            if _in_use(stream) and stream.origin.place not in self._made_every_trial:
                self._keep(key, stream)
        self._new.clear()
        if self._lasting:
            self._forget_unused()
            for stream in self._lasting.values():
                self._reset(stream)

    def _keep(self, key: int, stream: Stream) -> None:
        earlier = self._kept.pop(stream.origin.name, None)
        if earlier:
            # The same call made another, so neither is a cache: something just has not let go yet.
            self._lasting.pop(id(earlier.generator), None)
            if stream.origin.place is not None:
                self._made_every_trial.add(stream.origin.place)
        elif len(self._kept) < MAX_KEPT:
            self._kept[stream.origin.name] = self._lasting[key] = stream

    def _forget_unused(self) -> None:
        for key in [key for key, stream in self._lasting.items() if not _in_use(stream)]:
            stream = self._lasting.pop(key)
            if self._kept.get(stream.origin.name) is stream:
                del self._kept[stream.origin.name]

    def _varies(self, stream: Stream) -> bool:
        return stream.origin.given is None or self.unpin

    def _reset(self, stream: Stream) -> None:
        if self._varies(stream):
            stream.seed(self._value(stream.origin))
        elif stream.start is None:
            stream.seed(stream.origin.given)
        else:
            stream.restore(stream.start)

    def _value(self, origin: Origin) -> int:
        value = mix(self.seed, origin.name)
        self._issued[value] = origin
        return value

    def _unseeded(self) -> Origin:
        """Named for the functions that made it, and for how many they have made in this trial."""
        names: list[str] = []
        places = []
        frame: FrameType | None = sys._getframe(2)
        while frame and len(names) < NAMED_FRAMES:
            module = frame.f_globals.get("__name__") or ""
            if module.startswith(CALLERS):
                break
            if not module.startswith(HARNESS):
                code = frame.f_code
                places.append((code.co_filename, frame.f_lasti))
                names.append(f"<{module.rpartition('.')[2]}>" if code.co_name == "<module>" else code.co_name)
            frame = frame.f_back
        maker = " ".join(names)
        while True:
            self._counts[maker] = count = self._counts.get(maker, 0) + 1
            name, place = f"{maker} {count}", (*places, count)
            kept = self._kept.get(name)
            # A kept generator holds on to its number, as in the trial that made it.
            if kept is None or kept.origin.place == place:
                return Origin(name, place=place)

    def _site(self) -> str:
        """The nearest line of the test's file or the project, rather than of a library that passed it on."""
        nearest = ""
        frame: FrameType | None = sys._getframe(2)
        while frame and not (frame.f_globals.get("__name__") or "").startswith(CALLERS):
            file = frame.f_code.co_filename
            if not (frame.f_globals.get("__name__") or "").startswith((HARNESS, "random")):
                site = f"{os.path.basename(file)}:{frame.f_lineno}"
                if file == self.test_file or (file.startswith(self._folder) and "-packages" not in file):
                    return site
                nearest = nearest or site
            frame = frame.f_back
        return nearest


def _in_use(stream: Stream) -> bool:
    """numpy's generators take no weak reference. Two are the stream's own and this call's."""
    return sys.getrefcount(stream.generator) > 2


def _pin_name(given: Any) -> str:
    """Equal for equal pins; empty for what is no valid pin, which the library should get to refuse."""
    value = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(value, (list, tuple)):
        return f"pin {list(map(_pin_name, value))}" if value else ""
    if isinstance(value, int):
        return f"pin {int(value)}" if value >= 0 else ""
    return f"pin {value!r}" if isinstance(value, (str, bytes, float)) else ""
