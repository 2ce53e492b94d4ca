import sys

import pytest

from analyzers.failures.diagnose import diagnose
from gpu_runner.agent.job import JobRun
from gpu_runner.protocol import CiFailure
from tests.support.workspaces import make_host, make_job, needs_sandbox

pytestmark = needs_sandbox
SOURCE = """import math, random

def agrees(values, bound):
    return abs(sum(values) - math.fsum(values)) < bound

def test_kernel():
    values = [random.random() for _ in range(32)]
    assert agrees(values, 1)
    assert {}
"""
PROGRAM = "import os, sys\nif int(os.environ['SEED']) % 3 == 2:\n    print({!r})\n    sys.exit(1)\n"


def screened(origin, tmp_path, text, **work):
    seen = CiFailure(diagnosis=diagnose(text), sizes={})
    assert seen.diagnosis.unclear
    host = make_host(tmp_path / "work")
    host.folders.reset_job()
    job = make_job(origin.source(), seen=seen, screen=True, **work)
    outcome = JobRun(job, host, 1, lambda *_: None).outcome()
    assert outcome.problem is None
    assert (outcome.rerun is None) == (outcome.screened is None)
    return outcome.screened


@pytest.mark.parametrize(
    ("check", "is_numeric"),
    [
        ("agrees(values, 1e-15)", True),
        # Too rare for the rerun to meet.
        ("agrees(values, 1e-9)", True),
        ("random.choice(['', 'ready'])", False),
    ],
)
def test_margins_tell_whether_floats_are_behind_a_bare_assertion(origin, tmp_path, check, is_numeric):
    origin.commit({"test_kernel.py": SOURCE.format(check)})
    text = f">       assert {check}\nE       assert False\n\ntest_kernel.py:9: AssertionError"
    assert screened(origin, tmp_path, text) == (diagnose(text) if is_numeric else None)


@pytest.mark.parametrize(("printed", "kind"), [("got 0.2501, expected 0.25", "tolerance"), ("no file", None)])
def test_a_programs_own_output_tells_what_its_exit_status_does_not(origin, tmp_path, printed, kind):
    origin.commit({"check.py": PROGRAM.format(printed)})
    recipe = {"command": f"{sys.executable} check.py", "seed_env": ("SEED",)}
    found = screened(origin, tmp_path, "Failed", recipe=recipe)
    assert (found and found.kind) == kind
