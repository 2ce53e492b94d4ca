"""`numflake audit`"""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import click

from analyzers.audits import Audit, Status
from bot.cli.options import (
    PytestCommand,
    apply_option,
    budget_option,
    check_outputs,
    first_seed_option,
    html_option,
    jobs_option,
    json_option,
    patch_file_option,
    python_option,
    seed_options,
    stop_on_signals,
    write_page,
)
from gpu_runner.trials.subject import Subject


def _statuses(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> set[Status]:
    names = [name.strip().replace("-", "_") for value in values for name in value.split(",")]
    if unknown := [name for name in names if name not in set(Status)]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(Status)}.")
    return set(map(Status, names))


@click.command(cls=PytestCommand, short_help="Predict which passing tests will fail, and find loose bounds.")
@click.argument("targets", metavar="[PATH|TEST...]", nargs=-1)
@click.option("--changed", metavar="REF", help="Only the tests that were added or edited since this git ref.")
@budget_option("the whole audit")
@jobs_option
@apply_option
@patch_file_option
@click.option(
    "--fail-on",
    metavar="STATUS",
    multiple=True,
    callback=_statuses,
    help=f"Exit with 1 if a test has this status; repeat it, or use commas. One of {', '.join(Status)}.",
)
@first_seed_option
@seed_options
@python_option
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown, as for a job summary.")
@html_option
def audit(
    targets: tuple[str, ...],
    changed: str | None,
    budget: float,
    jobs: int,
    apply: bool,
    patch_file: Path | None,
    fail_on: set[Status],
    seed: int,
    seed_env: tuple[str, ...],
    seed_hook: str | None,
    python: str | None,
    as_json: bool,
    markdown: bool,
    html: Path | None,
    pytest_args: tuple[str, ...],
) -> None:
    """Say how often each test will fail, and the smallest error that it catches; and prove better bounds.

    Without a PATH or TEST, it takes the tests that pytest would. Pinned seeds are lifted. Your files change
    only with --apply. Ctrl-C gives the result so far.

    \b
    Examples:
      numflake audit tests/ --jobs 4 --html audit.html
      numflake audit tests/test_ops.py::test_new --apply
      numflake audit --changed origin/main --fail-on flaky,at_risk
    """
    from bot.render.terminal import audit as terminal
    from bot.render.terminal.console import err, plain
    from gpu_runner.audit.applying import apply_all
    from gpu_runner.audit.audit import audit as run
    from gpu_runner.audit.branch import earlier_texts
    from gpu_runner.investigation.workdir import project_root
    from gpu_runner.trials.interpreter import find_python

    check_outputs(as_json, markdown, html, patch_file)
    cwd = Path.cwd()
    subject = Subject("", cwd, find_python(python), pytest_args, seed_env=seed_env, seed_hook=seed_hook)
    earlier = None if changed is None else earlier_texts(cwd, changed)
    with terminal.progress() as on_progress:
        result = run(
            subject,
            targets,
            changed=earlier,
            budget=budget,
            jobs=jobs,
            first_seed=seed,
            root=project_root(cwd),
            stop=stop_on_signals(),
            on_progress=on_progress,
        )
    result = _replayable(result, python) if python else result
    if as_json:
        click.echo(json.dumps(terminal.as_json(result), indent=2))
    elif markdown:
        from bot.render.comments.audit import render_audit

        click.echo(f"**numflake** · {render_audit(result)}\n".encode())
    else:
        terminal.show(result, apply)
    if html:
        from bot.render.pages.files import audit_page

        write_page(html, audit_page(result))
    if patch_file:
        from bot.cli.patch_file import PatchFile
        from bot.views.fix_text import audit_fix_text

        commits = PatchFile(patch_file, cwd)
        for one in result.findings:
            commits.add(audit_fix_text(one))
        err.print(plain("\n".join(commits.write())), soft_wrap=True)
    for sentence in apply_all(cwd, result) if apply else ():
        err.print(plain(sentence), soft_wrap=True)
    raise SystemExit(int(any(one.status in fail_on for one in result.tests)))


def _replayable(result: Audit, python: str) -> Audit:
    start = "numflake rerun "
    tests = (
        replace(
            one, replay=one.replay and one.replay.replace(start, f"{start}--python {shlex.quote(python)} ", 1)
        )
        for one in result.tests
    )
    return replace(result, tests=tuple(tests))
