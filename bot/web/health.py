"""`GET /healthz` and `GET /metrics`."""

import logging
import sqlite3
import time
from collections.abc import Iterator

from flask import Blueprint, Response, current_app, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlite_utils import Database

from bot.store import faults, gauges, runners
from bot.web.service import service

log = logging.getLogger(__name__)
routes = Blueprint("health", __name__)

SAW_DAMAGE = "saw_damage"
QUEUES = {
    "tasks": "SELECT count(*), min(queued_at) FROM tasks WHERE state = 'queued'",
    "jobs": "SELECT count(*), min(queued_at) FROM jobs WHERE state = 'queued'",
}


@routes.get("/healthz")
def healthz() -> tuple[dict[str, str], int]:
    problem = _problem()
    return {"status": problem or "ok"}, 503 if problem else 200


def _problem() -> str | None:
    if current_app.extensions.get(SAW_DAMAGE):
        return faults.DAMAGED
    if not faults.has_room(service().settings.data_dir):
        return faults.FULL
    if time.time() - gauges.read(service().db, gauges.WORKER_SEEN_AT) > gauges.WORKER_STUCK_SECONDS:
        return "The worker is stuck or not running: restart `numflake serve`."
    return None


@routes.app_errorhandler(sqlite3.Error)
def answer_storage_fault(error: sqlite3.Error) -> tuple[dict[str, str], int]:
    """On any route. After a 503 a runner or an upload tries again, and a webhook is asked for again."""
    if (advice := faults.advice_on(error)) is None:
        raise error
    if faults.is_damage(error):
        # The health check reads too little to meet it again, and only a restore mends it.
        current_app.extensions[SAW_DAMAGE] = True
    log.error(advice, extra={"error": error})
    return {"status" if request.endpoint == "health.healthz" else "error": advice}, 503


@routes.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(StoredMetrics(service().db)), content_type=CONTENT_TYPE_LATEST)


class StoredMetrics:
    """Read from the database at each scrape, so that they cover the worker's process too."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, db = time.time(), self._db
        queues = {name: db.execute(sql).fetchone() for name, sql in QUEUES.items()}
        online = [runner for runner in runners.recently_seen(db) if runner.online]
        depths = {name: depth for name, (depth, _) in queues.items()}
        ages = {name: now - (oldest or now) for name, (_, oldest) in queues.items()}
        remaining = gauges.by_installation(db, gauges.RATE_REMAINING)
        yield _labelled("queue_depth", "Waiting tasks and jobs.", "queue", depths)
        yield _labelled("queue_age_seconds", "How long the oldest has waited.", "queue", ages)
        yield _labelled("github_rate_remaining", "Requests left this hour.", "installation", remaining)
        faulty = sum(device.fault is not None for runner in online for device in runner.offer.devices)
        for name, meaning, value in (
            ("jobs_running", "Jobs on a runner.", db["jobs"].count_where("state = 'running'")),
            ("tasks_set_aside", "Tasks that kept failing.", db["tasks"].count_where("state = 'set_aside'")),
            ("runners_online", "Runners heard from in the last minute.", len(online)),
            ("devices_faulty", "GPUs that runners have taken out of use.", faulty),
            (
                "worker_silent_seconds",
                "Since its last sign of life.",
                now - gauges.read(db, gauges.WORKER_SEEN_AT),
            ),
        ):
            yield GaugeMetricFamily(f"numflake_{name}", meaning, value=value)


def _labelled(name: str, meaning: str, label: str, values: dict[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"numflake_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
