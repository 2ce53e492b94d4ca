"""Small JUnit reports, and outcomes such as a runner sends, for scenarios in which nothing needs to run."""

import re
from xml.sax.saxutils import escape, quoteattr

import requests

from analyzers.failures.diagnose import diagnose
from analyzers.investigations import Cause, Fix, Investigation
from analyzers.reruns import FailureGroup, RerunResult
from gpu_runner.protocol import Device, Finish, Heartbeat, Job, Offer, Outcome

TOLERANCE = """AssertionError:
Not equal to tolerance rtol=0, atol=0.0001

Mismatched elements: 1 / 64 (1.56%)
Max absolute difference among violations: 0.00012207
Max relative difference among violations: 1.1e-07

tests/test_ops.py:12: AssertionError"""
SHAPE = "RuntimeError: The size of tensor a (461) must match the size of tensor b (460) at dimension 0"
LAUNCH = "RuntimeError: CUDA error: unspecified launch failure"
NOT_NUMERIC = "KeyError: 'name'"
A100 = Device(
    index=0, name="NVIDIA A100", memory_bytes=1, compute_capability="8.0", versions={"cudnn": "8.9"}
)


def junit(failures=None, *, classname="tests.test_ops", passing=3, properties=None, extra=""):
    """`failures` maps a test's name to its failure's text."""
    cases = [f'<testcase classname="{classname}" name="test_fine_{index}"/>' for index in range(passing)]
    for name, text in (failures or {}).items():
        failure = f"<failure message={quoteattr(text.splitlines()[0])}>{escape(text)}</failure>"
        cases.append(f'<testcase classname="{classname}" name={quoteattr(name)}>{failure}</testcase>')
    stated = "".join(
        f'<property name="{name}" value="{value}"/>' for name, value in (properties or {}).items()
    )
    return f'<testsuite name="pytest"><properties>{stated}</properties>{"".join(cases)}{extra}</testsuite>'


def breach(statement, line):
    return f">   {statement}\nE   AssertionError: Scalars are not close!\n\ntests/test_ops.py:{line}: Error"


def red(pr, failures=None, **details):
    return pr.finish_run({"junit": junit(failures or {"test_sum": TOLERANCE})}, **details)


def green(pr, **details):
    return pr.finish_run({"junit": junit()}, conclusion="success", **details)


def row(body, test):
    """What is said of a test outside the folded evidence: its table row, or else its paragraphs."""
    name = re.escape(f"`{test}`")
    [said] = re.findall(rf"(?m)^\| {name}.*", body) or re.findall(
        rf"(?ms)^{name}[^*\n]*\*\*.*?(?=^<details>|^`[^`\n]+`[^*\n]*\*\*|\Z)", body
    )
    return said


def rerun_result(failures, trials, text=TOLERANCE, **details):
    seeds = tuple(range(min(failures, 10)))
    groups = (FailureGroup(diagnose(text), failures, seeds, text),) if failures else ()
    values = {"test": "tests/test_ops.py::test_sum", "first_seed": 0, "requested": trials, "seconds": 2.0}
    values |= {"trials": trials, "failures": failures, "skipped": 0, "failing_seeds": seeds, "groups": groups}
    return RerunResult(**values | details)


def reran(failures, trials, text=TOLERANCE, **details):
    return Outcome(rerun=rerun_result(failures, trials, text, **details), code_from_commit=True)


def investigated(cause, *, patch=None, text=TOLERANCE, headline=None):
    fix = patch and Fix(
        "relative_tolerance", "use a relative tolerance", "Scale the bound.", patch, True, ("It held.",)
    )
    flaky = cause not in (Cause.BUG, Cause.BROKEN, Cause.STABLE, Cause.INCONCLUSIVE)
    rerun = rerun_result(0 if cause is Cause.STABLE else 10, 1000, text)
    found = Investigation(
        rerun.test, cause, headline or f"{cause} at work", "Because.", flaky, rerun, fix=fix
    )
    return Outcome(investigation=found, code_from_commit=True)


class RunnerCalls:
    """Makes a runner's three calls one at a time, so that a test chooses their order and content."""

    def __init__(self, bot, name="gpu-1", **offer):
        self.bot, self.offer, self.token = bot, Offer(**offer), bot.runner_token(name)

    def post(self, path, message):
        headers = {"Authorization": f"Bearer {self.token}"}
        url = f"{self.bot.url}/api/v1/runner/{path}"
        return requests.post(url, data=message.model_dump_json(), headers=headers, timeout=60)

    def claim(self):
        response = self.post("claim", self.offer)
        assert response.status_code in (200, 204), response.text
        return Job.model_validate_json(response.content) if response.content else None

    def beat(self, job, checkpoint=None, **details):
        message = Heartbeat(lease=job.lease, stage="running trials", checkpoint=checkpoint, **details)
        return self.post(f"jobs/{job.id}/heartbeat", message).json()["proceed"]

    def finish(self, job, outcome):
        source = job.work.source
        outcome = outcome.model_copy(update={"tested_commit": source.merge_commit or source.commit})
        return self.post(f"jobs/{job.id}/finish", Finish(lease=job.lease, outcome=outcome)).json()["proceed"]

    def answer(self, *outcomes):
        """Finish the next jobs with these outcomes, letting the worker follow each. Gives the jobs."""
        claimed = []
        for outcome in outcomes:
            claimed.append(self.claim())
            assert self.finish(claimed[-1], outcome)
            self.bot.work()
        return claimed
