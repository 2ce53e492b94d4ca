"""The files in deploy/, under their own tools. No image is built and no unit is started."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
import requests
import yaml

from bot.admin.supervisor import STOP_SECONDS
from bot.cli import main
from tests.standin import GitHub
from tests.support.service import ServedBot, free_address
from tests.support.system import ROOT, clean_environment, needs, wait_for
from tests.support.workspaces import Origin

DEPLOY = ROOT / "deploy"
WORKFLOWS = sorted([*DEPLOY.glob("workflows/*"), *ROOT.glob(".github/workflows/*")])
SYSTEMD = needs("systemd-analyze", "systemd")
# Of 100, where an unconfined service scores 96.
MOST_EXPOSURE = {"numflake.service": 20, "numflake-runner.service": 40}
DOMAIN = "numflake.example.org"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def instructions(dockerfile):
    lines = (DEPLOY / dockerfile).read_text().replace("\\\n", " ").splitlines()
    return dict(line.split(" ", 1) for line in lines if line[:1].isupper())


def options_of(program, command, *args):
    """Raises where the command line would be refused."""
    assert program.endswith("numflake")
    return main.get_command(None, command).make_context(command, list(args)).params


@pytest.fixture(scope="module")
def services():
    done = run(
        *(
            "docker-compose",
            "--file",
            DEPLOY / "compose.yaml",
            "--profile",
            "*",
            "config",
            "--format",
            "json",
        ),
        env=clean_environment(NUMFLAKE_DOMAIN=DOMAIN),
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@needs("actionlint", "actionlint")
@needs("shellcheck", "shellcheck")
@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda path: path.name)
def test_each_workflow_passes_actionlint(workflow):
    done = run("actionlint", workflow)

    assert (done.returncode, done.stdout) == (0, "")


def test_no_workflow_advice_or_manual_names_an_action_that_runs_on_node_20():
    first_on_node_24 = {"checkout": 5, "setup-python": 6, "upload-artifact": 6, "setup-micromamba": 3}
    files = [*WORKFLOWS, ROOT / "bot/admin/setup/advice.py", ROOT / "README.md", *ROOT.glob("docs/*.md")]

    used = {one for file in files for one in re.findall(r"uses: \S+/(\S+)@v(\d+)", file.read_text())}

    assert used and all(int(major) >= first_on_node_24[action] for action, major in used), used


def installed(tmp_path):
    """The variables of a job, in place of its install steps."""
    (tmp_path / "numflake").symlink_to(sys.prefix)
    return clean_environment(
        RUNNER_TEMP=tmp_path,
        GITHUB_STEP_SUMMARY=tmp_path / "summary.md",
        PATH=f"{sys.prefix}/bin:{os.environ['PATH']}",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD=1,
    )


@pytest.mark.parametrize(("then", "standing"), [("", "not flaky"), ("rm test_ops.py", "numeric")])
def test_the_summary_workflow_explains_a_red_run_once(tmp_path, then, standing):
    [job] = yaml.safe_load((DEPLOY / "workflows" / "numflake-summary.yml").read_text())["jobs"].values()
    scripts = {step.get("name"): step.get("run") for step in job["steps"]}
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "test_ops.py").write_text(
        "import pytest\ndef test_sum():\n    assert 1.0 == pytest.approx(2.0)\n"
    )
    env = installed(tmp_path)

    statuses = [
        run("bash", "-e", "-c", script, cwd=tmp_path / "project", env=env).returncode
        for script in (scripts["Test"], then, scripts["Name the failures"], scripts["Find their causes"])
    ]

    headlines = re.findall(r"^\*\*numflake\*\* · (.*)", (tmp_path / "summary.md").read_text(), re.MULTILINE)
    assert statuses == [1, 0, 0, 0]
    [headline] = headlines
    assert headline.startswith("1 test failed") and standing in headline


def test_the_audit_workflow_fails_on_a_new_flake_and_keeps_a_patch_that_git_takes(tmp_path):
    [job] = yaml.safe_load((DEPLOY / "workflows" / "numflake-audit.yml").read_text())["jobs"].values()
    [script] = [step["run"] for step in job["steps"] if step.get("name", "").startswith("Audit")]
    origin, old = Origin(tmp_path / "project"), "import math, random\n\ndef test_old():\n    assert 0\n"
    new = """
def test_new():
    values = [random.random() for _ in range(32)]
    assert abs(math.fsum(values) - (values[0] + math.fsum(values[1:]))) < 1e-15
