"""From a commit to a workspace: check out, set up and build, or restore what an earlier job did."""

import os
import re
import shlex
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from gpu_runner.protocol import Recipe, Source
from gpu_runner.sandbox.interpreter import Interpreter
from gpu_runner.sandbox.launcher import Isolation, JobLauncher
from gpu_runner.trees import remove_tree, walk_files
from gpu_runner.trials.steps import run_step
from gpu_runner.trials.subject import Launch
from gpu_runner.workspace import environment
from gpu_runner.workspace.cache import Cache, cache_key
from gpu_runner.workspace.errors import JobProblem
from gpu_runner.workspace.folders import Folders
from gpu_runner.workspace.git import GitStore
from gpu_runner.workspace.project import read_project
from gpu_runner.workspace.provenance import Provenance, installed_modules
from gpu_runner.workspace.reads import ReadWatch

# In the sandbox, since a recursive clone has been a way to run code, and with no token.
_UPDATE_SUBMODULES = (
    *("git", "-c", "url.https://github.com/.insteadOf=git@github.com:"),
    *("submodule", "update", "--init", "--recursive"),
)
_SHELL = ("/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh", "-ec")
# An experiment has no network and must leave the environment alone. To pip, this 0 turns isolation off.
_PIP_WITHOUT_INSTALLING = (
    'PIP_PREFIX="$TMPDIR/pip" PIP_IGNORE_INSTALLED=1 PIP_NO_DEPS=1 PIP_NO_BUILD_ISOLATION=0'
)
# How the C library, curl and HTTP name a network that is down, whichever installer passes that on.
_OUTAGE = re.compile(
    "Temporary failure (in name resolution|resolving)|Could not resolve host|Network is unreachable"
    "|Connection (refused|reset|timed out)|Read timed out|Bad Gateway|Service Unavailable|Gateway Time-?out"
    r"|too many 5\d\d error"
)
_MANUAL = re.compile(r"(^|/)docs?/")
# Notes on a cached environment whose set-up command also installs or builds the project.
_TIED_TO_COMMIT = ["tied to its commit"]
_READS: TypeAdapter[set[str] | None] = TypeAdapter(set[str] | None)


@dataclass(frozen=True)
class Host:
    """What a runner brings to every job."""

    folders: Folders
    interpreter: Interpreter
    isolation: Isolation
    # The address of a Ray cluster that runs the trials of reruns.
    cluster: str | None = None


@dataclass(frozen=True)
class Workspace:
    cwd: Path
    python: Path
    launcher: JobLauncher
    # Empty where the project was installed from this commit.
    import_path: tuple[Path, ...]
    provenance: Provenance
    # Builds a copy of the checkout in place, from its top; None where the tests would not load that build.
    rebuild: str | None
    warnings: tuple[str, ...]


