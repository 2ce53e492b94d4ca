"""Small projects to rerun, and a look at what their trials saw."""

import json
import os
import sys
import textwrap

from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.subject import Subject

# Loading every installed plugin would double the cost of each worker's start.
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}

# The compatibility tests run the harness's tests again, with another interpreter as the guest.
GUEST_PYTHON = os.environ.get("GUEST_PYTHON", sys.executable)

# `make test-libraries` names an interpreter that has PyTorch and JAX.
LIBRARIES_PYTHON = os.environ.get("LIBRARIES_PYTHON", sys.executable)

# `see(...)` in a test appends one line to a log.
PRELUDE = """\
import json, os, random, unittest, warnings
import pytest

def see(*values):
    with open(os.environ["SEEN"], "a") as log:
        log.write(json.dumps(values, default=lambda value: value.tolist()) + "\\n")

def seed():
    return int(os.environ["SEED"])
"""


class Project:
    def __init__(self, folder, source, ini="", **files):
        self.folder = folder / "project"
        self.folder.mkdir(exist_ok=True)
        self.log = folder / "seen.jsonl"
        self.write("pytest.ini", "[pytest]\n" + textwrap.dedent(ini))
        self.write("test_it.py", PRELUDE + textwrap.dedent(source))
        for name, text in files.items():
            self.write(f"{name}.py", text)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))

    def subject(self, test="test_it", env=None, **settings):
        settings.setdefault("python", GUEST_PYTHON)
        test = test if ".py" in test else f"test_it.py::{test}"
        return Subject(
            test, self.folder, env={**NO_PLUGINS, "SEEN": str(self.log), **(env or {})}, **settings
        )

    def rerun(self, seeds, test="test_it", run=None, **settings):
        """`run` holds the options of `rerun`, and the rest are the subject's."""
        self.log.write_text("")
        seeds = range(seeds) if isinstance(seeds, int) else seeds
        return rerun(self.subject(test, **settings), seeds, **run or {})

    def by_seed(self, seeds, test="test_it", **options):
        """For a test that reads its seed with `seed()`."""
        return self.rerun(seeds, test, seed_env=("SEED",), **options)

    @property
    def seen(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


def counts(result):
    return result.trials, result.failures, result.skipped


def kinds(result):
    return {group.diagnosis.kind.value: group.seeds for group in result.groups}
