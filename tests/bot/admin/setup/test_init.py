import os
import re
import subprocess
import sys
from textwrap import dedent, indent

import pytest
import yaml
from click.testing import CliRunner

from bot.admin.setup.advice import EXPRESSION
from bot.cli import main
from bot.common.repository_settings import RepositorySettings
from bot.github.artifacts import ATTEMPT_IN_NAME
from tests.support.junit import zipped
from tests.support.system import clean_environment, needs

WORKFLOW = ".github/workflows/ci.yml"
MATRIX = "strategy: {matrix: {os: [ubuntu-latest, windows-latest], python: ['3.11', '3.12']}}"


def workflow(steps, job="", on="pull_request"):
    head = f"on: {on}\njobs:\n  unit:\n    runs-on: ubuntu-latest\n    {job}\n    steps:\n"
    return head + indent(dedent(steps).strip("\n"), " " * 6) + "\n"


def added_steps(advice):
    return re.search(r" {6}- name: Name.*?^ {12}GITHUB_SHA$", advice, re.DOTALL | re.MULTILINE)[0] + "\n"


def upload_in(advice):
    return yaml.safe_load(added_steps(advice))[1]["with"]


@pytest.fixture
def init(tmp_path):
    (tmp_path / ".git").mkdir()

    def run(files, folder="."):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = CliRunner().invoke(main, ["init", str(tmp_path / folder)], catch_exceptions=False)
        assert result.exit_code == 0
        # The quarantine's line, which comes last, has its own test.
        return result.stdout.partition("\nOptional:")[0]

    return run


