"""Keeps the manual true."""

import json
import re
from dataclasses import astuple
from functools import cache
from itertools import chain

import click
import pytest

from analyzers.audits import Status
from analyzers.causes.rules import RULES
from analyzers.causes.signals import SIGNALS
from analyzers.investigations import Cause
from analyzers.quarantine.file import parse_quarantine
from bot.cli import main
from bot.common.repository_settings import parse_repository_settings, setting_keys
from tests.support.system import ROOT

REFERENCE = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
FOLDERS = (
    ".ci",
    ".github",
    "analyzers",
    "benchmarks",
    "bot",
    "deploy",
    "docs",
    "examples",
    "gpu_runner",
    "tests",
)
FILES = sorted(
    path
    for path in chain(ROOT.iterdir(), *((ROOT / folder).rglob("*") for folder in FOLDERS))
    if path.is_file() and not {"__pycache__", ".pytest_cache"} & set(path.parts)
)
PAGES = [path for path in FILES if path.name in ("README.md", "CONTRIBUTING.md") or path.match("docs/*.md")]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
# Paths in the reader's project or on their host, and those that only a command makes.
OTHERS_FILES = """.github/numflake.toml .github/numflake-quarantine.toml tests/test_ops.py tests/test_trial.py
    junit.xml report.xml REPORT.xml sha.txt commit.txt _version.py src/ lib/ python/ runner/ numflake/
    build/gpu-report.md build/demo/ s/localhost/numflake.example.org/"""
# Names that belong to other software, or that the code puts together as it runs.
OTHERS_NAMES = "strace pre_hook fmaf bf16_matmul Referer PYTHON39 PYTHON313 CUDA_DEVICE_ORDER not_reproduced"
# What release 0.1.0 offered. A later release may add to it, but takes nothing away.
RELEASED_OPTIONS = {
    "triage": "--json --markdown",
    "rerun": """-n --seed --jobs --unpin --timeout --budget --command --ray --seed-env --seed-hook --python
        --json""",
    "investigate": "--budget --apply --seed --build --seed-env --seed-hook --python --json --markdown --html",
    "serve": "--bind --runner --no-sandbox --python",
    "runner": """--url --token-file --python --label --jobs --work-dir --mount --hide --pass-env --memory
        --processes --cache-size --ray --no-sandbox --job-env --result""",
    "summary": "--post",
    "upload": "--url --commit --pull --branch --job",
    "token": "",
    "setup": "--url --org --github-url --name --actions-runner --no-browser --replace",
    "init": "",
    "doctor": "--json",
    "backup": "--restore",
}
RELEASED_SETTINGS = """artifacts ignore setup build directory pytest_args command seed_env seed_hook labels
    runner_workflow weekly_day watch_only budget.tests budget.trials budget.rerun_seconds
    budget.investigate_seconds budget.command_trials budget.command_seconds budget.trial_seconds
    budget.build_seconds"""
COMMANDS = {
    name: main.get_command(click.Context(main), name) for name in main.list_commands(click.Context(main))
}


def options_of(name):
    return {flag for parameter in COMMANDS[name].params for flag in parameter.opts}


