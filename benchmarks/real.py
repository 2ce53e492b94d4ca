"""Score `investigate` on real flaky tests: python -m benchmarks.real [--set SET] [--save] [CASE...]

The packages are installed at their pinned versions into a cache folder, on first use.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from analyzers.causes.evidence import Evidence
from benchmarks.scoring import CORPUS, SETS, Label, Score, corpus_labels, save_evidence, summarise
from bot.render.terminal.investigation import show
from gpu_runner.investigation.investigate import DEFAULT_BUDGET, investigate
from gpu_runner.trials.subject import Subject

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "numflake-corpus")


def interpreter(cache: Path, environment: str) -> str:
    folder = cache / "envs" / environment
    python = str(folder / "bin" / "python")
    if not (folder / "bin" / "pytest").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        requirements = CORPUS / environment / "requirements.txt"
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    return python


def source_package(cache: Path, python: str, package: str) -> Path:
    folder = cache / "sources" / package.replace("==", "-")
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            only_source = ["--no-deps", "--no-binary", package.partition("==")[0]]
            download = [python, "-m", "pip", "download", "--quiet", *only_source, "-d", scratch, package]
            subprocess.run(download, check=True)
            with tarfile.open(next(Path(scratch).iterdir())) as archive:
                archive.extractall(Path(scratch, "unpacked"), filter="data")
            folder.parent.mkdir(exist_ok=True)
            shutil.move(next(Path(scratch, "unpacked").iterdir()), folder)
    return folder


@contextlib.contextmanager
def working_folder(cache: Path, python: str, label: Label) -> Iterator[Path]:
    """Where pytest runs. A bug is planted in a copy of the package, which is then found first."""
    source = source_package(cache, python, label["package"]) if label["sdist"] else None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if "file" not in label:
            yield source or folder
            return
        top = Path(label["file"]).parts[0]
        installed = next(Path(python).parents[1].glob("lib/python*/site-packages"))
        if source:
            shutil.copytree(source, folder, dirs_exist_ok=True)
        if not (folder / top).exists():
            shutil.copytree(installed / top, folder / top)
            # Compiled modules look for the libraries that a wheel bundles beside their package.
            for bundled in installed.glob("*.libs"):
                (folder / bundled.name).symlink_to(bundled)
        text = (folder / label["file"]).read_text()
        if text.count(label["old"]) != 1:
            raise SystemExit(f"{label['name']}: `old` must occur once in {label['file']}.")
        (folder / label["file"]).write_text(text.replace(label["old"], label["new"]))
        yield folder


def score(cache: Path, label: Label, budget: float, save: bool) -> Score:
    python, saved = interpreter(cache, label["environment"]), list[Evidence]()
    with working_folder(cache, python, label) as folder:
        subject = Subject(label["test"], folder, python, tuple(label["pytest_args"]))
        began = time.monotonic()
        result = investigate(subject, budget=budget, on_evidence=saved.append)
    if save:
        save_evidence(label["name"], saved[0])
    return Score(label, result, time.monotonic() - began)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="names, or their beginnings (default: all)")
    parser.add_argument("--set", choices=SETS, action="append", help="default: all of them")
    parser.add_argument("--budget", type=float, default=DEFAULT_BUDGET, help="seconds for each case")
    parser.add_argument("--cache", type=Path, default=CACHE, help="where the packages are installed")
    parser.add_argument("--save", action="store_true", help="write the evidence that `make test` judges")
    parser.add_argument("--verbose", action="store_true", help="print each investigation")
    options = parser.parse_args()
    scores = []
    for label in corpus_labels(options.set or SETS):
        if label["name"].startswith(tuple(options.cases) or ""):
            scores.append(score(options.cache, label, options.budget, options.save))
            if options.verbose:
                show(scores[-1].result)
            print(scores[-1], flush=True)
    summarise(scores)
    return int(any(one.excuses_a_bug or one.accuses_wrongly for one in scores))


if __name__ == "__main__":
    sys.exit(main())
