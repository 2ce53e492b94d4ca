"""Real git repositories, and the runner's workspaces made from them."""

import functools
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from analyzers.triage import CaseName
from gpu_runner.protocol import Job, Recipe, Source, Work
from gpu_runner.sandbox.interpreter import inspect_interpreter
from gpu_runner.sandbox.launcher import Isolation
from gpu_runner.trials.steps import run_step
from gpu_runner.trials.subject import Launch
from gpu_runner.workspace.folders import Folders
from gpu_runner.workspace.prepare import Host, Preparation
from tests.support.system import needs

needs_sandbox = needs("bwrap", "bubblewrap")
SITE = '"$(echo "$VIRTUAL_ENV"/lib/*/site-packages)"'
# The plugins installed beside numflake would double the time that each pytest takes to start.
NO_PLUGINS = ("--disable-plugin-autoload",)
inspected = functools.cache(inspect_interpreter)


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text))


@dataclass
class Origin:
    """A repository for a runner to fetch from."""

    path: Path

    def __post_init__(self):
        self.path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        command = ["git", *identity, *map(str, args)]
        return subprocess.run(
            command, cwd=self.path, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, files):
        write_files(self.path, files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def source(self, **changes):
        fields = {"repository_id": 1, "clone_url": str(self.path), "commit": self.git("rev-parse", "HEAD")}
        return Source(**fields | changes)


def make_host(work_dir, python=sys.executable, **isolation):
    isolation["hidden"] = (work_dir, *isolation.get("hidden", ()))
    return Host(Folders(work_dir / "0"), inspected(python), Isolation(**isolation))


def preparation(host, source, *, token=None, stages=None, **recipe):
    host.folders.reset_job()
    on_stage = [].append if stages is None else stages.append
    return Preparation(host, source, Recipe(**recipe), token, on_stage)


def prepare(host, source, **options):
    return preparation(host, source, **options).workspace()


def make_job(source, test="test_kernel", *, recipe=None, resume=None, **work):
    recipe = Recipe(pytest_args=NO_PLUGINS, **recipe or {})
    fields = {"task": "rerun", "source": source, "recipe": recipe, "case": CaseName("", test), "trials": 3}
    return Job(id=7, lease="lease", work=Work(**fields | work), resume=resume)


def shell(workspace, script):
    """What a script prints when it runs as a trial would."""
    return run_step(workspace.launcher, Launch(("/bin/sh", "-c", script), workspace.cwd, {}), 120).log.strip()


def bare_python(folder):
    """An interpreter for a test to install things into, with pytest. Returns it and its site folder."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [site] = folder.glob("lib/*/site-packages")
    (site / "zz_ours.pth").write_text("\n".join(map(str, inspected(sys.executable).sites)))
    return folder / "bin" / "python", site
