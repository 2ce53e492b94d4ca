"""Runs all that needs a GPU, in under eight minutes, and writes one file to attach to a bug report.

It uses only the standard library, so that it can report a broken environment too.
"""

import argparse
import contextlib
import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The exit status of a step that found nothing to run.
NOTHING_TO_RUN = 77
# A step that overruns is interrupted this long before its end, to stop what it started.
GRACE_SECONDS = 5
KEPT_CHARACTERS = 60_000
_PACKAGES = re.compile(r"(torch|triton|jax|cupy|nvidia|cuda|numpy$|scipy$|pytest$|ml.dtypes)", re.I)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH(?!OR)|COOKIE", re.I)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")
_SHORTEST_SECRET = 8
_CARD = "--query-gpu=name,memory.total,compute_cap,driver_version"
_DEVICES = (
    "from gpu_runner.devices.state import gpu_state as s; s = s(); print(*s.lines, sep='\\n'); exit(not s.ok)"
)


@dataclass(frozen=True)
class Step:
    name: str
    # Its own time. It also gets what earlier steps left over.
    seconds: float
    # `{seconds}` stands for the time that it has.
    argv: Sequence[str]


@dataclass(frozen=True)
class Outcome:
    step: Step
    verdict: str
    seconds: float
    output: str


def steps(site: Path, wheels: Path | None) -> list[Step]:
    python, timed = (sys.executable, "-m"), ("--seconds", "{seconds}")
    source = [str(wheels.absolute())] if wheels else []
    tests = ("tests/gpu_runner/devices/test_on_a_gpu.py", "-m", "gpu", "-p", "no:cacheprovider", "--tb=short")
    workers = str(min((os.cpu_count() or 1) // 4, 4))
    return [
        Step("set-up", 45, (*python, "benchmarks.gpu_setup", *source, "--install", str(site))),
        Step("devices", 20, (sys.executable, "-c", _DEVICES)),
        Step("tests", 90, (*python, "pytest", *tests, "-rA", "-q", "-n", workers, "--durations=5")),
        Step("benchmark", 80, (*python, "benchmarks.gpu", "--trials", "10000", *timed)),
        Step("investigate", 130, (*python, "benchmarks.gpu_examples", *timed)),
        Step("bot", 90, (*python, "benchmarks.gpu_examples", "--bot", *timed)),
    ]


def run(step: Step, seconds: float, env: Mapping[str, str]) -> Outcome:
    began, allowed = time.monotonic(), max(seconds - GRACE_SECONDS, 0)
    argv = [word.replace("{seconds}", f"{allowed:.0f}") for word in step.argv]
    step = replace(step, argv=argv)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                argv, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
            )
        except OSError as error:
            return Outcome(step, "failed", 0, str(error))
        try:
            verdict = {0: "passed", NOTHING_TO_RUN: "skipped"}.get(process.wait(allowed), "failed")
        except subprocess.TimeoutExpired:
            verdict = "timed out"
        except KeyboardInterrupt:
            verdict = "interrupted"
        # It is not waited for in the end: a process that is stuck in the driver cannot die.
        for number, patience in ((signal.SIGINT, GRACE_SECONDS - 1), (signal.SIGKILL, 0.5)):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(patience)
        log.seek(0)
        output = log.read()
    if verdict == "passed" and re.search(r"^\d+ skipped in [\d.]+s.*\n?\Z", output, re.M):
        verdict = "skipped"
    return Outcome(step, verdict, time.monotonic() - began, output)


def describe_host() -> dict[str, str]:
    def answer(*argv: str) -> str:
        if not shutil.which(argv[0]):
            return f"no {argv[0]}"
        return " ".join(run(Step(argv[0], 0, argv), GRACE_SECONDS + 2, os.environ).output.split())[:400]

    installed = {
        f"{one.name} {one.version}" for one in metadata.distributions() if _PACKAGES.match(one.name or "")
    }
    return {
        "Date": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        "numflake": answer("git", "describe", "--always", "--dirty"),
        "Card, memory, compute capability, driver": answer("nvidia-smi", _CARD, "--format=csv,noheader"),
        "System": f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}",
        "Packages": ", ".join(sorted(installed)) or "none",
        "On PATH": ", ".join(filter(shutil.which, ("nvcc", "compute-sanitizer", "bwrap", "gcc"))) or "none",
    }