def code_in(page):
    """Its inline code, and the lines of its shell examples."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    shell = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    return re.findall(r"`([^`]+)`", prose), [line.partition(" #")[0] for line in shell.splitlines()]


@cache
def words_of_the_project():
    others = (path for path in FILES if path not in PAGES and path != ROOT / "tests" / "test_docs.py")
    texts = (path.read_text("utf-8", "ignore") for path in others if path.parent.name != "evidence")
    return set(re.findall(r"\w+", " ".join(chain(texts, map(str, FILES)))))


def test_everything_that_was_released_is_still_there():
    for name, options in RELEASED_OPTIONS.items():
        assert set(options.split()) <= options_of(name)
    assert set(RELEASED_SETTINGS.split()) <= set(setting_keys())


def test_the_reference_lists_exactly_the_commands_and_their_options():
    rows = re.findall(r"^\| `numflake (\w+).*?` \|(.*?)\|", REFERENCE, re.MULTILINE)
    real = {
        name: {flag for parameter in command.params for flag in parameter.opts[:1] if flag.startswith("-")}
        for name, command in COMMANDS.items()
    }

    assert {name: set(re.findall(r"`(-[\w-]+)", options)) for name, options in rows} == real


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_in_its_help(name):
    assert f"numflake {name}" in COMMANDS[name].help.partition("Example")[2]


def test_the_reference_lists_exactly_the_repository_settings_with_their_defaults():
    rows = re.findall(r"^\| `([a-z_.]+)` \| (none|`.*?`) \|", REFERENCE, re.MULTILINE)

    assert {
        key: None if value == "none" else json.loads(value.strip("`")) for key, value in rows
    } == setting_keys()


def test_the_reference_lists_every_variable_that_the_commands_read():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "bot").rglob("*.py"))

    assert set(re.findall(r"NUMFLAKE_[A-Z_]+", REFERENCE)) == set(re.findall(r"NUMFLAKE_[A-Z_]+", source))


def test_every_settings_example_is_valid():
    examples = [
        text
        for page in PAGES
        for text in re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]

    assert examples
    for example in examples:
        (parse_quarantine if "[[entry]]" in example else parse_repository_settings)(example.encode())


@every_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings
            ], path


def test_the_readme_links_every_page_of_the_manual():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text(encoding="utf-8"))

    assert set(linked) == {page.name for page in (ROOT / "docs").glob("*.md")}


@every_page
def test_every_path_exists(page):
    """A path may leave out its first folders, as `cuda.py` does beside a full one."""
    words = (word.partition("::")[0] for code in chain(*code_in(page)) for word in code.split())
    file_name = r"[\w.-]+\.(py|md|toml|yml|yaml|sql|cc|c|scala|xml|csv|conf|txt)"
    paths = {
        word
        for word in words
        if re.fullmatch(rf"([\w.-]+/)+|([\w.-]+/)*{file_name}", word)
        or re.fullmatch(rf"({'|'.join(FOLDERS)})(/[\w.-]+)+", word)
    }
    tree = "".join(f"/{path.relative_to(ROOT).as_posix()}/\n" for path in FILES)

    assert {path for path in paths if f"/{path.rstrip('/')}/" not in tree} <= set(OTHERS_FILES.split())


@every_page
def test_every_name_occurs_in_the_project(page):
    names = (code for code in code_in(page)[0] if re.fullmatch(r"[\w.]+", code))
    # A metric's prefix is added in one place, and `_NEAR` stands for the end of several names.
    stems = {name: re.findall(r"\w+", re.sub(r"^(numflake)?_(?!_)", "", name)) for name in names}
    known = words_of_the_project()
    unknown = {name for name, words in stems.items() if name not in known and not set(words) <= known}

    assert unknown <= {*OTHERS_NAMES.split(), *OTHERS_FILES.split()}


@every_page
def test_every_command_line_has_a_real_command_and_options(page):
    targets = re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text(encoding="utf-8"))[1].split()
    for code in chain(*code_in(page)):
        unquoted = re.sub(r"'[^']*'", "", code)
        for name, rest in re.findall(r"(?<![\w/-])(?<!-u )numflake ([a-z]+)((?: (?!-- |\|)\S+)*)", unquoted):
            assert name in COMMANDS, code
            assert set(re.findall(r" (--?[a-z][\w-]*)", rest)) <= options_of(name), code
        for target in re.findall(r"^make ([\w-]+)", code):
            assert target in targets, code
        for name in re.findall(r"(?:bench NAME=|-m benchmarks\.)(\w+)", code):
            assert (ROOT / "benchmarks" / f"{name}.py").exists(), code


def test_every_cause_and_audit_status_has_its_advice():
    page = (ROOT / "docs" / "what-now.md").read_text(encoding="utf-8")
    advised = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)))

    assert set(advised) == {one.value for one in chain(Cause, Status)}


def test_the_advice_quotes_only_what_answers_say():
    page = (ROOT / "docs" / "what-now.md").read_text(encoding="utf-8")
    views = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "bot" / "views").glob("*.py"))
    quoted = re.findall(r'"([^"]+)"', page)

    assert quoted
    assert [words for words in quoted if words not in views] == []


def test_the_manual_shows_exactly_the_rule_table_and_its_signals():
    page = (ROOT / "docs" / "verdicts.md").read_text(encoding="utf-8").partition("## The rule table")[2]
    rules = re.findall(r"^\| (\w+) \| (.*) \| `(\w+)` \| (yes|no) \|$", page, re.MULTILINE)
    shown = [
        (name, cause, re.sub("[`,]", "", needs).replace("not ", "!"), flaky == "yes")
        for name, needs, cause, flaky in rules
    ]

    assert shown == list(map(astuple, RULES))
    assert dict(re.findall(r"^\| `(\w+)` \| (.*\?) \|$", page, re.MULTILINE)) == {
        name: signal.question for name, signal in SIGNALS.items()
    }
