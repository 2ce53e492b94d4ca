"""`numflake investigate`"""

import json
import math
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from analyzers.errors import InputError
from bot.cli.options import (
    PytestCommand,
    apply_option,
    budget_option,
    check_outputs,
    first_seed_option,
    html_option,
    json_option,
    patch_file_option,
    python_option,
    seed_options,
    stop_on_signals,
    write_page,
)
from gpu_runner.trials.subject import Subject

if TYPE_CHECKING:
    from analyzers.investigations import Investigation


@click.command(cls=PytestCommand, short_help="Find why a test fails by experiment, and prove a fix.")
@click.argument("targets", metavar="TEST|REPORT...", nargs=-1, required=True)
@budget_option("each test")
@apply_option
@patch_file_option
@first_seed_option
@click.option(
    "--command", metavar="COMMAND", help="Run this in place of pytest, with {test} and {seed} filled in."
)
@click.option("--build", metavar="COMMAND", help="Compiles the project, so that edited copies can be tried.")
@seed_options
@python_option
@json_option
@click.option("--markdown", is_flag=True, help="Print the bot's comment, as for a job summary.")
@html_option
def investigate(
    targets: tuple[str, ...],
    budget: float,
    apply: bool,
    patch_file: Path | None,
    seed: int,
    command: str | None,
    build: str | None,
    seed_env: tuple[str, ...],
    seed_hook: str | None,
    python: str | None,
    as_json: bool,
    markdown: bool,
    html: Path | None,
    pytest_args: tuple[str, ...],
) -> None:
    """Find why a test fails, and offer a fix that has been tested.

    TEST is a pytest node id or the end of one, or a file, a class or a test without its parameters. REPORT is
    as in `numflake triage`, so a log will do: each test that failed in it is investigated. Your files change
    only with --apply. Ctrl-C gives the result so far.

    \b
    Examples:
      numflake investigate tests/test_pooling.py::test_sum_pool --html sum_pool.html
      numflake investigate junit.xml --budget 60 --apply
      numflake investigate Pool.Sum --command './ops_test --gtest_filter={test}' --build make --seed-env SEED
    """
    from bot.cli.patch_file import PatchFile
    from bot.render.terminal import investigation as terminal
    from bot.render.terminal.console import err, out, plain
    from bot.views.documents import answered_investigation_json
    from bot.views.fix_text import fix_text
    from bot.views.rerun import why_no_trial
    from gpu_runner.investigation import workdir
    from gpu_runner.investigation.investigate import investigate as run
    from gpu_runner.investigation.targets import Target, resolve_targets
    from gpu_runner.trials.errors import AmbiguousTest
    from gpu_runner.trials.interpreter import find_python
    from gpu_runner.trials.locate import tests_in

    if math.isnan(budget):
        raise InputError("--budget takes a number of seconds, such as 300.")
    check_outputs(as_json, markdown, html, patch_file)
    cwd = Path.cwd()
    root = workdir.project_root(cwd)
    subject = Subject(
        "", cwd, pytest_args=pytest_args, command=command, seed_env=seed_env, seed_hook=seed_hook
    )
    if command is None:
        subject = replace(subject, python=find_python(python))
    else:
        python, build = None, build and f"cd ./{shlex.quote(str(cwd.relative_to(root)))} || exit\n{build}"
    found = resolve_targets(subject, targets)
    for warning in found.warnings:
        err.print(plain(warning, "yellow"), soft_wrap=True)
    stop = stop_on_signals()

    commits = PatchFile(patch_file, cwd) if patch_file else None
    results: list[Investigation] = []
    while len(results) < len(found.targets):
        target = found.targets[len(results)]
        try:
            with terminal.progress(target.test) as on_stage:
                result = run(
                    replace(subject, test=target.test),
                    budget=budget,
                    first_seed=seed,
                    preceded_by=target.preceded_by,
                    ci_seed=target.ci_seed,
                    build=build,
                    is_built=False,
                    root=root,
                    stop=stop,
                    on_stage=on_stage,
                )
        except AmbiguousTest:
            if len(tests := tests_in(subject, [target.test], stop)) < 2:
                raise
            found.targets[len(results) : len(results) + 1] = map(Target, tests)
            continue
        results.append(result := _replayable(result, python))
        if not (as_json or markdown):
            out.print("\n" * (len(results) > 1), end="")
            terminal.show(result)
        if commits:
            commits.add(fix_text(result))
        # Before the next test, so that its patch is made against the files as they then are.
        if apply:
            err.print(plain(workdir.apply_fix(cwd, result.fix)), soft_wrap=True)
        if stop.is_set():
            break
    if commits:
        err.print(plain("\n".join(commits.write())), soft_wrap=True)
    if as_json:
        click.echo(json.dumps({"investigations": list(map(answered_investigation_json, results))}, indent=2))
    if markdown:
        from bot.render.comments.local import render_local

        cases = (target.case for target in found.targets)
        comment = render_local(found.triage, list(zip(cases, results, strict=False)), found.warnings)
        click.echo(f"{comment}\n".encode())
    if html:
        from bot.render.pages.files import investigations_page

        write_page(html, investigations_page(results))
    if results and not any(result.rerun.trials for result in results):
        raise InputError(why_no_trial(results[0].rerun))


def _replayable(result: "Investigation", python: str | None) -> "Investigation":
    options = ("--python", python) if python else ()
    written, unpinned = result.rerun, result.unpinned_rerun
    return replace(
        result,
        rerun=replace(written, replay_options=options + written.replay_options),
        unpinned_rerun=unpinned and replace(unpinned, replay_options=options + unpinned.replay_options),
    )
