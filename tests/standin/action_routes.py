"""GitHub Actions: runs, their jobs and artifacts, and dispatching a workflow."""

from flask import Blueprint, abort, g, redirect, request

from tests.standin.repository import ids
from tests.standin.routes import git_or_404
from tests.standin.server import REPOSITORY, github, open_repository, paged, refuse, without

actions = Blueprint("actions", __name__, url_prefix=f"{REPOSITORY}/actions")
actions.before_request(open_repository)


def _download(kind, number):
    return redirect(f"{github().storage_url}/storage/{g.full_name}/{kind}/{number}?sig=signed")


def _dispatched(run):
    return next((one for one in g.repo.dispatches if one["id"] == run), None) or abort(404)


@actions.get("/runs/<int:run>")
def workflow_run(run):
    return g.repo.runs.get(run) or without(_dispatched(run), "inputs")


@actions.get("/runs/<int:run>/artifacts")
def artifacts(run):
    listed = [without(one, "content", "run") for one in g.repo.artifacts.values() if one["run"] == run]
    return paged(listed, "artifacts")


@actions.get("/artifacts/<int:artifact>/<any(zip):_format>")
def download(artifact, _format):
    if (g.repo.artifacts.get(artifact) or abort(404))["expired"]:
        abort(410)
    return _download("artifacts", artifact)


@actions.get("/runs/<int:run>/attempts/<int:attempt>/jobs")
def jobs(run, attempt):
    return paged(g.repo.jobs[run, attempt] if (run, attempt) in g.repo.jobs else abort(404), "jobs")


@actions.get("/jobs/<int:job>/logs")
def job_log(job):
    return _download("logs", job) if job in g.repo.logs else abort(404)


@actions.post("/workflows/<workflow>/dispatches")
def dispatch(workflow):
    git_or_404("rev-parse", "--verify", f"{request.json['ref']}:.github/workflows/{workflow}")
    inputs = request.json["inputs"]
    if "return_run_details" in request.json and github().run_details == "refused":
        refuse(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    run = {"id": next(ids), "event": "workflow_dispatch", "display_title": f"numflake job {inputs['job_id']}"}
    g.repo.dispatches.append(run | {"head_sha": g.repo.main, "status": "queued", "inputs": inputs})
    g.repo.unlisted[run["id"]] = github().listing_lag
    if request.json.get("return_run_details") and github().run_details == "given":
        page = f"{g.full_name}/actions/runs/{run['id']}"
        urls = {"run_url": f"{github().url}/repos/{page}", "html_url": f"{github().url}/{page}"}
        return {"workflow_run_id": run["id"], **urls}
    return "", 204


@actions.get("/workflows/<workflow>/runs")
def dispatched_runs(workflow):
    listed = [without(one, "inputs") for one in g.repo.dispatches if g.repo.unlisted[one["id"]] <= 0]
    g.repo.unlisted.subtract(list(g.repo.unlisted))
    return paged(listed[::-1], "workflow_runs")


@actions.post("/runs/<int:run>/cancel")
def cancel(run):
    if _dispatched(run)["status"] == "completed":
        refuse(409, "Cannot cancel a workflow run that is completed.")
    _dispatched(run).update(status="completed", conclusion="cancelled")
    return {}, 202
