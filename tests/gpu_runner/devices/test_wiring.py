"""That investigations and runners use the devices, which here exist only as values."""

import os
import threading
from dataclasses import replace

import pytest

from analyzers.causes.signals import is_main_cause
from gpu_runner.agent.job import JobRun
from gpu_runner.devices import gpu_rerun
from gpu_runner.devices.inventory import host_gpus
from gpu_runner.devices.probing import Health
from gpu_runner.experiments import rate
from gpu_runner.experiments.switches import try_switch
from gpu_runner.investigation.investigate import investigate
from gpu_runner.trials.session import Session
from tests.support.gpus import device
from tests.support.instruments import instruments_for
from tests.support.trials import LIBRARIES_PYTHON, Project, counts
from tests.support.workspaces import Origin, make_host, make_job

FAULT = 'raise RuntimeError("CUDA error: an illegal memory access was encountered")'
USES_THE_GPU = """
    import sys

    sys.modules["_numflake_harness.on_gpu"].mapped_files = lambda: "/dev/nvidia-uvm"
"""
SANITIZER = """#!/bin/sh
tool=$2
while [ "$1" != --log-file ]; do shift; done
[ $tool = racecheck ] && cat > "$2" <<END
========= Error: Race reported between Write access at total+0x10 in ops.cu:3
=========     and Read access at total+0x20 in ops.cu:4 [2 hazards]
END
shift 2
exec "$@"
"""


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
        ran = replace(instruments.executor.run(range(200), 1), versions={"gpu model": "A100"})
        switched = try_switch(instruments, ran, "fma")

    assert (is_main_cause(switched), switched.flags) == ((True, ("--fmad=false",)) if cured else (False, ()))
    assert cured or "cuBLAS" in switched.obstacle


def test_a_race_on_a_gpu_is_tried_with_blocking_launches_and_under_the_sanitizer(
    tmp_path, canary_says, monkeypatch
):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text(SANITIZER)
    sanitizer.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    source = """
        import hashlib

        def test_it():
            with open(os.environ["SEEN"], "ab") as turns:
                turns.write(b".")
                is_late = hashlib.sha1(b"%d" % turns.tell()).digest()[0] < 50
            assert not is_late or os.environ.get("CUDA_LAUNCH_BLOCKING")
    """
    monkeypatch.setattr(rate, "MOST_TRIALS", 300)

    found = investigate(Project(tmp_path, source, conftest=USES_THE_GPU).subject(), budget=3000)

    assert (found.headline, found.fix) == ("real bug: a synchronisation is missing", None)
    assert "`total` at `ops.cu:3` and `ops.cu:4`" in found.explanation
    assert found.experiments[-1].finding == "compute-sanitizer checked nothing: it gave no report."


@pytest.mark.libraries
def test_triton_tunes_a_kernel_once_for_all_of_a_commands_processes(tmp_path, canary_says, monkeypatch):
    # The real autotuner and its cache, with no launch.
    source = """
        import types
        import triton
        from triton.backends.compiler import GPUTarget

        target = GPUTarget("cuda", 80, 32)
        triton.runtime.driver.set_active(types.SimpleNamespace(get_current_target=lambda: target))
        triton.JITFunction.run = lambda *args, **kwargs: None

        def timing(launch, quantiles):
            see("timed")
            return [1.0] * 3

        @triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2)], ["n"], do_bench=timing)
        @triton.jit
        def kernel(n):
            pass

        def test_it():
            kernel[(1,)](8)
    """
    project = Project(tmp_path, source)
    subject = project.subject(python=LIBRARIES_PYTHON, env={"TRITON_CACHE_DIR": str(tmp_path / "cache")})

    with Session(subject) as session:
        results = [gpu_rerun.rerun(subject, [0], session=given) for given in (session, session, None)]
    assert [counts(result) for result in results] == [(1, 0, 0)] * 3 and len(project.seen) == 2

    monkeypatch.setattr(gpu_rerun, "_TUNING", "a later command")
    gpu_rerun.rerun(subject, [0])
    assert len(project.seen) == 4


def test_jax_is_kept_from_taking_most_of_the_gpu(tmp_path, canary_says):
    project = Project(tmp_path, 'def test_it(): see(os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"])')

    gpu_rerun.rerun(project.subject(), [0])

    assert project.seen == [["false"]]
