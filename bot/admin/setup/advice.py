"""The lines that a repository's CI lacks before the bot can read its reports."""

import json
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from textwrap import indent

from analyzers.errors import InputError
from bot.admin.setup.workflows import TestJob, TestStep, Upload, find_tool, test_jobs, workflow_files
from bot.common import repository_settings
from bot.common.repository_settings import RepositorySettings, parse_repository_settings

COMMIT_FILE = "GITHUB_SHA"
REPORT_OPTIONS = {"pytest": "--junitxml=", "ctest": "--output-junit "}
EXPRESSION = re.compile(r"\$\{\{.*?\}\}")
# The bot needs the word: a bare number could be a shard's or a version's.
ATTEMPT = "attempt-${{ github.run_attempt }}"
NAMES_ATTEMPT = re.compile(r"attempt[-_ ]?\$\{\{ *github\.run_attempt *\}\}", re.IGNORECASE)
SHELL_VARIABLE = re.compile(r"\$\{\w+\}|\$\w+|\$\(.*?\)")
OTHER_CI = ("Jenkinsfile", ".circleci", ".gitlab-ci.yml", ".buildkite", "azure-pipelines.yml", ".travis.yml")
NATIVE_BUILDS = ("CMakeLists.txt", "meson.build", "Cargo.toml")
ANY_JOB = TestJob("", "", (TestStep("pytest", "pytest", "", None),), has_matrix=True)

FOR_OTHER_CI = """\
{system}: write a report, and send it in a step that runs whether or not the tests pass:

      pytest --junitxml=junit.xml
      numflake upload junit.xml --url https://numflake.example.org

  Keep the token from `numflake token create OWNER/REPO` in the secret variable NUMFLAKE_TOKEN."""
FOR_NATIVE_CODE = f"""\
The project has compiled code, which a runner must build for each commit. In {repository_settings.PATH}:

      build = "pip install ."\
"""

GATE = "run: {command} --maxfail=0 || {{ [ $? -eq 1 ] && numflake gate {report}; }}"
FOR_QUARANTINE = """\
Optional: for flakes that `numflake quarantine` lists to pass, install numflake in CI and test so, in bash:

{lines}"""


def advise(root: Path) -> Iterator[str]:
    """Paragraphs for a terminal."""
    settings = RepositorySettings()
    try:
        if (root / repository_settings.PATH).is_file():
            settings = parse_repository_settings((root / repository_settings.PATH).read_bytes())
    except (InputError, OSError) as error:
        yield str(error)
    jobs: list[TestJob] = []
    for file in workflow_files(root):
        try:
            jobs += test_jobs(root, file)
        except InputError as error:
            yield str(error)
    for job in jobs:
        yield _for_job(f"{job.workflow}, job {job.name}", job, settings)
    others = [name for name in OTHER_CI if (root / name).exists()]
    if others:
        yield FOR_OTHER_CI.format(system=", ".join(others))
    if not (jobs or others):
        yield _for_job("No workflow was seen to run tests. In the job that does", ANY_JOB, settings)
    if not settings.build and _has_native_code(root):
        yield FOR_NATIVE_CODE
    if not any(job.gated for job in jobs):
        steps = [step for job in jobs for step in job.steps if step.tool == "pytest"] or ANY_JOB.steps
        lines = "\n".join(dict.fromkeys(map(_with_gate, steps)))
        yield FOR_QUARANTINE.format(lines=indent(lines, " " * 6))


def _with_gate(step: TestStep) -> str:
    """Only pytest's status 1 means failed tests. With -x, a flake would keep the others from running."""
    report = step.report or "junit.xml"
    command = step.command if step.report else _ask_for_report(step, report)[1]
    return GATE.format(command=re.split(r" (?:\|\|?|2?>|#)", command)[0].strip(), report=report)


def _for_job(title: str, job: TestJob, settings: RepositorySettings) -> str:
    parts, reports = [], []
    for number, step in enumerate(job.steps, 1):
        report = step.report or ("junit.xml" if len(job.steps) == 1 else f"junit-{number}.xml")
        if step.report:
            reports.append(_from_root(step.folder, report))
        else:
            how, lines, path = _ask_for_report(step, report)
            parts.append(f"  {how}\n\n{indent(lines, ' ' * 6)}")
            reports.append(path)
    gap = _upload_gap(job, reports, settings)
    if not (parts or gap):
        return f"{title}: ready."
    if gap:
        steps = indent(_upload_steps(job, list(dict.fromkeys(reports)), settings), " " * 6)
        parts.append(f"  {gap}\n\n{steps}")
    return "\n\n".join([f"{title}:", *parts])


