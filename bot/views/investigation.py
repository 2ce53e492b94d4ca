"""The answer that an investigation gives by itself, with no other commit to compare with."""

import shlex

from analyzers.changes import tally
from analyzers.failures.model import Diagnosis
from analyzers.investigations import Cause, FaultReport, Investigation
from analyzers.rates import trials_to_show_fix
from bot.views.answer import Answer, Brief
from bot.views.evidence import Evidence, brief_fix, say_fix
from bot.views.rates import brief_rates, rate_sentences, what_it_did
from bot.views.standing import standing_of
from bot.views.text import Urgent, code, present, sentences

NO_BASE = "No other commit was run, so this does not say whether your change is the cause."
APPLY_HERE = "To apply it, run `numflake investigate` again with `--apply`."
SHOWN_FAULTS = 5
_STATES = {
    Cause.BUG: "fails because of a real bug",
    Cause.BROKEN: "fails every time",
    Cause.APPROXIMATION: "fails because of a small, steady error",
    Cause.DEVICE: "fails because of the device it runs on",
    Cause.STABLE: "did not fail when it was rerun",
    Cause.INCONCLUSIVE: "fails for an unknown reason",
    Cause.ORDER: "depends on what ran before it",
    Cause.NONDETERMINISM: "gives different results for the same inputs",
}
_NOT_A_FLAKE = "Fix the code, or else what the test expects of it. Do not loosen the check."
# For a result with no advice of its own: in full, and for a table.
_ACTIONS = {
    Cause.BUG: (_NOT_A_FLAKE, "fix the code"),
    Cause.BROKEN: (_NOT_A_FLAKE, "fix the code or the test"),
    Cause.APPROXIMATION: ("Decide whether that error is by design.", "decide whether the error is by design"),
    Cause.DEVICE: ("Check the GPU and its driver.", "check the GPU"),
    Cause.STABLE: ("Run it where it failed.", "run it where it failed"),
    Cause.INCONCLUSIVE: (
        "Do not loosen the check until the cause is known.",
        "run the command in its answer",
    ),
    Cause.ORDER: ("Find the state that is left over, and reset it.", "reset the state that is left over"),
    Cause.NONDETERMINISM: ("Find what differs between two trials.", "find what differs between trials"),
}
_NO_PATCH = ("No patch was found, so change the check or the test's data by hand.", "change the test by hand")


def answer_from_investigation(
    found: Investigation, name: str | None = None, fault: Diagnosis | None = None
) -> Answer:
    """Given the fault that CI saw, the rate counts only that one."""
    evidence = Evidence(paragraphs=(*intervals(found, fault), *cause_in_full(found)), investigation=found)
    action, command = next_step(found, evidence, APPLY_HERE)
    ran = found.rerun.trials
    return Answer(
        test=name or found.test,
        standing=standing_of(None, found),
        headline=f"{state(found)}.",
        change=NO_BASE if ran else "",
        rate=rate_sentences(found.rerun, found.unpinned_rerun, fault) if ran else "",
        cause=found.explanation,
        action=action,
        brief=Brief(
            "",
            brief_cause(found),
            brief_rates(found.rerun, found.unpinned_rerun, fault) if ran else "not rerun",
            brief_action(found),
        ),
        evidence=evidence,
        command=command,
        notes=other_faults(found),
    )


def state(found: Investigation) -> str:
    """Follows the test's name."""
    written, unpinned = found.rerun, found.unpinned_rerun
    if not written.trials:
        return "could not be run"
    if found.cause is Cause.INCONCLUSIVE and not (written.failures or (unpinned and unpinned.failures)):
        return "did not fail, but may still have a fault"
    if found.flaky:
        only_unpinned = written.pinned and not (written.failures or written.seeded_by_date)
        return "is flaky when its pinned seed is changed" if only_unpinned and unpinned else "is flaky"
    return _STATES.get(found.cause, "fails every time" if written.rate == 1 else "fails some of the time")


def brief_cause(found: Investigation) -> str:
    return Urgent(found.headline) if found.cause is Cause.BUG else found.headline


def brief_action(found: Investigation) -> str:
    return brief_fix(found.fix) if found.fix else _ACTIONS.get(found.cause, _NO_PATCH)[1]


def next_step(found: Investigation, evidence: Evidence, how_to_apply: str) -> tuple[str, str | None]:
    """What to do, and the one command that it takes, if any."""
    if fix := found.fix:
        return sentences(say_fix(fix), fix.proven and how_to_apply, found.advice), None
    usual = _ACTIONS.get(found.cause, _NO_PATCH)[0]
    is_wrong = found.cause in (Cause.BUG, Cause.BROKEN)
    advice = sentences(found.advice, is_wrong and "Do not loosen the check.") if found.advice else usual
    if found.budget_needed:
        return f"{advice} This command gives it that time:", _with_budget(found)
    if evidence.failing and found.cause not in (Cause.STABLE, Cause.DEVICE) and not found.flaky:
        lead, command = show_a_failure(evidence)
        return f"{advice} {lead}", command
    if found.cause is Cause.INCONCLUSIVE:
        once = ["numflake", "rerun", found.test, "-n", "1", *found.rerun.replay_options]
        return f"{advice} This command runs it once:", shlex.join(once)
    return advice, None


def show_a_failure(evidence: Evidence) -> tuple[str, str | None]:
    """A command that shows the failure, and the sentence that introduces it."""
    if (failing := evidence.failing) is None:
        return "", None
    if evidence.seeds_decide:
        return "This command replays a failure:", evidence.replay
    runs = trials_to_show_fix(failing.failures, failing.trials)
    command = shlex.join(["numflake", "rerun", failing.test, "-n", str(runs), *failing.replay_options])
    return "No seed replays the failure, so this command runs enough trials to show it:", command


def _with_budget(found: Investigation) -> str:
    """`investigate` lifts pins and sets time limits by itself."""
    options = list(found.rerun.replay_options)
    ours = options.index("--") if "--" in options else len(options)
    if "--timeout" in options[:ours]:
        del options[options.index("--timeout") : options.index("--timeout") + 2]
    options = [option for option in options if option != "--unpin"]
    build = ["--build", found.build] if found.build else []
    return shlex.join(
        ["numflake", "investigate", found.test, "--budget", str(found.budget_needed), *build, *options]
    )


def other_faults(found: Investigation) -> tuple[str, ...]:
    return tuple(map(say_other_fault, found.faults[1 : 1 + SHOWN_FAULTS]))


def say_other_fault(fault: FaultReport) -> str:
    where = f"at {code(fault.check)}" if fault.check else "in another way"
    how = f"It also fails {where}, in {fault.count.failures:,} of {fault.count.trials:,} trials."
    if fault.cause is Cause.BUG:
        return Urgent(sentences(how, "That one is a real bug.", fault.explanation, fault.advice))
    return f"{how} {fault.explanation}"


def cause_in_full(found: Investigation) -> tuple[str, ...]:
    """The cause under the name that the manual and the JSON give it."""
    return (f"In numflake's manual, this verdict is called `{found.cause}`.",) if found.rerun.trials else ()


def intervals(found: Investigation, fault: Diagnosis | None) -> tuple[str, ...]:
    return present(
        rerun and rerun.trials and f"{lead} {what_it_did(rerun, tally(rerun, fault), with_interval=True)}."
        for lead, rerun in (
            ("As it is written, it" if found.unpinned_rerun else "It", found.rerun),
            ("On other seeds, it", found.unpinned_rerun),
        )
    )
