"""Real trials, and the host's decisions about devices that exist only as values."""

import pytest

from analyzers.failures.model import Kind
from gpu_runner.devices import crowding
from gpu_runner.devices.crowding import Crowding, Stopwatch
from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.devices.inventory import Gpus, SickDevice
from gpu_runner.devices.probing import Health
from gpu_runner.devices.replay import with_replay
from gpu_runner.devices.watch import used_gpu
from tests.support.gpus import device
from tests.support.system import needs_module
from tests.support.trials import Project, counts, kinds

FAULT = 'RuntimeError("CUDA error: an illegal memory access was encountered")'
FAULTS_ON_GPU_0 = f"""
    def test_it():
        if seed() >= 3 and os.environ["CUDA_VISIBLE_DEVICES"].startswith("0"):
            raise {FAULT}
        assert seed() not in (1, 7)
"""


def gpus(count, sick=()):
    def canaries(devices):
        return [Health(fault="it hung" if one.index in sick else None) for one in devices]

    return Gpus(tuple(map(device, range(count))), canaries)


def subject(folder, source):
    return Project(folder, source).subject(seed_env=("SEED",))


def test_each_worker_starts_on_another_gpu_and_sees_the_other_healthy_ones():
    devices = (device(0), device(1, fault="it hung"), device(2, selector="GPU-c"), device(3, "T4"))

    orders = [env["CUDA_VISIBLE_DEVICES"] for env in Gpus(devices).worker_env()]

    assert orders == ["0,GPU-c,3", "GPU-c,0,3"]


def test_with_every_gpu_sick_a_worker_sees_none():
    assert Gpus((device(0, fault="it hung"),)).worker_env() == [{"CUDA_VISIBLE_DEVICES": ""}]


def test_a_device_stays_out_of_use_and_is_news_once():
    host = gpus(2, sick=[1])

    assert [sick.index for sick in host.check()] == [1]
    assert host.take_out(host.devices) == host.take_out([device(1)]) == ()
    assert host.healthy == (device(0),)


def test_a_sick_gpus_failures_are_not_the_tests_and_its_seeds_run_on_another(tmp_path):
    seen = []

    result = rerun(
        subject(tmp_path, FAULTS_ON_GPU_0), range(10), gpus=gpus(2, sick=[0]), on_trial=seen.append
    )

    assert (result.trials, result.requested, result.failing_seeds) == (10, 10, (1, 7))
    assert [trial.seed for trial in seen] == list(range(10))
    assert "GPU 0 (A100) is out of use: it hung." in result.warnings


def test_the_last_gpu_falling_sick_ends_the_run_without_blaming_the_test(tmp_path):
    snapshots = []

    with pytest.raises(SickDevice, match="GPU 0"):
        rerun(subject(tmp_path, FAULTS_ON_GPU_0), range(10), gpus=gpus(1, [0]), on_progress=snapshots.append)

    assert all(snapshot.seeds_tried <= 3 for snapshot in snapshots)


def test_a_fault_on_a_healthy_gpu_is_the_tests_and_is_replayed_with_blocking_launches(tmp_path):
    source = f"""
        def test_it():
            if seed() == 2 and os.environ.get("CUDA_LAUNCH_BLOCKING"):
                raise {FAULT}
            if seed() == 2:
                raise {FAULT}
    """
    tested = subject(tmp_path, source)

    result = with_replay(tested, rerun(tested, range(5), gpus=gpus(1)))

    assert (counts(result), result.groups[0].diagnosis.kind) == ((5, 1, 0), Kind.CUDA_LAUNCH)
    assert result.versions["gpu model"] == "A100, 40 GiB, compute capability 8.0"
    assert result.versions["driver"] == "580.65"
    said = " ".join(result.warnings)
    assert "A canary kernel passed" in said
    launch_line = result.groups[0].diagnosis.facts.line - 2
    assert f"With CUDA_LAUNCH_BLOCKING=1, seed 2 fails again at test_it.py:{launch_line}" in said


@needs_module("cupy")
def test_importing_cupy_is_not_using_a_gpu_and_costs_no_canary(tmp_path):
    host = Gpus((device(0),), lambda _: pytest.fail("the canary ran"))
    source = "import cupy\ndef test_it(): assert seed() != 1"

    result = rerun(subject(tmp_path, source), range(6), gpus=host)

    assert counts(result) == (6, 1, 0) and not used_gpu(result)


def test_changing_the_number_of_workers_midway_counts_each_seed_once(tmp_path, monkeypatch):
    monkeypatch.setattr(crowding, "MEASURING_SECONDS", 1e-3)
    # The engine sets this variable where there are several workers.
    source = """
        import time

        def test_it():
            see(os.environ.get("OMP_WAIT_POLICY"))
            time.sleep(0 if os.environ.get("OMP_WAIT_POLICY") else 0.05)
            assert seed() % 100
    """
    project, seen = Project(tmp_path, source), []

    result = rerun(
        project.subject(seed_env=("SEED",)),
        range(1000),
        jobs=2,
        tune=True,
        gpus=gpus(1),
        on_trial=seen.append,
    )

    assert {policy for (policy,) in project.seen} == {None, "PASSIVE"}
    assert (result.trials, result.failing_seeds) == (1000, tuple(range(0, 1000, 100)))
    assert [trial.seed for trial in seen] == list(range(1000))


@pytest.mark.parametrize(
    ("measurements", "workers"),
    [
        ([(100, 0.01), (190, 0.02), (350, 0.04), (500, 0.08)], [2, 4, 8, 12, 12]),
        ([(100, 0.01), (190, 0.02), (200, 0.04)], [2, 4, 8, 4]),
        ([(100, 0.3), (190, 0.6)], [2, 4, 4]),
        ([(100, None)], [2, 2]),
    ],
    ids=["cores run out", "no faster", "memory runs out", "memory unknown"],
)
def test_workers_double_while_memory_allows_and_it_is_faster(measurements, workers):
    crowd = Crowding(gpus=2, most=12)
    chosen = [crowd.workers]
    for pace, memory_share in measurements:
        assert not crowd.settled
        crowd.measured(pace, on_gpu=True, memory_share=memory_share)
        chosen.append(crowd.workers)

    assert chosen == workers and crowd.settled


def test_a_pace_leaves_out_start_up_and_the_trial_in_hand():
    stopwatch = Stopwatch()
    for seeds, seconds in [(0, 5), (1, 30), (1, 45)]:
        stopwatch.see(seeds, seconds)
    assert stopwatch.pace is None

    stopwatch.see(2, 50)

    assert stopwatch.pace == 1 / 20


def test_a_fault_that_the_synchronise_finds_is_reported_over_a_failed_assert(tmp_path):
    # In place of the library's own call, which needs a device.
    conftest = f"""
        import os, types

        def synchronize():
            if os.environ["SEED"] == "1":
                raise {FAULT}

        def pytest_sessionstart(session):
            plugins = session.config.pluginmanager.get_plugins()
            [probe] = [plugin for plugin in plugins if type(plugin).__name__ == "Cuda"]
            probe.torch = types.SimpleNamespace(cuda=types.SimpleNamespace(synchronize=synchronize))
    """
    project = Project(tmp_path, "def test_it(): assert seed() not in (1, 2)", conftest=conftest)

    result = rerun(project.subject(seed_env=("SEED",)), range(4), gpus=gpus(1))

    assert kinds(result) == {"cuda_launch": (1,), "other": (2,)}
