"""The evidence on a finding: what CI saw, what the head and the base did, and what may skew that."""

from dataclasses import replace

from analyzers.environments import Onset, differences
from analyzers.reruns import RerunResult
from bot.findings.finding import Attribution, Finding, Measured
from bot.views.evidence import LOG_END, Evidence, failures_by_signature, reuse_note
from bot.views.failure import in_ci
from bot.views.investigation import cause_in_full
from bot.views.rates import what_it_did
from bot.views.text import code, commit, listed, present, sentences
from gpu_runner.protocol import Outcome

SHOWN_VERSIONS = 6


def evidence_on(finding: Finding) -> Evidence:
    measured, found, problem = finding.head or finding.base, finding.investigation, _problem(finding)
    paragraphs = [
        in_ci(finding.failure, list(finding.sources)),
        *_counts(finding),
        *(_caveats(finding, measured) if measured else ()),
        finding.onset and _onset(finding.onset),
        *(cause_in_full(found) if found else ()),
        problem and problem.detail,
    ]
    return Evidence(
        paragraphs=present(paragraphs),
        investigation=found,
        rerun=_with_own_seeds(finding, measured) if measured else None,
        outcome=measured.outcome if measured else None,
        log=problem.log[-LOG_END:] if problem else "",
    )


def _problem(finding: Finding) -> Outcome | None:
    if not finding.head and (problem := finding.problem("head")):
        return problem
    return None if finding.base or finding.attribution is Attribution.NEW else finding.problem("base")


def _counts(finding: Finding) -> list[str]:
    def did(place: str, side: Measured) -> str:
        counted = what_it_did(side.rerun, side.tally, with_interval=True)
        return sentences(f"On the {place}, it {counted}.", reuse_note(side.outcome))

    head, base, counts = finding.head, finding.base, []
    if head:
        tested = head.outcome.tested_commit or finding.run.sha
        counts.append(
            did(f"{'head' if tested == finding.run.sha else 'merge commit'} {commit(tested)}", head)
        )
    if base:
        seeds = ", with the same seeds" if head and head.rerun.seeds_tried == base.rerun.seeds_tried else ""
        counts.append(did(f"base {commit(base.outcome.tested_commit or '')}{seeds}", base))
    if base and not head and base.tally.failures:
        counts.append("The seeds and the replay command are for the base.")
    reused = (reuse_note(job.so_far) for job in finding.jobs if job.so_far.conclusion)
    if finding.investigation and (note := next(filter(None, reused), None)):
        counts.append(note.replace("This was", "The cause was"))
    return counts


def _caveats(finding: Finding, measured: Measured) -> list[object]:
    rerun, names = measured.rerun, [device.name for device in measured.outcome.devices]
    differing = [
        f"{name} {code(ours)} where CI has {code(theirs)}"
        for name, theirs, ours in differences(finding.run.properties, measured.outcome.versions, names)
    ]
    return [
        measured.tally.other_failures and failures_by_signature(rerun),
        *(rerun.warnings[:3] if not finding.investigation or rerun.unpinned else ()),
        differing and f"The runner differs from CI. It has {listed(differing, SHOWN_VERSIONS)}.",
    ]


def _with_own_seeds(finding: Finding, measured: Measured) -> RerunResult:
    """So that the replay command shows this fault, and not another in the same test."""
    if not measured.tally.other_failures:
        return measured.rerun
    own = finding.fault.groups(measured.outcome, measured.rerun)
    seeds = sorted(seed for group in own for seed in group.seeds)
    return replace(measured.rerun, failing_seeds=tuple(seeds))


def _onset(onset: Onset) -> str:
    changed = [f"{code(name)} from {code(old)} to {code(new)}" for name, (old, new) in onset.changed.items()]
    where, unit = ("CI", "CI runs") if onset.in_ci else ("The runner", "trials")
    before, since = (f"{one.failures:,} of {one.trials:,}" for one in (onset.before, onset.since))
    return (
        f"{where} moved {listed(changed, SHOWN_VERSIONS)}. The test failed in {before} {unit} before, and in"
        f" {since} since. That is a lead and not a proof, since the code may have changed too."
    )
