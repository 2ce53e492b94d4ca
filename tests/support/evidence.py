"""Made-up checks, for the rules that turn them into causes and patches."""

import textwrap

from analyzers.causes.observations import Check, Frame
from analyzers.causes.scopes import Scope
from analyzers.fixes.source import Sources

EPS = 2.0**-23
SITE = (Frame("test_it.py", 1, "test_it"),)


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
