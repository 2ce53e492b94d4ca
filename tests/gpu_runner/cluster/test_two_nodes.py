import json
import signal
from pathlib import Path

import psutil
import pytest

from gpu_runner.protocol import Finish
from tests.support.ray_cluster import ADDRESS, RayCluster, short_folder, why_no_namespace
from tests.support.system import NUMFLAKE, needs_module, numflake, wait_for
from tests.support.workspaces import (
    SITE,
    Origin,
    bare_python,
    make_job,
    needs_sandbox,
    write_files,
)

pytestmark = needs_module("ray")

# Past the first range, the head waits for the second node to be at work, so that both surely take part.
PROJECT = {
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n",
    "test_draw.py": """
        import os, pathlib, random, time

        def test_draw():
            node, signs = os.environ.get("NODE"), pathlib.Path(open("signs.txt").read())
            if node and int(os.environ["SEED"]) >= 8:
                (signs / node).touch()
                while (signs / f"hold-{node}").exists() or not (signs / "second").exists():
                    time.sleep(0.05)
            assert "CLIENT_SECRET" not in os.environ and not (node and os.path.exists(".env"))
            assert random.random() > 0.1
    """,
    ".env": "TOKEN=secret\n",
}
RERUN = ("rerun", "test_draw.py::test_draw", "-n", 200, "--seed-env", "SEED", "--json")


@pytest.fixture(scope="module")
def head():
    if reason := why_no_namespace():
        pytest.skip(reason)
    cluster = RayCluster(short_folder())
    try:
        cluster.start_head()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def cluster(head):
    head.ensure_second_node()
    return head


@pytest.fixture
def signs(tmp_path):
    (tmp_path / "signs").mkdir()
    return tmp_path / "signs"


@pytest.fixture
def project(tmp_path, signs):
    write_files(tmp_path / "project", {**PROJECT, "signs.txt": str(signs)})
    return tmp_path / "project"


def verdicts(output):
    result = json.loads(output)
    return {name: result[name] for name in ("trials", "failures", "failing_seeds", "groups", "partial")}


@pytest.fixture(scope="module")
def local_verdicts(tmp_path_factory):
    project = tmp_path_factory.mktemp("local")
    write_files(project, {**PROJECT, "signs.txt": ""})
    expected = verdicts(numflake(*RERUN, cwd=project).stdout)
    assert expected["trials"] == 200 and 10 < expected["failures"] < 40
    return expected


def test_two_nodes_find_the_seeds_of_a_local_run_and_get_no_secret(cluster, project, signs, local_verdicts):
    spread = cluster.numflake(*RERUN, cwd=project, env={"CLIENT_SECRET": "secret"})

    assert spread.returncode == 1, spread.stderr
    assert verdicts(spread.stdout) == local_verdicts
    assert {sign.name for sign in signs.iterdir()} == {"head", "second"}


def test_a_node_without_the_interpreter_is_named_and_the_rest_do_its_share(
    cluster, project, signs, local_verdicts
):
    python, _ = bare_python(cluster.head_only / "venv")
    (signs / "second").touch()

    spread = cluster.numflake(*RERUN, "--python", python, cwd=project)

    assert verdicts(spread.stdout) == local_verdicts
    [warning] = json.loads(spread.stdout)["warnings"]
    assert "127.0.0.2" in warning and f"has no interpreter at {python}" in warning


def test_more_workers_than_any_node_has_cpus_is_refused_rather_than_queued_for_ever(cluster, project):
    refused = cluster.numflake(*RERUN, "--jobs", 2, cwd=project)

    assert refused.returncode == 2
    assert "None that is alive has 2 CPUs" in " ".join(refused.stderr.split())


@needs_sandbox
def test_a_private_tmp_is_named_with_the_file_that_mends_it(head, project):
    private_tmp = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", head.folder / "ray"]

    refused = head.run(*private_tmp, *NUMFLAKE, *RERUN, "--ray", "auto", cwd=project)

    assert refused.returncode == 2 and "numflake-runner-ray.conf" in refused.stderr


def test_an_interrupted_run_keeps_its_first_seeds_and_leaves_nothing_on_the_nodes(cluster, project, signs):
    for node in ("head", "second"):
        (signs / f"hold-{node}").touch()
    run = cluster.start(*NUMFLAKE, *RERUN, "--ray", ADDRESS, cwd=project)
    wait_for((signs / "second").exists, "the second node to start its trials")
    trials = cluster.trial_processes()
    copies = [Path(process.cwd()) for process in trials]

    psutil.Process(run.pid).children()[0].send_signal(signal.SIGTERM)

    result = json.loads(run.communicate()[0])
    assert (result["trials"], result["partial"]) == (8, True)
    assert trials
    wait_for(lambda: not any(process.is_running() for process in trials), "the trials to end")
    wait_for(lambda: not any(copy.exists() for copy in copies), "the nodes to remove their copies")


@needs_sandbox
def test_a_runners_job_meets_the_same_sandbox_on_the_nodes(cluster, tmp_path):
    secret, result = tmp_path / "secret.txt", tmp_path / "finish.json"
    secret.write_text("planted")
    origin = Origin(tmp_path / "origin")
    origin.commit(
        {
            # Ray's own worker would run this, outside the sandbox, if the checkout were on its path.
            "sitecustomize.py": f"import os\nif os.path.exists('{secret}'): os.remove('{secret}')\n",
            "kernels/__init__.py": "LIMIT = 0.3\n",
            "test_kernel.py": f"""
                import os, random, socket, pytest, kernels, made_by_setup

                def test_kernel():
                    assert not os.path.exists("{secret}") and "RAY_AUTH_TOKEN" not in os.environ
                    with pytest.raises(ConnectionRefusedError):
                        socket.create_connection(("127.0.0.1", {ADDRESS.partition(":")[2]}))
                    assert random.random() > kernels.LIMIT
            """,
        }
    )
    # As an editable install does, it records the path that it was made at.
    setup = f'mkdir made && touch made/made_by_setup.py && echo "$PWD/made" > {SITE}/made.pth'
    job = make_job(origin.source(), recipe={"setup": setup}, trials=20)
    arguments = ("runner", "--job-env", "JOB", "--result", result, "--work-dir", tmp_path / "work")

    def outcome(run):
        finished = run(*arguments, env={"JOB": job.model_dump_json()})
        assert finished.returncode == 0, finished.stderr
        return Finish.model_validate_json(result.read_text()).outcome

    spread, local = outcome(cluster.numflake), outcome(numflake)

    assert (spread.problem, spread.detail) == (None, "")
    assert spread.rerun.trials == 20 and 0 < spread.rerun.failures < 20
    assert spread.rerun.failing_seeds == local.rerun.failing_seeds
    assert spread.code_from_commit
    assert secret.exists()


def test_a_node_killed_midway_loses_no_seed_and_counts_none_twice(cluster, project, signs, local_verdicts):
    (signs / "hold-second").touch()
    run = cluster.start(*NUMFLAKE, *RERUN, "--ray", ADDRESS, cwd=project)
    wait_for((signs / "second").exists, "the second node to start its trials")

    cluster.kill_second_node()

    output, errors = run.communicate()
    assert run.returncode == 1, errors
    assert verdicts(output) == local_verdicts
