"""That investigations and runners use the devices, which here exist only as values."""

import threading
from dataclasses import replace

import pytest

from analyzers.causes.signals import is_main_cause
from gpu_runner.agent.job import JobRun
from gpu_runner.devices.inventory import host_gpus
from gpu_runner.devices.probing import Health
from gpu_runner.experiments.switches import try_switch
from gpu_runner.investigation.investigate import investigate
from tests.support.gpus import device
from tests.support.instruments import instruments_for
from tests.support.trials import Project
from tests.support.workspaces import Origin, make_host, make_job

FAULT = 'raise RuntimeError("CUDA error: an illegal memory access was encountered")'


@pytest.fixture
def canary_says(monkeypatch):
    """Gives this host one GPU. The list holds the canary's coming faults; after those it passes."""
    faults = []
    monkeypatch.setattr(host_gpus(), "devices", (device(0),))
    monkeypatch.setattr(host_gpus(), "canaries", lambda _: [Health(faults.pop(0) if faults else None)])
    return faults


def run_job(tmp_path, body):
    origin = Origin(tmp_path / "origin")
    origin.commit({"test_kernel.py": f"import os, pytest\ndef test_kernel():\n    {body}"})
    host = make_host(tmp_path / "work", sandboxed=False)
    host.folders.reset_job()
    return JobRun(make_job(origin.source()), host, 1, lambda *_: None).outcome()


def test_a_gpu_that_fails_the_canary_before_a_job_is_hidden_and_reported(tmp_path, canary_says):
    canary_says.append("it hung")

    outcome = run_job(tmp_path, 'os.environ["CUDA_VISIBLE_DEVICES"] or pytest.skip("no CUDA device")')

    assert (outcome.problem, outcome.devices) == ("needs_gpu", (device(0, fault="it hung"),))


def test_a_gpu_that_falls_sick_in_a_job_is_the_problem_and_the_test_is_not(tmp_path, canary_says):
    canary_says += [None, "it hung"]

    outcome = run_job(tmp_path, FAULT)

    assert (outcome.problem, outcome.rerun, outcome.devices[0].fault) == ("device", None, "it hung")


def test_an_investigation_replays_a_cuda_fault_with_blocking_launches(tmp_path, canary_says):
    source = """
        def test_it():
            if seed() % 10 == 1 and not os.environ.get("CUDA_LAUNCH_BLOCKING"):
                raise RuntimeError("CUDA error: invalid configuration argument")
    """
    stop, stages = threading.Event(), []

    def on_stage(stage):
        if "replaying the CUDA fault" in stages:
            stop.set()
        stages.append(stage)

    found = investigate(Project(tmp_path, source).subject(seed_env=("SEED",)), stop=stop, on_stage=on_stage)

    [blocking] = [experiment for experiment in found.experiments if experiment.name == "launch_blocking"]
    assert "seed 1 passes" in blocking.finding and "gpu model" in found.rerun.versions


@pytest.mark.parametrize("cured", [True, False])
def test_beside_prebuilt_kernels_only_a_cure_counts_as_an_fma_result(tmp_path, cured):
    # It leaves the evidence that a build by nvcc and a call into cuBLAS would.
    source = f"""
        def test_it():
            flags = os.environ.get("NVCC_APPEND_FLAGS", "")
            if "--fmad=false" in flags:
                open(flags.split()[-1], "w").write("k.cu , cicc , k.ii")
                open(flags.split()[-1].replace("/nvcc", "/notes"), "w").write("uses cublas")
            assert seed() % 10 or ({cured} and flags)
    """
    with instruments_for(Project(tmp_path, source).subject(seed_env=("SEED",))) as instruments:
        run = replace(instruments.lab.run(range(200), 1), versions={"gpu model": "A100"})
        switched = try_switch(instruments, run, "fma")

    assert (is_main_cause(switched), switched.flags) == ((True, ("--fmad=false",)) if cured else (False, ()))
    assert cured or "cuBLAS" in switched.obstacle
