import shutil
import subprocess
import sys
import sysconfig

import pytest

from analyzers.triage import CaseName
from gpu_runner.agent.job import JobRun
from tests.support.system import needs
from tests.support.workspaces import SITE, bare_python, make_host, make_job, needs_sandbox, write_files

pytestmark = needs_sandbox
TEST = {"tests/test_kernel.py": "import kernel\n\ndef test_kernel():\n    assert kernel.VERSION == 'new'\n"}
NEW, STALE = "VERSION = 'new'\n", "VERSION = 'stale'\n"
ONE_IN_FOUR = {"test_kernel.py": "import random\n\ndef test_kernel():\n    assert random.random() > 0.25\n"}
EXTENSION = """
    #include <Python.h>
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
    PyMODINIT_FUNC PyInit__fast(void) {
        PyObject *made = PyModule_Create(&module);
        PyModule_AddStringConstant(made, "VERSION", "%s");
        return made;
    }
"""


@pytest.fixture
def run(tmp_path):
    def outcome(job, python=sys.executable):
        host = make_host(tmp_path / "work", python)
        host.folders.reset_job()
        return JobRun(job, host, 1, lambda stage, checkpoint: None).outcome()

    return outcome


def test_a_streak_that_leaked_state_causes_is_counted_again_in_isolation(origin, run):
    leaky = "calls = []\n\ndef test_kernel():\n    calls.append(1)\n    assert len(calls) < 3\n"
    origin.commit({"test_kernel.py": leaky})

    result = run(make_job(origin.source(), trials=20)).rerun
    assert (result.trials, result.failures, result.isolated) == (20, 0, True)


def test_a_resumed_rerun_equals_one_that_was_never_interrupted(origin, run):
    commit = origin.commit(ONE_IN_FOUR)
    case = CaseName("test_kernel", "test_kernel")
    whole = run(make_job(origin.source(), case=case, first_seed=5, trials=60))
    begun = run(make_job(origin.source(), first_seed=5, trials=25))
    resumed = run(make_job(origin.source(), first_seed=5, trials=60, resume=begun))
    assert (resumed.tested_commit, resumed.code_from_commit) == (commit, True)
    assert (resumed.rerun.first_seed, resumed.rerun.trials, resumed.rerun.partial) == (5, 60, False)
    assert resumed.rerun.failing_seeds == whole.rerun.failing_seeds
    assert 0 < begun.rerun.failures < resumed.rerun.failures == whole.rerun.failures

    lost_merge = begun.model_copy(update={"tested_commit": "1" * 40})
    restarted = run(make_job(origin.source(merge_commit="1" * 40), trials=2, resume=lost_merge))
    assert (restarted.tested_commit, restarted.rerun.trials) == (commit, 2)


@pytest.mark.parametrize("package", ["kernel", "src/kernel"])
def test_the_checkout_is_imported_ahead_of_a_stale_wheel(origin, run, tmp_path, package):
    python, site = bare_python(tmp_path / "venv")
    write_files(site, {"kernel/__init__.py": STALE})
    origin.commit(TEST | {f"{package}/__init__.py": NEW})
    outcome = run(make_job(origin.source()), python)
    assert (outcome.rerun.failures, outcome.code_from_commit) == (0, True)


def test_a_stale_wheel_of_a_compiled_project_is_named_until_a_build_replaces_it(origin, run, tmp_path):
    python, site = bare_python(tmp_path / "venv")
    write_files(site, {"kernel/__init__.py": STALE})
    origin.commit(TEST | {"kernel/__init__.py": "from kernel.generated import VERSION"})

    stale = run(make_job(origin.source()), python)
    assert (stale.rerun.failures, stale.code_from_commit) == (3, False)
    assert stale.foreign_modules == {"kernel": str(site / "kernel/__init__.py")}

    build = f"""cp -r kernel {SITE}; echo "{NEW}" > {SITE}/kernel/generated.py"""
    for _ in ("built", "from the cache"):
        built = run(make_job(origin.source(), recipe={"build": build}), python)
        assert (built.rerun.failures, built.code_from_commit, built.foreign_modules) == (0, True, {})


def test_a_copy_that_set_up_installed_from_elsewhere_is_not_this_commits(origin, run):
    origin.commit(TEST | {"bindings/py/kernel/__init__.py": NEW})
    recipe = {"setup": f"""echo "{STALE}" > {SITE}/kernel.py""", "build": "true"}
    outcome = run(make_job(origin.source(), recipe=recipe))
    assert (outcome.code_from_commit, list(outcome.foreign_modules)) == (False, ["kernel"])


