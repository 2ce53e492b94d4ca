"""An audit in the terminal (the count, the cost, then each finding with its patch), and as JSON."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from analyzers.audits import Audit, AuditedTest, Status
from bot.render.terminal.answer import say, show_patch
from bot.render.terminal.console import err, out, plain
from bot.render.terminal.rerun_progress import SECONDS_BETWEEN_LINES
from bot.views import audit as wording
from bot.views.evidence import say_fix

SHOWN_OF_A_STATUS = 15
# In an audit of no more tests than this, those without a finding are listed too.
FEW_TESTS = 12
_STYLES = {Status.BROKEN: "red", Status.FLAKY: "red", Status.SOUND: "green", Status.UNMEASURED: "dim"}


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    if sys.stderr.isatty():
        with err.status("collecting") as status:
            yield lambda line: status.update(plain(line))
        return
    last = time.monotonic()

    def log(line: str) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(line, file=sys.stderr)

    yield log


def as_json(audit: Audit) -> dict[str, Any]:
    return {
        "tests": [asdict(one) for one in audit.tests],
        "red_share": audit.red_share,
        "main_causes": [one.test for one in audit.main_causes],
        "partial": audit.partial,
        "warnings": list(audit.warnings),
        "seconds": round(audit.seconds, 3),
    }


def show(audit: Audit, will_apply: bool) -> None:
    say(f"{wording.headline(audit)}.", "bold")
    if not audit.tests:
        for warning in audit.warnings:
            say(warning)
        return
    say(wording.cost(audit))
    for one in audit.main_causes if len(audit.tests) > 1 else ():
        out.print(plain(f"  {one.test}: {wording.share_of_red(one)}"), soft_wrap=True)
    findings = audit.findings
    listed = [
        *findings,
        *(one for one in audit.tests if len(audit.tests) <= FEW_TESTS and one not in findings),
    ]
    patches: set[str] = set()
    for status in Status:
        tests = [one for one in listed if one.status is status]
        for one in tests[:SHOWN_OF_A_STATUS]:
            _show_test(one, patches)
        if more := len(tests[SHOWN_OF_A_STATUS:]):
            say(f"\n{more:,} more are {wording.label(status)}; --json and --html list them all.")
    say("")
    for note in wording.notes(audit):
        say(note)
    proven = {one.fix.patch for one in findings if one.fix and one.fix.proven and one.fix.patch}
    if proven and not will_apply:
        say(f"--apply writes the proven {'patch' if len(proven) == 1 else 'patches'}.")
    say(wording.CAVEAT, "dim")


def _show_test(test: AuditedTest, shown: set[str]) -> None:
    style = f"bold {_STYLES.get(test.status, 'yellow')}"
    out.print(plain(f"\n{wording.label(test.status)}  ", style) + plain(test.test, "bold"), soft_wrap=True)
    say(wording.finding(test), indent=2)
    if test.replay:
        say(test.reason, "dim", indent=2)
        out.print(plain(f"  Replay: {test.replay}"), soft_wrap=True)
    if (fix := test.fix) is None:
        return
    if fix.patch in shown:
        say("The patch above serves this test too.", indent=2)
        return
    say(f"What to do: {say_fix(fix)}", indent=2)
    if fix.patch:
        shown.add(fix.patch)
        show_patch(fix.patch)
    if fix.proof:
        say(" ".join(fix.proof), "dim", indent=2)