def test_following_the_advice_gets_a_comment_and_the_merge_commit_rerun(init, tmp_path, bot, pr):
    test = "import numpy\ndef test_sum():\n    numpy.testing.assert_allclose(1.0, 1.1)\n"
    steps = "- run: pip install pytest\n- run: python -m pytest test_ops.py"
    advice = init({WORKFLOW: workflow(steps, MATRIX), "test_ops.py": test})
    [command] = re.findall(r"^ +(python -m pytest .*)", advice, re.MULTILINE)
    commit, upload = yaml.safe_load(added_steps(advice))
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    env = clean_environment(GITHUB_SHA=pr.merge, PATH=path, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    subprocess.run(["bash", "-c", f"{command}; {commit['run']}"], cwd=tmp_path, env=env, capture_output=True)
    files = {name: (tmp_path / name).read_bytes() for name in upload["with"]["path"].split()}

    bot.deliver(pr.finish_run({re.sub(r"\$\{\{.*?\}\}", "1", upload["with"]["name"]): zipped(files)}))

    assert commit["if"] == upload["if"] == "always()"
    assert "`test_sum`" in pr.findings
    assert bot.count("runs", f"merge_sha = '{pr.merge}'") == 1


@pytest.mark.parametrize(
    ("job", "on", "apart"),
    [
        ("", "push", []),
        (MATRIX, "push", ["matrix.os", "matrix.python"]),
        ("strategy: {matrix: {image: ['a/b:1', c]}}", "push", ["strategy.job-index"]),
        ("strategy: {matrix: {os: [a], include: [{os: a, gpu: yes}]}}", "push", ["strategy.job-index"]),
        ("", "workflow_call", ["job.check_run_id"]),
    ],
)
def test_the_name_differs_by_job_and_attempt_and_the_advice_once_taken_is_enough(init, job, on, apart):
    before = workflow("- run: pytest --junitxml=junit.xml", job, on)
    advice = init({WORKFLOW: before})

    name = upload_in(advice)["name"]
    assert re.findall(r"\{\{ (\S+) \}\}", name) == ["github.job", *apart, "github.run_attempt"]
    assert RepositorySettings().holds_reports(name.partition("$")[0])
    assert init({WORKFLOW: before + added_steps(advice)}) == f"{WORKFLOW}, job unit: ready.\n"


@needs("actionlint", "actionlint")
@pytest.mark.parametrize(("job", "on"), [(MATRIX, "push"), ("", "workflow_call")])
def test_the_added_steps_pass_actionlint(init, tmp_path, job, on):
    before = workflow("- run: pytest", job, on)
    advice = init({WORKFLOW: before})
    (tmp_path / WORKFLOW).write_text(before + added_steps(advice))

    checked = subprocess.run(["actionlint", tmp_path / WORKFLOW], capture_output=True, text=True)

    assert (checked.returncode, checked.stdout) == (0, "")


@pytest.mark.parametrize(
    ("steps", "files", "paths"),
    [
        ("- run: pytest --junit-xml 'out/r.xml' -x", {}, ["out/r.xml"]),
        ("- run: cd python && pytest", {}, ["python/junit.xml"]),
        ("- {run: pytest, working-directory: lib}", {}, ["lib/junit.xml"]),
        ("- run: |\n    pytest \\\n      --junitxml=r-${{ matrix.os }}.xml", {}, ["r-${{ matrix.os }}.xml"]),
        ("- run: pytest --junitxml=$OUT/r-$PY.xml", {}, ["**/r-*.xml"]),
        ("- run: pytest", {"pytest.ini": "[pytest]\naddopts = -q\n  --junitxml=r.xml\n"}, ["r.xml"]),
        ("- run: pytest a\n- run: uv run pytest b", {}, ["junit-1.xml", "junit-2.xml"]),
        ("- run: ctest --test-dir build", {}, ["build/junit.xml"]),
        ("- run: cd sub; make -j2 test", {}, ["junit.xml"]),
    ],
)
def test_the_upload_takes_the_report_from_where_it_lands(init, steps, files, paths):
    advice = init({WORKFLOW: workflow(steps)} | files)

    assert upload_in(advice)["path"].splitlines() == [*paths, "GITHUB_SHA"]


def test_the_bot_can_read_the_attempt_in_the_advised_name_and_a_bare_number_is_not_ready(init):
    tests = workflow("- run: pytest --junitxml=junit.xml", MATRIX)
    advice = init({WORKFLOW: tests})

    name = EXPRESSION.sub("3", upload_in(advice)["name"].replace("${{ github.run_attempt }}", "2"))

    assert ATTEMPT_IN_NAME.search(name)[1] == "2"
    assert "lacks `attempt-" in init({WORKFLOW: tests + added_steps(advice).replace("attempt-", "")})


def test_an_upload_that_would_not_serve_is_told_why(init):
    steps = """
        - run: pytest --junitxml=out/r.xml
        - {uses: actions/upload-artifact@v4, with: {name: logs, path: out/}}
    """

    advice = init({WORKFLOW: workflow(steps, MATRIX)})

    assert "`logs` is skipped when the tests fail, and has a name that the bot does not read" in advice
    assert "every matrix job" in advice
    assert "ready" in init({WORKFLOW: workflow(steps, MATRIX) + added_steps(advice)})


@pytest.mark.parametrize(
    ("command", "advised"),
    [
        ("uv run --with pytest pytest -x", "uv run --with pytest pytest --junitxml=junit.xml -x"),
        (".venv/bin/pytest tests/sync -x", ".venv/bin/pytest --junitxml=junit.xml tests/sync -x"),
        ("cp conftest.py x && ctest -j2", "ctest --output-junit junit.xml -j2"),
    ],
)
def test_the_flag_goes_right_after_the_tool(init, command, advised):
    assert f"\n      {advised}\n" in init({WORKFLOW: workflow(f"- run: {command}")})


def test_a_job_that_checks_out_its_own_ref_names_that_commit(init):
    steps = "- {uses: actions/checkout@v4, with: {ref: main}}\n- run: tox -e py"

    advice = init({WORKFLOW: workflow(steps)})

    assert "git rev-parse HEAD > GITHUB_SHA" in advice and "pass_env" in advice


def test_the_name_follows_the_repositorys_own_pattern(init):
    advice = init({WORKFLOW: workflow("- run: pytest"), ".github/numflake.toml": 'artifacts = "xml-*"'})

    assert upload_in(advice)["name"].startswith("xml-${{")


@pytest.mark.parametrize(
    "content", [b"jobs: [", b"\xff\xfe\x00", b"", b"- 3", b"jobs: {a: {steps: [x]}}", b"[" * 5000]
)
def test_an_odd_workflow_hides_no_other(init, content):
    saved_on_windows = b"\xef\xbb\xbf" + workflow("- run: pytest").replace("\n", "\r\n").encode()

    assert "ci.yml, job unit" in init({".github/workflows/a.yml": content, WORKFLOW: saved_on_windows})


def test_other_ci_and_compiled_code_get_their_own_lines_from_any_folder(init):
    advice = init({"Jenkinsfile": "", "CMakeLists.txt": "", "src/a.c": ""}, "src")

    assert "numflake upload junit.xml" in advice and "build = " in advice
    assert "upload-artifact" not in advice


def test_with_no_test_job_the_general_lines_are_given(init):
    advice = init({WORKFLOW: workflow("- run: pip install pytest tox\n- run: echo pytest")})

    assert advice.startswith("No workflow") and "pytest --junitxml=junit.xml" in advice
    assert "strategy.job-index" in upload_in(advice)["name"]
