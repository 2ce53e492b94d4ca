"""Made-up observations, for the rules that turn them into causes and patches."""

import textwrap
from dataclasses import replace

from analyzers.causes.margins import shape_of
from analyzers.causes.observations import Check, Frame, Observation, SeedStudy
from analyzers.causes.scopes import Scope
from analyzers.failures.model import Kind
from analyzers.fixes.source import Sources

EPS = 2.0**-23
SITE = (Frame("test_it.py", 1, "test_it"),)
SHAKE = 4096 * EPS


def check(error, desired=1.0, bound=1e-6, **fields):
    """A float32 comparison of one element."""
    known = {
        "api": "assert_allclose",
        "site": SITE,
        "form": "close",
        "failed": abs(error) > bound,
        "actual": desired + error,
        "desired": desired,
        "margin": abs(error) / bound,
        "dtype": "float32",
        "largest_error": abs(error),
        "scale": abs(desired),
        "residuals": (error,),
    }
    return Check(**known | fields)


def seen(found, seed=0, **fields):
    failed = found.failed
    known = {"kind": Kind.TOLERANCE if failed else None, "asserted": failed, "narrowest": found.dtype}
    return Observation(seed, failed, checks=(found,), **known | fields)


def altered(found, **fields):
    return seen(found, followed=found, altered=1, **fields)


def study(failing, *, wide=None, nudged=None, slope=0.0, seed=0, draws=10, **inspected):
    """`wide` is the error left in float64, and `nudged` the errors after nudges, by default the same."""

    def with_error(error):
        return replace(failing, actual=failing.desired + error, failed=abs(error) > failing.error / 2)

    moved = replace(failing, actual=failing.actual + slope * SHAKE, desired=failing.desired + slope * SHAKE)
    return SeedStudy(
        seen(failing, seed, draws=draws),
        inspected=seen(failing, seed, **inspected),
        widened=None if wide is None else altered(with_error(wide)),
        nudged=tuple(altered(with_error(error)) for error in nudged or [failing.residual] * 5),
        shaken=(altered(moved),),
        shake=SHAKE,
    )


def tail(bound=1e-6, desired=1.0):
    """Margins that run smoothly up to the bound and a little past it."""
    return [check(bound * step / 100, desired, bound) for step in range(1, 104)]


def gap(bound=1e-6):
    return [check(bound / 1000, bound=bound)] * 100 + [check(bound * 1000, bound=bound)] * 3


def sample(checks):
    return [seen(one, seed) for seed, one in enumerate(checks)]


def shape(errors, bound, **fields):
    return shape_of([check(error, bound=bound, **fields) for error in errors])


def marked(source, **fields):
    """A file and its failing check. `#!` marks the lines of its frames, innermost first in the file."""
    text = textwrap.dedent(source).lstrip("\n")
    frames, function = [], ""
    for number, line in enumerate(text.splitlines(), 1):
        if line.lstrip().startswith("def "):
            function = line.split("def ")[1].partition("(")[0]
        if line.endswith("  #!"):
            frames.append(Frame("test_it.py", number, function))
    fields.setdefault("scopes", (Scope(),) * len(frames))
    return Sources({"test_it.py": text.replace("  #!", "")}), check(2e-6, site=tuple(frames), **fields)


def new_lines(sources, text):
    old = sources.texts["test_it.py"].splitlines()
    return [line.strip() for line in text.splitlines() if line not in old]
