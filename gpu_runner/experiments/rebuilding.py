"""Builds a scratch copy of the project, through compilers that add a flag."""

import os
import shlex
import stat
import time
from dataclasses import replace

from analyzers.explanations.figures import code
from analyzers.fixes.languages import language_of
from analyzers.words import shorten
from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.scratch import Scratch, inside
from gpu_runner.trees import walk_files
from gpu_runner.trials.steps import run_step
from gpu_runner.trials.subject import Launch, Subject

BUILD_SECONDS = 1800.0
_COMPILERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "gfortran")
# It logs only a call that names a source file, since asking for the version compiles nothing.
_SHIM = """#!/bin/sh
PATH={path}
for word in "$@"; do
    case $word in *.c|*.cc|*.cpp|*.cxx|*.C|*.f|*.f90|*.F90|-) echo >> {log} ;; esac
done
exec {compiler} "$@" {flags}
"""


def has_compiled(scratch: Scratch) -> bool:
    log = inside(scratch.folder, scratch.folder / "compiled")
    return bool(log and log.is_file())


def rebuild(
    executor: TrialExecutor, scratch: Scratch, flags: str, build: str | None
) -> tuple[Subject, str | None]:
    """Put compilers that add the flags first on the path, and build. Returns the subject, and any problem."""
    subject, shims = scratch.subject, scratch.folder / "bin"
    inherited = subject.launcher.prepare(Launch((subject.python,), subject.cwd, subject.env))[1]
    path = inherited.get("PATH", os.defpath)
    cache = str(scratch.folder / "cache")
    env = {
        **subject.env,
        "PATH": f"{shims}{os.pathsep}{path}",
        "XDG_CACHE_HOME": cache,
        "CCACHE_DISABLE": "1",
    }
    env |= {"TORCH_EXTENSIONS_DIR": cache}
    env |= {name: f"{inherited.get(name, '')} {flags}".strip() for name in ("CFLAGS", "CXXFLAGS") if flags}
    folders = [folder for folder in path.split(os.pathsep) if os.path.isdir(folder)]
    prefixed = [f"{os.uname().machine}-linux-gnu-{name}" for name in ("gcc", "g++")]
    # A shim for a compiler that is absent would make a build choose it.
    commands = {n: n for n in (*_COMPILERS, *prefixed) if any(os.path.lexists(f"{f}/{n}") for f in folders)}
    for name in ("CC", "CXX"):
        if inherited.get(name):
            commands[f"numflake-{name}"], env[name] = inherited[name], str(shims / f"numflake-{name}")
    shims.mkdir()
    for name, compiler in commands.items():
        log = shlex.quote(str(scratch.folder / "compiled"))
        (shims / name).write_text(
            _SHIM.format(path=shlex.quote(path), log=log, compiler=compiler, flags=flags)
        )
        (shims / name).chmod(0o755)
    subject = replace(subject, env=env)
    if subject.command is not None:
        # A program has no suffix to be left out by, so `make` has to see that it is out of date.
        for path, status in walk_files(scratch.root):
            if language_of(path) and stat.S_ISREG(status.st_mode):
                os.utime(scratch.root / path, follow_symlinks=False)
    return subject, run_build(executor, subject, scratch, build) if build else None


def run_build(executor: TrialExecutor, subject: Subject, scratch: Scratch, command: str) -> str | None:
    executor.stage("building a copy")
    began = time.monotonic()
    launch = Launch(("/bin/sh", "-c", command), scratch.root, subject.env)
    built = run_step(subject.launcher, launch, BUILD_SECONDS, executor.stop)
    executor.extend(time.monotonic() - began)
    if built.status is None:
        return "the build did not finish"
    if not built.status:
        return None
    lines = built.log.replace(f"{scratch.root}{os.sep}", "").strip().splitlines()
    first = next((line for line in lines if "error" in line.lower()), "".join(lines[-1:]))
    said = f" ({code(shorten(first.strip(), 160))})" if first else ""
    return f"the build command exited with {built.status} in a fresh copy{said}"
