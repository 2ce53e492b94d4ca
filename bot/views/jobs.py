"""What a job is doing or waiting for, or what came of it, in words."""

from analyzers.changes import tally
from analyzers.words import duration
from bot.store.jobs import StoredJob
from bot.store.runners import Runner, has_gpu
from bot.views import audit
from bot.views.change import WHY_NOT_RUN
from bot.views.rates import what_it_did
from gpu_runner.protocol import Outcome


def waiting_for(job: StoredJob, runners: list[Runner]) -> str | None:
    """What is missing before a queued job can start; None where it only waits its turn."""
    if job.state != "queued" or job.workflow:
        return None
    if job.setback:
        return f"{job.setback} numflake keeps trying for about three hours."
    online = [runner for runner in runners if runner.online]
    able = [runner for runner in online if not runner.offer.blocked]
    labelled = [runner for runner in able if set(job.work.labels) <= set(runner.offer.labels)]
    if not online:
        return "Waiting for a runner: none is online. Start one with `numflake runner`."
    if not able:
        return f"Waiting for a runner that can work. {online[0].offer.blocked}"
    if not labelled:
        return f"Waiting for a runner with the labels `{', '.join(job.work.labels)}`: none is online."
    if job.needs_gpu and not any(has_gpu(runner.offer) for runner in labelled):
        return "Waiting for a runner with a healthy GPU: none is online."
    return None


def progress(job: StoredJob) -> str:
    rerun = job.so_far.rerun
    if job.workflow:
        return "sent to GitHub Actions"
    if rerun is None or not rerun.seeds_tried:
        return job.stage or ("starting" if job.state == "running" else "queued")
    left = rerun.trial_seconds * (job.work.trials - rerun.seeds_tried) / rerun.seeds_tried
    if job.work.budget_seconds:
        left = min(left, job.work.budget_seconds - rerun.seconds)
    pace = f"about {duration(left)} left" if job.state == "running" else "waiting for its next turn"
    return f"{rerun.seeds_tried:,} of {job.work.trials:,} trials, {rerun.failures:,} failed so far; {pace}"


def say_progress(job: StoredJob) -> str:
    rerun = job.so_far.rerun
    if rerun and rerun.seeds_tried and not job.workflow:
        return f"It is at {progress(job)}."
    if job.workflow:
        return "The job was sent to GitHub Actions."
    if job.stage:
        return f"The job is at this step: {job.stage}."
    return f"The job is {progress(job)}."


def state_of(jobs: list[StoredJob]) -> str:
    if any(job.unfinished for job in jobs):
        return "running"
    return "cancelled" if any(job.state == "cancelled" for job in jobs) else "done"


def why_no_result(outcome: Outcome) -> str:
    if outcome.detail:
        return outcome.detail
    if outcome.rerun and (reason := outcome.rerun.error or outcome.rerun.skip_reason):
        return f"No trial ran: {reason}"
    return "It was stopped before it had a result."


def brief_result(job: StoredJob) -> str:
    if job.unfinished:
        return progress(job)
    outcome, rerun = job.so_far, job.so_far.counted
    if outcome.audit:
        return audit.headline(outcome.audit)
    if rerun is None:
        if job.answer and job.outcome is None:
            return "no trial was needed"
        return f"not run, as {WHY_NOT_RUN[outcome.problem]}" if outcome.problem else "no trial ran"
    if found := outcome.conclusion:
        return found.headline
    return (
        what_it_did(rerun, tally(rerun, None), with_interval=True)
        + ", on other code" * outcome.ran_other_code
    )