"""
    origin.commit({"test_ops.py": old})
    origin.commit({"test_ops.py": old + new})
    env = installed(tmp_path)

    done = run("bash", "-e", "-c", script, cwd=origin.path, env=env)

    assert done.returncode == 1, done.stderr
    assert re.search("1 test audited in .*: 1 flaky", (tmp_path / "summary.md").read_text())
    origin.git("am", "numflake.patch")
    assert origin.git("log", "-1", "--format=%s") == "Fix test_new"


@needs("docker-compose", "docker-compose")
def test_compose_publishes_only_the_proxy_and_confines_every_container(services):
    assert [name for name, one in services.items() if "ports" in one] == ["proxy"]
    for one in services.values():
        assert one["read_only"] and one["cap_drop"] == ["ALL"] and not one.get("privileged")
        assert int(one["stop_grace_period"].removesuffix("s")) > STOP_SECONDS
    assert services["service"]["volumes"][0]["target"] == instructions("Dockerfile")["VOLUME"]


@needs("docker-compose", "docker-compose")
@pytest.mark.parametrize("name", ["gpu-runner", "cpu-runner"])
def test_a_runner_container_reaches_the_service_only_through_tls(services, name):
    runner = services[name]

    options = options_of(*json.loads(instructions("runner.Dockerfile")["ENTRYPOINT"]), *runner["command"])

    assert options["url"] == f"https://{DOMAIN}" and not options["no_sandbox"]
    assert not runner["networks"].keys() & services["service"]["networks"].keys()
    assert ("nvidia" in json.dumps(runner.get("deploy"))) == (name == "gpu-runner")


def test_the_images_run_as_two_users_neither_of_them_root():
    service, runner = instructions("Dockerfile"), instructions("runner.Dockerfile")

    assert 0 < int(service["USER"]) != int(runner["USER"]) > 0
    options = options_of(*json.loads(service["ENTRYPOINT"]), *json.loads(service["CMD"]))
    assert options["bind"] == f"0.0.0.0:{service['EXPOSE']}"


@SYSTEMD
@pytest.mark.parametrize("name", MOST_EXPOSURE)
def test_each_unit_is_valid_and_hardened(tmp_path, name):
    text = (DEPLOY / "systemd" / name).read_text()
    if name == "numflake-runner.service":
        text += (DEPLOY / "systemd" / "numflake-runner-ray.conf").read_text()
    # `verify` wants each program to exist.
    (tmp_path / name).write_text(re.sub(r"(?m)^(ExecStart\w*=[-+]*)\S+", rf"\1{shutil.which('true')}", text))

    verified = run("systemd-analyze", "verify", tmp_path / name)
    scored = run(
        "systemd-analyze", "security", "--offline=true", f"--threshold={MOST_EXPOSURE[name]}", tmp_path / name
    )

    assert verified.returncode == 0 and name not in verified.stderr
    assert scored.returncode == 0, scored.stdout


@pytest.mark.parametrize("name", MOST_EXPOSURE)
def test_each_unit_starts_a_real_command_as_a_declared_user(name):
    text = (DEPLOY / "systemd" / name).read_text().replace("\\\n", " ")
    settings = dict(re.findall(r"(?m)^(\w+)=(.*)", text))

    assert (
        options_of(*shlex.split(settings["ExecStart"].replace("$RUNNER_OPTIONS", "")))["no_sandbox"] is False
    )
    assert f"\nu {settings['User']} " in (DEPLOY / "systemd" / "numflake.sysusers").read_text()


@needs("caddy", "caddy")
def test_the_proxy_passes_on_every_answer_and_keeps_the_metrics_in(tmp_path):
    url = f"http://{free_address()}"
    # Plain HTTP, so that no certificate authority is asked, and with no fixed port for Caddy's own API.
    (tmp_path / "Caddyfile").write_text(
        "{\nadmin off\nauto_https off\ndefault_bind 127.0.0.1\n}\n" + (DEPLOY / "Caddyfile").read_text()
    )

    def metrics():
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/metrics").status_code

    with GitHub(tmp_path / "github") as github, ServedBot(github, tmp_path, "--runner", "none") as bot:
        env = {"HOME": str(tmp_path), "NUMFLAKE_DOMAIN": url, "NUMFLAKE_UPSTREAM": bot.url}
        proxy = subprocess.Popen([shutil.which("caddy"), "run"], cwd=tmp_path, env=env)
        try:
            assert wait_for(metrics, "the proxy to start") == 404
            github.webhook_url = f"{url}/webhook"
            assert github.deliver(github.create_repository().finish_run()) == 202
            # A connection that is never kept cannot be closed just as the proxy reuses it.
            assert requests.get(f"{bot.url}/healthz").headers["Connection"] == "close"
            refused = (requests.post(f"{url}/api/v1/reports", data=bytes(5 << 20)) for _ in range(20))
            assert {answer.status_code for answer in refused} == {401}
        finally:
            proxy.kill()
            proxy.wait()