def test_an_editable_install_that_points_elsewhere_is_named(origin, run, tmp_path):
    python, site = bare_python(tmp_path / "venv")
    write_files(tmp_path, {"old-clone/kernel/__init__.py": STALE})
    write_files(site, {"__editable__.kernel.pth": str(tmp_path / "old-clone")})
    origin.commit(TEST | {"bindings/py/kernel/__init__.py": NEW})
    outcome = run(make_job(origin.source()), python)
    assert outcome.foreign_modules == {"kernel": str(tmp_path / "old-clone/kernel/__init__.py")}


@needs("gcc", "gcc")
def test_a_stale_compiled_extension_under_fresh_python_code_is_named(origin, run, tmp_path):
    python, site = bare_python(tmp_path / "venv")
    write_files(tmp_path, {"stale.c": EXTENSION % "stale"})
    compile_ = ["gcc", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}"]
    subprocess.run([*compile_, tmp_path / "stale.c", "-o", site / "_fast.so"], check=True)
    shutil.copy(site / "_fast.so", site / "libkernel.so")
    loads = f"""
        import ctypes
        from _fast import VERSION
        if VERSION == "stale":
            ctypes.CDLL("{site}/libkernel.so")
    """
    origin.commit(TEST | {"kernel/__init__.py": loads, "csrc/fast.c": EXTENSION % "new"})

    stale = run(make_job(origin.source()), python)
    assert stale.code_from_commit is False
    assert stale.foreign_modules == {"_fast": f"{site}/_fast.so", "libkernel.so": f"{site}/libkernel.so"}

    built = run(
        make_job(origin.source(), recipe={"build": " ".join([*compile_, "csrc/fast.c -o _fast.so"])}), python
    )
    assert (built.rerun.failures, built.code_from_commit) == (0, True)


def test_an_investigation_runs_in_the_sandbox_and_names_the_commit(origin, run):
    commit = origin.commit(TEST | {"src/kernel/__init__.py": STALE})
    outcome = run(make_job(origin.source(), task="investigate", budget_seconds=600))
    assert (outcome.problem, outcome.tested_commit, outcome.code_from_commit) == (None, commit, True)
    assert (outcome.investigation.cause, outcome.investigation.flaky) == ("broken", False)


def test_a_command_counts_as_this_commits_code_only_if_it_was_built_from_it(origin, run):
    origin.commit({"pool.c": "", "check.sh": "echo ran; test $1 -ne 1"})
    build = "(echo '#!/bin/sh'; cat check.sh) > check; chmod +x check"
    built = run(make_job(origin.source(), recipe={"build": build, "command": "./check {seed}"}))
    assert (built.rerun.failing_seeds, built.code_from_commit) == ((1,), True)
    unbuilt = run(make_job(origin.source(), recipe={"command": "sh check.sh {seed}"}))
    assert (unbuilt.rerun.failing_seeds, unbuilt.code_from_commit) == ((1,), False)


@pytest.mark.parametrize(
    "body",
    [
        "def test_kernel():\n    pytest.skip('CUDA is not available')",
        "def test_kernel():\n    raise RuntimeError('No CUDA GPUs are available')",
        "pytest.skip('needs a GPU', allow_module_level=True)",
        "raise RuntimeError('Found no NVIDIA driver on your system')",
    ],
    ids=["skips", "fails", "its module skips", "its module fails"],
)
def test_a_test_that_wants_a_gpu_gets_no_rate_on_a_host_without_one(origin, run, body):
    origin.commit({"test_kernel.py": f"import pytest\n{body}\n"})
    outcome = run(make_job(origin.source(), case=CaseName("test_kernel", "test_kernel")))
    assert (outcome.problem, outcome.rerun) == ("needs_gpu", None)


def test_a_skip_for_another_reason_is_only_a_skip(origin, run):
    origin.commit({"test_kernel.py": "import pytest\ndef test_kernel():\n    pytest.skip('Windows only')"})
    outcome = run(make_job(origin.source()))
    assert (outcome.problem, outcome.rerun.trials, outcome.rerun.skipped) == (None, 0, 3)


def test_a_test_that_this_commit_lacks_is_told_from_one_that_cannot_import(origin, run):
    commit = origin.commit(ONE_IN_FOUR)
    absent = run(make_job(origin.source(), "test_added_later"))
    assert (absent.problem, absent.tested_commit) == ("no_such_test", commit)

    origin.commit({"test_kernel.py": "import absent_dependency"})
    broken = run(make_job(origin.source(), case=CaseName("test_kernel", "test_kernel")))
    assert broken.problem == "setup"
    assert "`setup`" in broken.detail
    assert "absent_dependency" in broken.log
