"""The pages' data as JSON. Every field is a promise, so each is named here and in docs/pages.md."""

from dataclasses import asdict
from datetime import UTC, datetime

from analyzers.changes import Tally, tally
from analyzers.failures.model import Diagnosis
from analyzers.reruns import RerunResult
from bot.common.calendar import WEEK
from bot.findings.finding import Measured
from bot.findings.fixed import MergedFix
from bot.render.pages.activity import Activity
from bot.render.pages.charts import rerun_rate
from bot.render.pages.details import Details
from bot.render.pages.names import name_of
from bot.render.pages.overview import Line, Overview
from bot.render.pages.results import Result
from bot.store.jobs import StoredJob
from bot.store.runners import Runner
from bot.views.documents import Json, answer_json, investigation_json
from gpu_runner.protocol import Outcome


def overview_json(overview: Overview) -> Json:
    summary = overview.summary
    return {
        "repository": summary.repository.full_name,
        "since": _time(summary.until - WEEK),
        "until": _time(summary.until),
        "runs": summary.runs,
        "tests": [_line(line) for line in (*overview.ranked, *overview.bugs, *overview.caught_changes)],
        "unlisted": summary.unlisted,
        "quarantine": [
            {
                "test": one.entry.name,
                "expires": str(one.entry.expires),
                "rate": one.entry.rate,
                "excused_runs": one.excused,
                "green_runs": one.runs,
                "too_often": one.too_often,
            }
            for one in summary.quarantine
        ],
        "gpu_faults": [
            {"machine": count.machine or None, "failure": _fault(found), "runs": count.runs}
            for count, found in summary.gpu_faults
        ],
    }


def details_json(details: Details) -> Json:
    gravest, record = details.results[0], details.record
    found = gravest.evidence.investigation
    return {
        "test": details.name,
        **_result(gravest),
        "investigation": found and investigation_json(found),
        "faults": [_result(one) for one in details.results],
        "merged_fix": _merged_fix(details.fix),
        "days": [asdict(day) for day in (record.days if record else ()) if day.runs],
    }


def activity_json(activity: Activity) -> Json:
    return {
        "jobs": [_job(job) for job in (*activity.unfinished, *activity.finished)],
        "unlisted": activity.unlisted,
        "runners": [_runner(runner) for runner in activity.runners],
    }


def _result(result: Result) -> Json:
    finding, evidence = result.finding, result.evidence
    return {
        "status": result.standing.key,
        "cause": evidence.investigation and evidence.investigation.cause,
        "commit": result.commit,
        "pull": result.pull,
        "failure": _fault(finding.diagnosis) if finding else None,
        "head": _measured(finding.head) if finding else evidence.outcome and _all_failures(evidence.outcome),
        "base": _measured(finding.base) if finding else None,
        "replay": evidence.replay,
        "answer": answer_json(result.answer),
    }


def _merged_fix(fix: MergedFix | None) -> Json | None:
    return {"pull": fix.pull, "state": fix.state} if fix else None


def _line(line: Line) -> Json:
    cost, found = line.entry.cost, line.result.evidence.investigation
    return {
        "test": cost.test,
        "status": line.result.standing.key,
        "cause": found.cause if found else None,
        "pulls": cost.pulls,
        "runs": cost.runs,
        "runs_week_before": line.entry.runs_week_before,
        "ci_seconds": cost.seconds,
        "merged_fix": _merged_fix(line.fix),
        "days": [asdict(day) for day in line.days if day.runs],
    }


def _job(job: StoredJob) -> Json:
    found = job.so_far.conclusion
    return {
        "id": job.id,
        "test": name_of(job),
        "task": job.task,
        "side": job.side,
        "commit": job.sha,
        "pull": job.pull,
        "state": job.state,
        "runner": None if job.state == "queued" else job.runner,
        "requested": job.work.trials if job.task == "rerun" else None,
        "counted": _all_failures(job.so_far),
        "cause": found.cause if found else None,
        "created_at": _time(job.created_at),
        "finished_at": job.finished_at and _time(job.finished_at),
    }


def _runner(runner: Runner) -> Json:
    return {
        "name": runner.name,
        "online": runner.online,
        "labels": runner.offer.labels,
        "gpus": [{"name": device.name, "healthy": device.fault is None} for device in runner.offer.devices],
    }


def _measured(side: Measured | None) -> Json | None:
    return _count(side.tally, side.rerun) if side and side.ran_the_commit else None


def _all_failures(outcome: Outcome) -> Json | None:
    rerun = outcome.counted
    return _count(tally(rerun, None), rerun) if rerun and not outcome.ran_other_code else None


def _count(counted: Tally, rerun: RerunResult) -> Json:
    rate = rerun_rate("", counted, rerun)
    return {"failures": counted.failures, "trials": counted.trials, "interval": rate and rate.interval}


def _fault(diagnosis: Diagnosis | None) -> Json | None:
    return {"kind": diagnosis.kind, "signature": diagnosis.signature} if diagnosis else None


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
