"""The answer from one job that a command started, judged against what was known before."""

from dataclasses import replace

from analyzers.changes import explains, tally
from analyzers.investigations import Cause, Investigation
from analyzers.rates import trials_to_show_fix
from analyzers.reruns import RerunResult
from analyzers.words import duration, plural
from bot.findings.command import Background
from bot.findings.fixed import Doubt, doubt_of_fix
from bot.store.jobs import StoredJob
from bot.views import change, investigation
from bot.views.answer import Answer, Brief
from bot.views.evidence import LOG_END, Evidence, failures_by_signature, reuse_note, stale_code_warning
from bot.views.finding import how_to_apply
from bot.views.jobs import progress, say_progress, why_no_result
from bot.views.rates import brief_rate, rate_sentences, what_it_did
from bot.views.standing import Standing
from bot.views.text import Urgent, commit, present, sentences
from gpu_runner.protocol import Outcome

NOT_COMPARED = "It was not compared with the base, so this does not say whether a change is the cause."
INVESTIGATE = "Comment `/flaky investigate` to look for the cause."


def answer_from_job(job: StoredJob, known: Background, name: str | None = None) -> Answer:
    outcome, name = job.so_far, name or job.test
    if job.unfinished:
        return _plain(name, "is not finished yet.", say_progress(job), progress(job))
    if found := outcome.conclusion:
        answer = _investigated(job, found, known, name)
    elif stale := stale_code_warning(outcome):
        answer = replace(_plain(name, "did not run this commit's code.", "", "ran other code"), action=stale)
    elif rerun := outcome.counted:
        answer = _reran(job, rerun, known, name)
    else:
        answer = _plain(name, "has no result.", why_no_result(outcome), why_no_result(outcome))
    answer = replace(answer, evidence=_evidence(job, answer.evidence))
    return _with_blame(answer, known) if outcome.counted and not outcome.ran_other_code else answer


def _plain(name: str, headline: str, cause: str, briefly: str) -> Answer:
    brief = Brief("", briefly, "", "")
    return Answer(name, Standing.NOT_INVESTIGATED, headline, "", "", cause, "", brief, Evidence())


def _with_blame(answer: Answer, known: Background) -> Answer:
    """What the comparison with the base has shown outranks what one job can say."""
    if (finding := known.finding) is None:
        return replace(answer, change=NOT_COMPARED if answer.evidence.failing else "")
    caused, brief = (
        change.caused_by_change(finding),
        replace(answer.brief, change=change.brief_change(finding)),
    )
    if finding.blames_change:
        lead, command = investigation.show_a_failure(answer.evidence)
        return replace(
            answer,
            standing=Standing.CAUSED_BY_CHANGE,
            headline=change.headline(finding),
            change="",
            action=sentences(change.LOOK_HERE, lead),
            command=command,
            brief=replace(brief, action=change.LOOK_HERE_BRIEFLY),
            caused_by_change=True,
        )
    words = {
        True: "This pull request adds the test.",
        False: "CI's failure also happens without this pull request.",
        None: "It is not known whether this pull request caused CI's failure.",
    }
    return replace(answer, change=words[caused], brief=brief, caused_by_change=caused)


def _investigated(job: StoredJob, found: Investigation, known: Background, name: str) -> Answer:
    answer, finding = investigation.answer_from_investigation(found, name), known.finding
    another = (finding and not finding.fault.is_subject_of(job.so_far)) or (
        known.fault and not explains(found, known.fault)
    )
    too_small = finding and finding.fault.match_sizes(finding.fault.groups_studied(job.so_far, found)).excess
    missed_bug = finding and finding.real_bug and found.cause is not Cause.BUG
    action, command = investigation.next_step(
        found, answer.evidence, how_to_apply(found, job.work.recipe.directory)
    )
    notes = [
        (another or too_small) and Urgent("This is not the failure that CI saw, which remains unexplained."),
        missed_bug and Urgent("Another investigation of this commit found a real bug here, and that stands."),
    ]
    cause = (
        answer.brief.cause + " (not the failure that CI saw)" if another or too_small else answer.brief.cause
    )
    return replace(
        answer,
        action=action,
        command=command,
        notes=present([*notes, *answer.notes]),
        brief=replace(answer.brief, cause=cause),
    )


