"""What an unfinished job is doing, or waiting for, in words."""

from analyzers.words import duration
from bot.store.jobs import StoredJob
from bot.store.runners import Runner, has_gpu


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
