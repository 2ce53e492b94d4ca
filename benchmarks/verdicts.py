"""Do real tests get the verdict that plain pytest gives? `make bench NAME=verdicts`.

It draws files from the installed suites of numpy, scipy and scikit-learn, and a few tests from each. Those
run under plain pytest, and under numflake with `--pyargs`. numflake gets enough seeds to reach its fast
paths, and every trial has to agree.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import click

from analyzers.errors import InputError
from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.subject import Subject

PACKAGES = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn"}
SEEDS = 6
DIFFER = "differ"
BUDGET_SECONDS = 60
# The peer must run as the libraries' own CI does, with no plugin that reseeds.
ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
TESTS_PER_FILE = 3
PICKER = f"""\
import json, random

verdicts = {{}}

def pytest_collection_modifyitems(config, items):
    # Functions first and then a case of each, so that parametrised tests do not crowd out the rest.
    cases = {{}}
    for item in items:
        cases.setdefault(item.nodeid.partition("[")[0], []).append(item)
    chance = random.Random(config.args[0])
    functions = chance.sample(list(cases), min({TESTS_PER_FILE}, len(cases)))
    items[:] = [chance.choice(cases[function]) for function in cases if function in functions]

def pytest_runtest_logreport(report):
    name = report.nodeid.partition("::")[2]
    if verdicts.get(name, "passed") == "passed" or report.failed:
        verdicts[name] = report.outcome

def pytest_sessionfinish():
    with open("verdicts.json", "w") as file:
        json.dump(verdicts, file)
"""


def modules_with_tests(package: str) -> list[str]:
    spec = find_spec(package)
    assert spec and spec.origin
    root = Path(spec.origin).parent
    files = sorted(root.rglob("tests/test_*.py"))
    return [".".join(file.relative_to(root.parent).with_suffix("").parts) for file in files]


def compare(module: str) -> list[tuple[str, str, str]]:
    """Some tests of the module, each with pytest's verdict and numflake's; none if pytest is too slow."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "picker.py").write_text(PICKER)
        argv = [sys.executable, "-m", "pytest", "-p", "picker", "--pyargs", module]
        try:
            subprocess.run(
                argv, cwd=folder, env=os.environ | ENV, capture_output=True, timeout=BUDGET_SECONDS
            )
            verdicts = json.loads((folder / "verdicts.json").read_text())
        except (subprocess.TimeoutExpired, FileNotFoundError):
            print(f"  {module}: left out, since plain pytest did not finish", flush=True)
            return []
        tests = {f"{module}::{name}": verdict for name, verdict in verdicts.items()}
        return [
            (test, verdict, _our_verdict(Subject(test, folder, pytest_args=("--pyargs",), env=ENV)))
            for test, verdict in tests.items()
        ]


def _our_verdict(subject: Subject) -> str:
    outcomes: set[str] = set()
    try:
        result = rerun(
            subject, range(SEEDS), budget=BUDGET_SECONDS, on_trial=lambda t: outcomes.add(t.outcome)
        )
    except InputError as error:
        return str(error)
    return result.error or " and ".join(sorted(outcomes)) or "no verdict in time"


@click.command(help=__doc__)
@click.argument("packages", nargs=-1, type=click.Choice(list(PACKAGES)))
@click.option("--tests", default=68, help="How many to compare, at least, from each package.")
@click.option("--seed", default=0, help="Picks the files.")
@click.option("--jobs", default=os.cpu_count())
def main(packages: tuple[str, ...], tests: int, seed: int, jobs: int) -> None:
    print(", ".join(f"{name} {version(name)}" for name in ("pytest", *PACKAGES.values())), flush=True)
    modules = {package: modules_with_tests(package) for package in packages or PACKAGES}
    for names in modules.values():
        random.Random(seed).shuffle(names)
    counts: dict[str, Counter[str]] = {package: Counter() for package in modules}
    with ThreadPoolExecutor(jobs) as pool:
        while batch := [
            names.pop(0) for package, names in modules.items() if names and counts[package].total() < tests
        ]:
            for test, expected, ours in chain.from_iterable(pool.map(compare, batch)):
                counts[test.partition(".")[0]][f"both {ours}" if ours == expected else DIFFER] += 1
                if ours != expected:
                    print(f"  {test}: pytest says {expected}, numflake {ours}", flush=True)
            print("so far:", {package: dict(count) for package, count in counts.items()}, file=sys.stderr)
    for package, count in counts.items():
        print(f"{package}: {count.total() - count[DIFFER]} of {count.total()} agree {dict(count)}")
    raise SystemExit(any(count[DIFFER] for count in counts.values()))


if __name__ == "__main__":
    main()