def _reran(job: StoredJob, rerun: RerunResult, known: Background, name: str) -> Answer:
    headline, meaning, action = what_it_shows(job.so_far, rerun, known)
    stopped = "cancelled" if job.state == "cancelled" else "stopped"
    length = f"The rerun took {duration(rerun.seconds)}."
    if rerun.seeds_tried < job.work.trials:
        length = f"The rerun was {stopped} after {plural(rerun.seeds_tried, 'trial')}."
    return Answer(
        test=name,
        standing=Standing.NOT_INVESTIGATED,
        headline=f"{headline}.",
        change="",
        rate=sentences(rate_sentences(rerun), length),
        cause=meaning,
        action=action,
        brief=Brief("", f"it {headline}", brief_rate(rerun), action),
        evidence=Evidence(rerun=rerun),
    )


def what_it_shows(outcome: Outcome, rerun: RerunResult, known: Background) -> tuple[str, str, str]:
    """What follows the test's name, why, and what to do."""
    now, before = known.tally(outcome, rerun), known.earlier
    if rerun.pinned:
        does = "fails" if rerun.failures else "passes"
        other = "Comment `/flaky investigate` to try other inputs."
        return f"{does} on its pinned inputs", "Every trial saw the same inputs.", other
    if rerun.failures and not now.failures:
        return "fails, but not in the way that it did in CI", "", INVESTIGATE
    others = now.other_failures and f"Of these failures, {now.other_failures:,} are of other kinds than CI's."
    explained = known.finding and known.finding.investigation
    step = "numflake's main comment on this pull request has the cause." if explained else INVESTIGATE
    if before is None:
        if known.fault is None:
            return ("fails", "", step) if now.failures else ("did not fail", "", "")
        if now.failures:
            return "failed again as it did in CI", sentences(others), step
        return "did not fail again", "CI's failure was never reproduced, so this does not show a fix.", step
    was = f"On {commit(known.earlier_commit)} it {what_it_did(before.rerun, before.tally)}."
    if now.failures:
        return "still fails", sentences(others, was), step
    if known.has_failed_here:
        return "is not fixed", f"It passed these trials, but it has failed on this commit. {was}", step
    if known.relapse:
        again = f"it failed again in CI on {commit(known.relapse.sha)}"
        return "is not fixed", f"It passed these trials, but {again}. {was}", step
    doubt = doubt_of_fix(before, outcome, rerun)
    if doubt is None:
        return "is fixed", f"{was} This many clean trials are enough to show a fix.", ""
    needed = trials_to_show_fix(before.tally.failures, before.tally.trials)
    why, action = {
        Doubt.PINNED: ("Its seed was pinned then, so no rate compares.", ""),
        Doubt.OTHER_HARDWARE: ("That was on other hardware.", "Rerun it on the same hardware."),
        Doubt.TOO_FEW: (
            f"It takes {needed:,} clean trials to show a fix.",
            f"Comment `/flaky rerun {needed}`.",
        ),
    }[doubt]
    return "did not fail, but that does not show a fix", f"{was} {why}", action


def _evidence(job: StoredJob, evidence: Evidence) -> Evidence:
    outcome = job.so_far
    tested, rerun = outcome.tested_commit, outcome.rerun
    if not (rerun or outcome.investigation or outcome.log):
        return evidence
    counted = outcome.counted if not outcome.investigation else None
    which = "base" if job.side == "base" else "head" if tested == job.sha else "merge commit"
    paragraphs = [
        tested and f"The job ran the {which} {commit(tested)}.",
        reuse_note(outcome),
        counted and f"It {what_it_did(counted, tally(counted, None), with_interval=True)}.",
        *evidence.paragraphs,
        outcome.counted and outcome.detail,
        rerun and failures_by_signature(rerun),
        *(rerun.warnings[:3] if rerun else ()),
    ]
    return replace(
        evidence, paragraphs=present(paragraphs), rerun=rerun, outcome=outcome, log=outcome.log[-LOG_END:]
    )