class Preparation:
    """Fetches when it is made, so that `commit` is known even if a later step fails."""

    def __init__(
        self, host: Host, source: Source, recipe: Recipe, token: str | None, on_stage: Callable[[str], None]
    ) -> None:
        self._host = host
        self._folders = host.folders
        self._recipe = recipe
        self._on_stage = on_stage
        self.cache = Cache(host.folders, source.repository_id, writable=source.trusted)
        self._has_env = bool(recipe.setup or recipe.build)
        self._warnings: list[str] = []
        self._watch: ReadWatch | None = None
        self._read_by_set_up: set[str] = set()
        self._read_by_build: set[str] | None = None
        on_stage("checking out")
        self._store = GitStore(
            (self.cache.root if source.trusted else host.folders.job) / "git", source, token
        )
        self.commit = self._store.fetch()
        self._project = read_project(self._store, self.commit, recipe.directory, recipe.setup)

    def earlier_texts(self, base: Source) -> dict[str, str]:
        """As the store gives them, by their paths from the folder that the tests run in."""
        texts = self._store.earlier_texts(self.commit, base)
        return {os.path.relpath(path, self._recipe.directory): text for path, text in texts.items()}

    @property
    def uninstalled(self) -> dict[str, str] | None:
        """With no `setup` or `build`, every commit gets the runner's own libraries, whatever it asks for."""
        files = self._project.dependencies.items()
        return None if self._has_env else {path: blob for path, blob in files if not _MANUAL.search(path)}

    def changed_since(self, commit: str) -> dict[str, str] | None:
        """As the store gives them. None where that commit is no longer there."""
        return self._store.changes(commit, self.commit) if self._store.holds(commit) else None

    def may_differ(self, commit: str, files_read: Collection[str] | None) -> bool:
        """Whether a job that read those files at that commit might go otherwise at this one."""
        changes = self.changed_since(commit)
        # A file's mere presence can matter, as a new conftest.py's does.
        return changes is None or any(
            how != "M" or files_read is None or path in files_read for path, how in changes.items()
        )

    def files_read(self) -> frozenset[str] | None:
        """By the set-up, the build and all that has run in the workspace. None where that is unknown."""
        # Trials on a cluster read their own copies.
        since = self._watch.read() if self._watch and not self._host.cluster else None
        return (
            None if since is None or self._read_by_build is None else frozenset(since | self._read_by_build)
        )

    def workspace(self) -> Workspace:
        folders, base = self._folders, self._host.interpreter
        key = cache_key("build", self.environment_key(), self.commit, self._recipe.build)
        # Trials see the environment read-only in a sandbox, so it can share its files with the cache.
        share_env = self._host.isolation.sandboxed
        built = self.cache.restore(key, share_env=share_env)
        if built is None:
            built = self._make()
            read = self._watch.read() if self._has_env and self._watch else set()
            self._read_by_build = None if read is None else read | self._read_by_set_up
            if (self._has_env or self._project.has_submodules) and not self._warnings:
                self.cache.save(
                    key, [folders.checkout, folders.env, folders.home], built, share_env=share_env
                )
                self.cache.write(f"{key}-reads", _READS.dump_json(self._read_by_build))
        else:
            with suppress(ValidationError):
                self._read_by_build = _READS.validate_json(self.cache.read(f"{key}-reads") or "")
        self._watch_reads()
        sites = environment.sites_of(folders.env)
        provenance = self._provenance(built, sites)
        copied = any(
            site / name / "__init__.py" in provenance.built for site in sites for name in provenance.modules
        )
        installed = copied or environment.project_files(folders.env, folders.checkout)
        roots = () if installed else self._project.import_roots
        return Workspace(
            cwd=self._directory(),
            python=environment.python_of(folders.env) if self._has_env else base.executable,
            launcher=job_launcher(self._host),
            import_path=tuple(folders.checkout / root for root in roots),
            provenance=provenance,
            rebuild=None if copied else self._rebuild_command(),
            warnings=tuple(self._warnings),
        )

    def _provenance(self, built: list[str], sites: list[Path]) -> Provenance:
        copies = installed_modules(self._project, [*sites, *self._host.interpreter.sites])
        unbuilt = not (self._recipe.build or built) and bool(self._project.compiled or copies)
        return Provenance(
            self._folders.checkout,
            modules=self._project.modules | copies,
            built=frozenset(self._folders.job / file for file in built),
            unbuilt=unbuilt,
            stale=frozenset(self._folders.checkout / path for path in self._project.binaries if unbuilt),
        )

    def _make(self) -> list[str]:
        """Return the files outside the checkout that were made from this commit, by their path in the job."""
        folders = self._folders
        self._check_out()
        if not self._has_env:
            return []
        self._watch_reads()
        self._set_up()
        installed = environment.project_files(folders.env, folders.checkout)
        built = {os.path.relpath(file, folders.job) for file in installed}
        if self._recipe.build:
            self._on_stage("building")
            before = self._stamps(folders.env, folders.home)
            self._run("build", self._recipe.build)
            built |= {path for path, _ in self._stamps(folders.env, folders.home) - before}
        return sorted(built)

    def _check_out(self) -> None:
        checkout = self._folders.checkout
        # Some servers give a commit only with its history.
        for argv in ((*_UPDATE_SUBMODULES, "--depth=1"), _UPDATE_SUBMODULES):
            remove_tree(checkout)
            self._store.check_out(self.commit, checkout)
            if not self._project.has_submodules:
                return
            self._on_stage("fetching submodules")
            launch = Launch(tuple(argv), checkout, {})
            if run_step(self._networked(), launch, self._recipe.build_seconds / 2).status == 0:
                return
        self._warnings.append("Some submodules could not be fetched, so the test ran without them.")

    def _watch_reads(self) -> None:
        self._watch = ReadWatch(self._folders.checkout, self._store.files(self.commit))

    def _set_up(self) -> None:
        folders, command, last_reads = self._folders, self._recipe.setup, f"{self.environment_key()}-reads"
        with suppress(ValidationError):
            self._read_by_set_up = _READS.validate_json(self.cache.read(last_reads) or "") or set()
        notes = self.cache.restore(self._set_up_key(), share_env=False)
        if notes == []:
            return
        if command and notes == _TIED_TO_COMMIT:
            # Run it again over the cached dependencies, which is quick, and from nothing if it objects.
            environment.uninstall_project(folders.env, folders.checkout)
            try:
                self._on_stage("setting up")
                self._run("setup", command)
                return
            except JobProblem:
                remove_tree(folders.env)
                remove_tree(folders.home)
                folders.home.mkdir()
                self._check_out()
                self._watch_reads()
        environment.create_environment(folders.env, self._host.interpreter)
        if not command:
            return
        self._on_stage("setting up")
        before = self._stamps(folders.checkout)
        self._run("setup", command)
        tied = self._stamps(folders.checkout) != before or environment.project_files(
            folders.env, folders.checkout
        )
        # One that is tied runs again for each commit, whatever it reads.
        self._read_by_set_up = (self._watch and not tied and self._watch.read()) or set()
        self.cache.write(last_reads, _READS.dump_json(self._read_by_set_up))
        notes = _TIED_TO_COMMIT if tied else []
        self.cache.save(self._set_up_key(), [folders.env, folders.home], notes, share_env=False)

    def _set_up_key(self) -> str:
        """The command may read files that it does not name, as through a script."""
        files = self._store.files(self.commit)
        read = [(path, files.get(path)) for path in sorted(self._read_by_set_up)]
        return cache_key("env", self.environment_key(), read)

    def _run(self, step: Literal["setup", "build"], command: str) -> None:
        seconds = self._recipe.build_seconds
        result = run_step(self._networked(), Launch((*_SHELL, command), self._directory(), {}), seconds)
        name = "set-up" if step == "setup" else step
        if result.status is None:
            raise JobProblem(
                step, f"The {name} command passed its limit of {seconds:,g} seconds.", result.log
            )
        if result.status and _OUTAGE.search(result.log):
            detail = f"The {name} command could not download what it needs."
            raise JobProblem(step, detail, result.log, transient=True)
        if result.status:
            raise JobProblem(step, f"The {name} command failed with exit status {result.status}.", result.log)

    def _rebuild_command(self) -> str | None:
        if not self._recipe.build:
            return None
        script = f"cd {shlex.quote(self._recipe.directory)}\n{self._recipe.build}"
        return f"{_PIP_WITHOUT_INSTALLING} {shlex.join([*_SHELL, script])}"

    def _directory(self) -> Path:
        directory = Path(os.path.realpath(self._folders.checkout / self._recipe.directory))
        if not (directory.is_relative_to(self._folders.checkout) and directory.is_dir()):
            detail = (
                f"This commit has no folder {self._recipe.directory}: correct `directory` in the settings."
            )
            raise JobProblem("checkout", detail)
        return directory

    def environment_key(self) -> str:
        base, recipe = self._host.interpreter, self._recipe
        # Installing or removing one of the base's packages changes its site's time.
        sites = [(site, site.stat().st_mtime_ns) for site in base.sites]
        return cache_key(
            "env",
            [self._folders.job, base.executable, base.version, sites, self._host.isolation.sandboxed],
            [recipe.setup, recipe.directory, self._project.dependencies],
        )

    def _stamps(self, *roots: Path) -> set[tuple[str, int]]:
        """Each file with the time of its last change, which no program can set back."""
        return {
            (f"{root.name}/{path}", status.st_ctime_ns)
            for root in roots
            for path, status in walk_files(root)
            if not path.startswith(".git/") and not path.endswith(".pyc")
        }

    def _networked(self) -> JobLauncher:
        launcher = job_launcher(self._host)
        env = [self._folders.env] if self._folders.env.exists() else []
        return replace(
            launcher,
            writable=(*launcher.writable, *env),
            # The home folder is cached beside the environment, where pip's downloads would double its size.
            variables={**launcher.variables, "PIP_NO_CACHE_DIR": "1"},
            network=True,
        )


def job_launcher(host: Host) -> JobLauncher:
    folders, base = host.folders, host.interpreter
    variables = {"HOME": str(folders.home), "TMPDIR": str(folders.tmp)}
    if folders.env.exists():
        variables["VIRTUAL_ENV"] = str(folders.env)
    elif base.user_base:
        variables["PYTHONUSERBASE"] = str(base.user_base)
    return JobLauncher(
        host.isolation,
        readable=(*base.paths, folders.env),
        writable=(folders.checkout, folders.home, folders.tmp),
        scratch=folders.scratch,
        variables=variables,
        programs=(folders.env / "bin", base.executable.parent),
    )
