"""Score an audit's predictions on tests whose rates are known: python -m benchmarks.predictions

Each shape's errors are counted over 20 million trials, and kept in a cache folder. The tests' bounds
are then set where those errors give the wanted rates, and each test is measured for 2,000 trials.
"""

import argparse
import math
import os
import statistics
import tempfile
import threading
from pathlib import Path

import numpy as np

from analyzers.auditing.judge import judge
from analyzers.auditing.steps import Step
from analyzers.auditing.survey import Survey
from analyzers.audits import Status
from benchmarks.tail_shapes import CAPPED, HELD_OUT, SHAPES, errors
from gpu_runner.audit.session_pool import SessionPool
from gpu_runner.audit.surveying import Surveyor
from gpu_runner.trials.subject import Subject

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "numflake-tails")
TRIALS = 2000
CHUNK, CHUNKS, KEPT = 100_000, 200, 40_000
# Each shape gets a rate from each of these ranges of exponents.
RATES = ((-3.75, -3), (-4.5, -3.75), (-5.25, -4.5), (-6, -5.25))
# A safe test's bound is this many times the largest of all those errors.
SAFE = (1.25, 2, 4)
HEADER = "import numpy as np\nfrom benchmarks.tail_shapes import CAPPED, SHAPES\n"
TEST = """
def test_{index}():
    rng = np.random.default_rng()
    np.testing.assert_allclose(*{sides}, rtol={rtol!r}, atol={atol!r})
"""


def largest_errors(name):
    """In falling order."""
    path = CACHE / f"{name}.npy"
    if not path.exists():
        rng, top = np.random.default_rng(1), np.zeros(KEPT)
        with np.errstate(all="ignore"):
            for _ in range(CHUNKS):
                new = errors(name, rng, CHUNK)
                top = np.sort(np.concatenate([top, new[new > top[0]]]))[-KEPT:]
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, top[::-1])
    return np.load(path)


def cases(rng):
    """Each test's shape, its sides as code, its bound and its true rate."""
    for name, (_, term) in SHAPES.items():
        top, sides = largest_errors(name), f"map(np.asarray, SHAPES[{name!r}][0](rng, 1))"
        for exponents in RATES:
            # A little over a value that occurs, so that the check's own rounding cannot decide.
            bound = float(top[int(10 ** rng.uniform(*exponents) * CHUNK * CHUNKS)]) * (1 + 1e-6)
            if 1e-6 <= (rate := float((top > bound).sum()) / CHUNK / CHUNKS) <= 1e-3:
                yield name, sides, {term: bound}, rate
        for factor in SAFE:
            yield name, sides, {term: float(top[0]) * factor}, 0.0
    for name, (_, bound) in CAPPED.items():
        yield name, f"CAPPED[{name!r}][0](rng.random(50))", {"atol": bound}, 0.0


def measure(folder, count, seed):
    subject = Subject("", folder, env={"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    with SessionPool(subject, ["test_known.py"], 1, math.inf, threading.Event()) as pool:
        for index in range(count):
            # Tests of one shape must not share their seeds.
            surveyor = Surveyor(pool, pool.sessions[0], subject, folder, (seed * count + index) * 2 * TRIALS)
            survey = Survey(f"test_known.py::test_{index}")
            while survey.trials < TRIALS and not survey.error:
                surveyor.take(survey, Step("measure", 1, TRIALS - survey.trials), 600, 600)
            if survey.suspects:
                surveyor.take(survey, Step("inject", 1), 600, 600)
            yield judge(survey)


def summary(rows):
    off = [math.log10((found.predicted_rate or 1e-30) / rate) for _, rate, found in rows]
    intervals = [(rate, *found.predicted_interval) for _, rate, found in rows if found.predicted_interval]
    covered = sum(low <= rate <= high for rate, low, high in intervals)
    return (
        f"{sum(abs(one) <= 1 for one in off)} of {len(rows)} within ten times, {covered} covered,"
        f" {sum(found.failures > 0 for _, _, found in rows)} counted,"
        f" median off by {10 ** statistics.median(map(abs, off)):.2g} times"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    known = list(cases(np.random.default_rng(seed)))
    with tempfile.TemporaryDirectory() as scratch:
        tests = (
            TEST.format(index=index, sides=sides, **{"rtol": 0, "atol": 0, **bound})
            for index, (_, sides, bound, _) in enumerate(known)
        )
        Path(scratch, "test_known.py").write_text(HEADER + "\n".join(tests))
        found = measure(Path(scratch), len(known), seed)
        rows = [(name, rate, one) for (name, _, _, rate), one in zip(known, found, strict=True)]
    for name, _, one in rows:
        if one.status is Status.UNMEASURED:
            print(f"Unmeasured, and scored as a miss: {name}. {one.reason}")
    risky, safe = [row for row in rows if row[1]], [row for row in rows if not row[1]]
    for name in SHAPES:
        print(f"{name:24}", summary([row for row in risky if row[0] == name]))
    print("\nAll:", summary(risky))
    print("Shapes that the fit was not tuned on:", summary([row for row in risky if row[0] in HELD_OUT]))
    alarms = [name for name, _, one in safe if one.status in (Status.AT_RISK, Status.FLAKY)]
    print(f"Safe tests called at risk or flaky: {len(alarms)} of {len(safe)}", *alarms)


if __name__ == "__main__":
    main()