def without_secrets(text: str) -> str:
    for name, value in sorted(os.environ.items(), key=lambda pair: -len(pair[1])):
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, f"[{name}]")
    for folder, label in ((ROOT, "."), (Path.home(), "~")):
        text = re.sub(rf"{re.escape(str(folder))}\b", label, text) if folder != folder.parent else text
    return _URL_LOGIN.sub("[login]@", text)


def render(host: Mapping[str, str], outcomes: Sequence[Outcome], waiting: Sequence[Step]) -> str:
    lines = ["# numflake GPU report", "", *(f"- {name}: {value}" for name, value in host.items())]
    lines += ["", "| Step | Outcome | Seconds |", "| --- | --- | --: |"]
    lines += [f"| {one.step.name} | {one.verdict} | {one.seconds:.0f} |" for one in outcomes]
    lines += [f"| {step.name} | not run | |" for step in waiting]
    parts = [without_secrets("\n".join(lines))]
    for one in outcomes:
        # Before it is cut, since half of a secret would not be found.
        text, half = without_secrets(f"$ {shlex.join(one.step.argv)}\n{one.output}"), KEPT_CHARACTERS // 2
        if len(text) > KEPT_CHARACTERS:
            text = f"{text[:half]}\n[{len(text) - KEPT_CHARACTERS:,} characters left out]\n{text[-half:]}"
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
        parts.append(f"## {one.step.name}: {one.verdict}\n\n{fence}text\n{text.rstrip()}\n{fence}")
    return "\n\n".join(parts) + "\n"


def report(plan: Sequence[Step], path: Path, env: Mapping[str, str]) -> list[Outcome]:
    """The file is written again after each step, so that it is of use even if the host goes down."""
    host, outcomes = describe_host(), list[Outcome]()
    deadline = time.monotonic()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render(host, outcomes, plan), encoding="utf-8")
    for step in plan:
        deadline += step.seconds
        print(f"{step.name}: ", end="", flush=True)
        outcomes.append(outcome := run(step, deadline - time.monotonic(), env))
        path.write_text(render(host, outcomes, plan[len(outcomes) :]), encoding="utf-8")
        print(f"{outcome.verdict}, {outcome.seconds:.0f} s", flush=True)
        if outcome.verdict == "interrupted":
            break
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [step.name for step in steps(Path(), None)][1:]
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "gpu-report.md", help="the report")
    parser.add_argument(
        "--wheels", type=Path, help="a folder from `make gpu-wheels`, in place of the network"
    )
    parser.add_argument("--only", choices=names, action="append", help="give all of the time to these steps")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as site:
        everything = steps(Path(site), options.wheels)
        setup, *plan = [one for one in everything if one.name in ("set-up", *(options.only or names))]
        stretch = sum(one.seconds for one in everything[1:]) / sum(one.seconds for one in plan)
        plan = [setup, *(replace(one, seconds=one.seconds * stretch) for one in plan)]
        paths = os.pathsep.join(filter(None, (str(ROOT), site, os.environ.get("PYTHONPATH"))))
        try:
            outcomes = report(
                plan, options.output, {**os.environ, "PYTHONPATH": paths, "PYTHONUNBUFFERED": "1"}
            )
        except OSError as error:
            parser.error(f"cannot write {options.output}: {error.strerror}; choose another --output")
    print(f"Wrote {options.output}.")
    return any(outcome.verdict not in ("passed", "skipped") for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
