import os
import sys

import psutil

from benchmarks import gpu_examples, gpu_report
from benchmarks.gpu_report import Step
from tests.support.system import ROOT, wait_for


def shell(name, script, seconds=600):
    return Step(name, seconds, ("sh", "-c", script))


def written(tmp_path, *plan):
    path = tmp_path / "build" / "report.md"
    outcomes = gpu_report.report(plan, path, os.environ)
    return [outcome.verdict for outcome in outcomes], path.read_text(encoding="utf-8")


def test_the_limits_add_up_to_less_than_eight_minutes(tmp_path):
    asking_the_host = 2 * (gpu_report.GRACE_SECONDS + 2)
    assert asking_the_host + sum(step.seconds for step in gpu_report.steps(tmp_path, None)) < 480


def test_it_goes_on_past_a_failure_and_keeps_each_steps_output(tmp_path):
    verdicts, text = written(
        tmp_path,
        shell("fails", r"printf 'no \377 ```card' >&2; exit 3"),
        Step("absent", 600, (str(tmp_path / "absent"),)),
        shell("has no work", "exit 77"),
        shell("has no card", "echo 15 skipped in 0.21s"),
        shell("passes", f"grep 'not run' {tmp_path}/build/report.md; seq 100000"),
    )

    assert verdicts == ["failed", "failed", "skipped", "skipped", "passed"]
    assert "````text\n$ sh -c" in text and "no � ```card\n````" in text
    assert "\n| passes | not run | |\n1\n" in text and "characters left out" in text and "\n100000\n" in text
    assert "- Card, memory, compute capability, driver: " in text and "pytest " in text


def test_a_step_that_hangs_is_ended_with_what_it_started(tmp_path, monkeypatch):
    monkeypatch.setattr(gpu_report, "GRACE_SECONDS", 1.1)
    hangs = shell("hangs", "trap '' INT; sleep 654 & wait", 1.6)

    verdicts, _ = written(tmp_path, hangs, shell("next", "true"))

    assert verdicts == ["timed out", "passed"]
    wait_for(
        lambda: all(one.info["cmdline"] != ["sleep", "654"] for one in psutil.process_iter(["cmdline"])),
        "the step's child to end",
    )


def test_secrets_logins_and_the_home_folder_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "hunter2hunter2")
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("INDEX", "https://ada:p@ss@example.org/simple")

    _, text = written(tmp_path, shell("talks", "echo $HUB_TOKEN $HOME/x $INDEX $PWD/x"))

    assert "\n[HUB_TOKEN] ~/x https://[login]@example.org/simple ./x\n" in text


def test_every_example_has_a_cause_and_the_first_four_cover_each_library(monkeypatch):
    monkeypatch.setattr(gpu_examples, "installed", lambda _, libraries: libraries)
    monkeypatch.setattr(gpu_examples.host_gpus(), "devices", ("a card",))
    tests, folder = gpu_examples.runnable(sys.executable), ROOT / "examples" / "gpu"
    defined = sum(file.read_text().count("\ndef test_") for file in folder.glob("test_*.py"))

    assert len(set(tests)) == len(tests) == defined
    assert len({test.partition("::")[0] for test in tests[:4]}) == 4
    assert all(f"`{name}`" in (folder / "README.md").read_text() for name in gpu_examples.CAUSES)
