"""Finds the jobs of a repository's GitHub workflows that run tests, and what they do with reports."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from analyzers.errors import InputError

MAX_BYTES = 512 * 1024
MAX_COMMAND = 1000
# Before a tool's name, these show that it is installed or mentioned, and not run.
NOT_A_RUN = re.compile(r"^(#|echo |export )|\b(install|uninstall|add|create|sync|show|grep|which)\s")
RUNS_NO_TEST = re.compile(r"--version|--collect-only|--notest")
TOOLS = {
    "pytest": r"(?<!--with )py\.?test",
    "unittest": r"-m unittest",
    "ctest": r"ctest",
    "tox": r"(?<!--with )tox",
    "script": r"nox|(make|hatch|spin|just|pixi|pdm)( \S+)*? [\w:-]*test[\w:-]*|make check"
    r"|(bash |sh |python3? |^)\S*test[\w-]*\.(sh|py)",
}
REPORT_OPTION = re.compile(
    r"(?:--junit-?xml|--output-junit|--gtest_output=xml)[=: ]\s*[\"']?((?:\$\{\{.*?\}\}|[^\s\"',\]])+)"
)
PYTEST_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


@dataclass(frozen=True)
class TestStep:
    tool: str
    command: str
    # From the repository's root.
    folder: str
    # The report that it already writes, as its options name it.
    report: str | None


@dataclass(frozen=True)
class Upload:
    name: str
    paths: tuple[str, ...]
    after_failure: bool


@dataclass(frozen=True)
class TestJob:
    workflow: str
    name: str
    steps: tuple[TestStep, ...]
    uploads: tuple[Upload, ...] = ()
    has_matrix: bool = False
    # Empty where their values would not make a name, or would not tell the jobs apart.
    matrix_keys: tuple[str, ...] = ()
    reusable: bool = False
    # Whether its checkout names a ref, so that GITHUB_SHA may not be what it tests.
    own_ref: bool = False
    # Where it writes the tested commit, if it does.
    commit_file: str | None = None
    has_default_folder: bool = False
    # Whether it runs `numflake gate`.
    gated: bool = False


def workflow_files(root: Path) -> list[Path]:
    return sorted(path for path in root.glob(".github/workflows/*") if path.suffix in (".yml", ".yaml"))


def test_jobs(root: Path, file: Path) -> list[TestJob]:
    name = file.relative_to(root).as_posix()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{name} is over {MAX_BYTES // 1024} KB, and was passed over.")
        # This loader leaves every value as text, `on` included.
        workflow = _table(yaml.load(file.read_bytes(), yaml.BaseLoader))
    except (OSError, yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"{name} cannot be read as YAML{place}, and was passed over.") from error
    found = (
        _job(root, name, workflow, key, _table(job)) for key, job in _table(workflow.get("jobs")).items()
    )
    return [job for job in found if job.steps]


def _job(root: Path, file: str, workflow: dict[str, Any], name: str, job: dict[str, Any]) -> TestJob:
    steps = [_table(step) for step in job["steps"]] if isinstance(job.get("steps"), list) else []
    default_folder = _text(job, "defaults", "run", "working-directory") or _text(
        workflow, "defaults", "run", "working-directory"
    )
    options = _text(job, "env", "PYTEST_ADDOPTS") or _text(workflow, "env", "PYTEST_ADDOPTS")
    matrix = _table(job.get("strategy")).get("matrix")
    written = (re.search(r"> *\"?([^\s\"]*GITHUB_SHA)", _text(step, "run")) for step in steps)
    return TestJob(
        workflow=file,
        name=name,
        steps=tuple(test for step in steps for test in _test_steps(root, step, default_folder, options)),
        uploads=tuple(_upload(step) for step in steps if "/upload-artifact" in _text(step, "uses")),
        has_matrix=bool(matrix),
        matrix_keys=_naming_keys(_table(matrix)),
        reusable="workflow_call" in (workflow.get("on") or ""),
        own_ref=any("/checkout" in _text(step, "uses") and _text(step, "with", "ref") for step in steps),
        commit_file=next((found[1] for found in written if found), None),
        has_default_folder=bool(default_folder),
        gated=any("numflake gate" in _text(step, "run") for step in steps),
    )


def _test_steps(root: Path, step: dict[str, Any], folder: str, options: str) -> Iterator[TestStep]:
    folder = _text(step, "working-directory") or folder
    options = _text(step, "env", "PYTEST_ADDOPTS") or options
    script = re.sub(r"\s*[\\`]\r?\n\s*", " ", _text(step, "run"))
    for command in map(str.strip, re.split(r"\n|&&|;", script)):
        if moved := re.fullmatch(r"(?:cd|pushd) [\"']?([^\"']+)[\"']?", command):
            folder = str(Path(folder, moved[1]))
        elif tool := _tool(command):
            sources = [command, *([] if tool in ("ctest", "unittest") else [options, _addopts(root, folder)])]
            report = next(filter(None, map(REPORT_OPTION.search, sources)), None)
            built = re.search(r"--test-dir[= ](\S+)", command) if tool == "ctest" else None
            where = str(Path(folder, built[1])) if built else folder
            yield TestStep(tool, command, where, report[1] if report else None)


def find_tool(tool: str, command: str) -> re.Match[str] | None:
    return re.search(rf"(?<![^\s/])(?:{TOOLS[tool]})(?!\S)", command[:MAX_COMMAND])


def _tool(command: str) -> str | None:
    named = ((tool, found) for tool in TOOLS if (found := find_tool(tool, command)))
    tool, found = next(named, ("script", REPORT_OPTION.search(command)))
    if not found or NOT_A_RUN.search(command[: found.start()]) or RUNS_NO_TEST.search(command):
        return None
    return tool


def _addopts(root: Path, folder: str) -> str:
    files = (place / name for place in (root / folder, root) for name in PYTEST_FILES)
    texts = (file.read_text(errors="replace") for file in files if os.path.isfile(file))
    found = (re.search(r"^addopts\s*=.*(\n[ \t].*)*", text, re.MULTILINE) for text in texts)
    return next((match[0] for match in found if match), "")


def _upload(step: dict[str, Any]) -> Upload:
    return Upload(
        name=_text(step, "with", "name") or "artifact",
        paths=tuple(line.strip() for line in _text(step, "with", "path").splitlines() if line.strip()),
        after_failure=bool(re.search(r"always\(\)|failure\(\)|!\s*cancelled\(\)", _text(step, "if"))),
    )


def _naming_keys(matrix: dict[str, Any]) -> tuple[str, ...]:
    axes = {key: values for key, values in matrix.items() if key != "exclude"}
    plain = all(
        isinstance(values, list)
        and all(isinstance(one, str) and re.fullmatch(r"[\w.+-]+", one) for one in values)
        for values in axes.values()
    )
    return tuple(axes) if plain else ()


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(table: object, *keys: str) -> str:
    for key in keys:
        table = _table(table).get(key)
    return table if isinstance(table, str) else ""