def _ask_for_report(step: TestStep, report: str) -> tuple[str, str, str]:
    """What to do, the lines for it, and where the report then lands."""
    path = _from_root(step.folder, report)
    if step.tool in REPORT_OPTIONS and (tool := find_tool(step.tool, step.command)):
        before, after = step.command[: tool.end()], step.command[tool.end() :]
        command = f"{before} {REPORT_OPTIONS[step.tool]}{report}{after}"
        return "Have the tests write a report:", command, path
    if step.tool == "unittest":
        how = "unittest writes no report, so run the same tests with pytest:"
        return how, f"python -m pytest --junitxml={report}", path
    passed_on = ", and add PYTEST_ADDOPTS to tox's pass_env" if step.tool == "tox" else ""
    # The inner quotes keep the backslashes of a Windows path.
    lines = f"env:\n  PYTEST_ADDOPTS: --junitxml='${{{{ github.workspace }}}}/{report}'"
    return f"If `{step.command}` runs pytest, give its step this{passed_on}:", lines, report


def _from_root(folder: str, report: str) -> str:
    """As the upload action takes it, which knows no working directory and no shell variable."""
    path = (
        report
        if report.startswith(("${{ runner.", "${{ github.workspace"))
        else posixpath.join(folder, report)
    )
    path = re.sub(r"^.*(\$\{?GITHUB_WORKSPACE\}?|\$\{\{ *github.workspace *\}\})/", "", path)
    path = re.sub(r"^.*\$\{?RUNNER_TEMP\}?", "${{ runner.temp }}", path)
    return SHELL_VARIABLE.sub("*", re.sub(r"^(\$\{\w+\}|\$\w+)/", "**/", posixpath.normpath(path)))


def _upload_gap(job: TestJob, reports: list[str], settings: RepositorySettings) -> str | None:
    """None where the job's uploads already serve."""
    for report in reports:
        holding = [one for one in job.uploads if _covers(one.paths, report)]
        if not holding:
            return "After the tests, add these steps:"
        if all(faults := [_faults(one, job, settings) for one in holding]):
            said = f"The upload `{holding[0].name}` {', and '.join(faults[0])}."
            read_twice = (
                ", and take the report out of that one" if _is_read(holding[0].name, settings) else ""
            )
            return f"{said} Add these steps{read_twice}:"
    return None


def _faults(upload: Upload, job: TestJob, settings: RepositorySettings) -> list[str]:
    varies = re.search(r"matrix\.|strategy\.job-index|check_run_id", upload.name)
    names_commit = job.commit_file and _covers(upload.paths, _from_root("", job.commit_file))
    faults = {
        "is skipped when the tests fail": not upload.after_failure,
        "has a name that the bot does not read": not _is_read(upload.name, settings),
        "has one name for every matrix job": job.has_matrix and not varies,
        f"lacks `{ATTEMPT}` in its name": not NAMES_ATTEMPT.search(upload.name),
        "does not name the tested commit": not names_commit,
    }
    return [fault for fault, holds in faults.items() if holds]


def _is_read(name: str, settings: RepositorySettings) -> bool:
    return settings.holds_reports(EXPRESSION.sub("0", name))


def _covers(patterns: tuple[str, ...], report: str) -> bool:
    normal = (_from_root("", pattern).replace("**/", "*") for pattern in patterns)
    return any(fnmatchcase(report, pattern) or report.startswith(f"{pattern}/") for pattern in normal)


def _upload_steps(job: TestJob, reports: list[str], settings: RepositorySettings) -> str:
    hidden = any(re.search(r"(^|/)\.[^./]", report) for report in reports)
    commit = "git rev-parse HEAD" if job.own_ref else 'echo "$GITHUB_SHA"'
    lines = [
        "- name: Name the tested commit",
        "  if: always()",
        "  shell: bash",
        job.has_default_folder and "  working-directory: .",
        f"  run: {commit} > {COMMIT_FILE}",
        "- uses: actions/upload-artifact@v6  # GitHub Enterprise Server needs @v3.2.2",
        "  if: always()",
        "  with:",
        f"    name: {_artifact_name(job, settings)}",
        hidden and "    include-hidden-files: true",
        "    path: |",
        *(f"      {path}" for path in (*reports, COMMIT_FILE)),
    ]
    return "\n".join(line for line in lines if line)


def _artifact_name(job: TestJob, settings: RepositorySettings) -> str:
    # A workflow that is called twice has the same job and matrix both times.
    apart = ["job.check_run_id"] if job.reusable else [f"matrix.{key}" for key in job.matrix_keys]
    apart = apart or (["strategy.job-index"] if job.has_matrix else [])
    unique = "-".join([*(f"${{{{ {one} }}}}" for one in ("github.job", *apart)), ATTEMPT])
    # The repository's own patterns take the place of the usual words.
    pattern = next((one for one in settings.artifacts if "*" in one), "junit-*")
    name = pattern.replace("*", unique, 1).replace("*", "")
    if not _is_read(name, settings):
        return f"{name}  # and add {json.dumps(pattern)} to `artifacts` in {repository_settings.PATH}"
    return name


def _has_native_code(root: Path) -> bool:
    setup = root / "setup.py"
    extends = setup.is_file() and b"ext_modules" in setup.read_bytes()
    return extends or any((root / name).exists() for name in NATIVE_BUILDS)
