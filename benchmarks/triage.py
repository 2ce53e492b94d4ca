"""Times `triage` beside junitparser alone, on pytest reports where 1% of the cases fail.

Each measurement is the best of several runs in a fresh process, taken in turns, and leaves out imports.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

CASES = (10_000, 100_000)
# A virtual core can run at half speed for seconds, so a few repeats may all be slow for one reader.
REPEATS = 15
FAILING_SHARE = 0.01


def failure(rng: random.Random, module: str, name: str) -> str:
    """A long-style pytest failure. Its values and its line are its own, so no two texts are alike."""
    values = ", ".join(f"{rng.gauss(0, 1):.6f}" for _ in range(6))
    error, size = rng.uniform(1e-6, 1e-3), rng.randrange(100, 999)
    message = rng.choice(
        [
            "AssertionError: \nNot equal to tolerance rtol=1e-06, atol=0\n\n"
            f"Mismatched elements: 3 / {size}\n"
            f"Max absolute difference: {error:.8f}\nMax relative difference: {error / 3:.8f}\n"
            f" ACTUAL: array([{values}], dtype=float32)\n DESIRED: array([{values}])",
            f"RuntimeError: The size of tensor a ({size}) must match the size of tensor b ({size - 1})",
            f"assert {error} < 1e-06",
            f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {size}.00 MiB.",
            f"KeyError: 'layer{size}'",
        ]
    )
    marked = "".join(f"E       {line}\n" for line in message.split("\n"))
    source = f"def {name}():\n        x = make_input({size})\n>       check(run(x), reference(x))\n"
    body = f"{source}{marked}\ntests/{module}.py:{rng.randrange(900)}: Error"
    return f"<failure message={quoteattr(message)}>{escape(body)}</failure>"


def write_report(path: Path, cases: int) -> None:
    rng = random.Random(0)
    with path.open("w") as report:
        report.write('<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">')
        for index in range(cases):
            module, name = f"test_module_{index // 200}", f"test_operation_{index}"
            inner = failure(rng, module, name) if index % round(1 / FAILING_SHARE) == 0 else ""
            report.write(
                f'<testcase classname="tests.{module}" name="{name}[float32-cpu]" time="{rng.random():.3f}">'
                f"{inner}</testcase>"
            )
        report.write("</testsuite></testsuites>")


def load_numflake() -> Callable[[str], int]:
    from analyzers.reports.read import triage_paths

    return lambda path: triage_paths([path]).failed


def load_junitparser() -> Callable[[str], int]:
    from junitparser import JUnitXml

    return lambda path: sum(bool(case.result) for suite in JUnitXml.fromfile(path) for case in suite)


READERS = {"numflake": load_numflake, "junitparser": load_junitparser}


def measure_here(reader: str, path: str) -> None:
    count_failed = READERS[reader]()
    start = time.process_time()
    failed = count_failed(path)
    seconds = time.process_time() - start
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, failed]))


def measure(reader: str, path: Path, expected_failures: int) -> tuple[float, float]:
    """CPU seconds and peak memory in MB."""
    command = [sys.executable, "-m", "benchmarks.triage", reader, str(path)]
    seconds, megabytes, failed = json.loads(subprocess.check_output(command))
    if failed != expected_failures:
        sys.exit(f"{reader} counted {failed} failures, not {expected_failures}.")
    return seconds, megabytes


def command_seconds(path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "bot", "triage", str(path)], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    print("| Cases | Report | numflake | junitparser | Time ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "junit.xml")
        for cases in CASES:
            write_report(path, cases)
            failures = round(cases * FAILING_SHARE)
            runs = [[measure(reader, path, failures) for reader in READERS] for _ in range(REPEATS)]
            ours, theirs = (min(column) for column in zip(*runs, strict=True))
            cells = " | ".join(
                f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in (ours, theirs)
            )
            print(
                f"| {cases:,} | {path.stat().st_size / 2**20:.0f} MB | {cells} | {ours[0] / theirs[0]:.1f} |"
            )
        write_report(path, 500)
        seconds = min(command_seconds(path) for _ in range(REPEATS))
        print(f"\nThe whole command on 500 cases: {seconds:.2f} s of wall time.")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        measure_here(*sys.argv[1:])
    else:
        main()
