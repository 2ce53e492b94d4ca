"""`numflake quarantine`"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import click

from analyzers.errors import InputError
from analyzers.investigations import Cause
from analyzers.quarantine.entries import DEFAULT_DAYS, NOT_MEASURED, entry_for, why_refused
from analyzers.reports.node_ids import report_name
from bot.cli.checkout import Checkout
from bot.cli.options import PytestCommand, first_seed_option, python_option, seed_options, stop_on_signals
from bot.common.calendar import today
from bot.render.terminal import quarantine as terminal
from gpu_runner.trials.subject import Subject


@click.command(cls=PytestCommand, short_help="Let `gate` excuse a test's flake, and nothing larger.")
@click.argument("targets", metavar="TEST|REPORT...", nargs=-1, required=True)
@click.option(
    "--days",
    type=click.IntRange(1, 365),
    default=DEFAULT_DAYS,
    metavar="N",
    help=f"How long the entry lasts.  [default: {DEFAULT_DAYS}]",
)
@click.option("--remove", is_flag=True, help="Drop the test's entries. Nothing is run.")
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    default=300,
    metavar="SECONDS",
    help="The most time for each investigation.  [default: 300]",
)
@first_seed_option
@seed_options
@python_option
def quarantine(
    targets: tuple[str, ...],
    days: int,
    remove: bool,
    budget: float,
    seed: int,
    seed_env: tuple[str, ...],
    seed_hook: str | None,
    python: str | None,
    pytest_args: tuple[str, ...],
) -> None:
    """Investigate a test and, only if it is flaky, add it to .github/numflake-quarantine.toml.

    The entry records how large the flake's failures get, so that `numflake gate` excuses those and no others.
    TEST and REPORT are as in `numflake investigate`. The exit status is 1 where a test was refused.

    \b
    Examples:
      numflake quarantine tests/test_pooling.py::test_sum_pool --days 14
      numflake quarantine test_sum_pool --remove
    """
    checkout = Checkout.here()
    # A mistake in the file is named before minutes of work.
    checkout.entries()
    if remove:
        for name in checkout.quarantined_among(targets):
            checkout.replace_entries(name, ())
            terminal.show_removed(name)
        return

    from bot.render.terminal.console import err, plain
    from bot.render.terminal.investigation import progress
    from bot.views.rerun import why_no_trial
    from gpu_runner.investigation.investigate import investigate
    from gpu_runner.investigation.targets import Target, resolve_targets
    from gpu_runner.investigation.workdir import project_root
    from gpu_runner.quarantine import measure_flake
    from gpu_runner.trials.interpreter import find_python
    from gpu_runner.trials.locate import id_from_rootdir, tests_in

    if not math.isfinite(budget):
        raise InputError("--budget takes a number of seconds, such as 300.")
    cwd = Path.cwd()
    project = Subject("", cwd, find_python(python), pytest_args, seed_env=seed_env, seed_hook=seed_hook)
    found = resolve_targets(project, targets)
    for warning in found.warnings:
        err.print(plain(warning, "yellow"), soft_wrap=True)
    stop, refused = stop_on_signals(), False
    # A node id without its parameters stands for several tests.
    tests = [
        one
        for named in found.targets
        for one in ([named] if named.case else map(Target, tests_in(project, [named.test], stop)))
    ]
    for target in tests:
        subject = replace(project, test=target.test)
        with progress(target.test) as on_stage:
            result = investigate(
                subject,
                budget=budget,
                first_seed=seed,
                preceded_by=target.preceded_by,
                ci_seed=target.ci_seed,
                root=project_root(cwd),
                stop=stop,
                on_stage=on_stage,
            )
            if not result.rerun.trials:
                raise InputError(why_no_trial(result.rerun))
            if not (reason := why_refused(result)):
                on_stage("measuring how large its failures get")
                measured = measure_flake(subject, result, budget, stop)
                reason = None if measured else NOT_MEASURED
        if stop.is_set():
            raise InputError(f"Stopped before {target.test} was judged, so it was not quarantined.")
        node_id = id_from_rootdir(subject)
        # The gate reads reports. A log names tests from the folder that it ran in, and a report does not.
        is_from_log = found.triage and found.triage.logs
        name = target.case.full if target.case and not is_from_log else report_name(node_id)
        if reason:
            terminal.show_refused(result, reason)
            refused = True
            if result.cause in (Cause.BUG, Cause.BROKEN) and any(
                one.name == name for one in checkout.entries()
            ):
                checkout.replace_entries(name, ())
                terminal.show_removed(name)
            continue
        entries = [entry_for(one, node_id, name, today(), days) for one in measured]
        checkout.replace_entries(name, entries)
        terminal.show_added(result, measured, entries)
    sys.exit(1 if refused else 0)
