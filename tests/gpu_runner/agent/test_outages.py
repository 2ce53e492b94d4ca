"""Which of a job's problems the runner takes for an outage, and which for the commit's own."""

from http.server import BaseHTTPRequestHandler

import pytest

from gpu_runner.agent.worker import Worker
from gpu_runner.sandbox.limits import DISK_FULL, Limits
from tests.support.git_server import git_server, serving
from tests.support.workspaces import make_host, make_job


class Down(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(503)


def outcome(tmp_path, job, **isolation):
    host = make_host(tmp_path / "work", sandboxed=False, **isolation)
    return Worker(host, 1, 1 << 30).run(job, lambda _: True).outcome


@pytest.mark.parametrize("server", [lambda _: serving(Down), lambda root: git_server(root, "another token")])
def test_a_server_that_is_down_or_refuses_the_token_is_an_outage(origin, tmp_path, server):
    origin.commit({})
    with server(tmp_path) as url:
        found = outcome(tmp_path, make_job(origin.source(clone_url=f"{url}/origin")))

    assert (found.problem, found.transient) == ("checkout", True)
    assert "force-pushed" not in found.detail


def test_a_commit_that_is_gone_is_no_outage(origin, tmp_path):
    origin.commit({})
    with git_server(tmp_path) as url:
        source = origin.source(clone_url=f"{url}/origin", commit="1" * 40, ref="refs/pull/1/head")
        found = outcome(tmp_path, make_job(source))

    assert (found.problem, found.transient) == ("checkout", False)


@pytest.mark.parametrize(
    ("words", "transient"),
    [
        ("[Errno -3] Temporary failure in name resolution", True),
        ("write error: No space left on device", True),
        ("No matching distribution found for nupmy", False),
    ],
)
def test_a_failed_set_up_is_an_outage_only_if_its_log_says_so(origin, tmp_path, words, transient):
    origin.commit({})
    found = outcome(tmp_path, make_job(origin.source(), recipe={"setup": f"echo '{words}'; exit 1"}))

    assert found.problem
    assert found.transient is transient


def test_failures_on_a_full_disk_are_not_counted(origin, tmp_path):
    origin.commit({"test_kernel.py": "def test_kernel():\n    assert False\n"})
    found = outcome(tmp_path, make_job(origin.source()), limits=Limits(free_disk_bytes=1 << 62))

    assert (found.detail, found.transient, found.rerun) == (DISK_FULL, True, None)
