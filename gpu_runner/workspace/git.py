"""Fetching a commit into a bare repository that tested code never sees, and checking it out from there."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from gpu_runner.addresses import is_safe_for_tokens
from gpu_runner.protocol import Source
from gpu_runner.workspace.errors import JobProblem

FETCH_SECONDS = 1800
_HOST_VARIABLES = re.compile(r"PATH|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)|(?i:(https?|all|no)_proxy)")
# Names the variable only, so that the token stands in no argument and no file.
_CREDENTIAL_HELPER = '!f() { echo username=x-access-token; echo "password=$NUMFLAKE_GIT_TOKEN"; }; f'
UNREACHABLE = "The runner could not reach the repository."
# What git says where the server answers, but will not give that commit in that way. All else is an outage.
_NO_SUCH_COMMIT = re.compile(
    "not our ref|unadvertised object|couldn't find remote ref|no such remote ref|does not support shallow"
)
_WHOLE_HISTORY = "--depth=2147483647"


class GitStore:
    def __init__(self, path: Path, source: Source, token: str | None) -> None:
        self._path = path
        self._source = source
        self._files: dict[str, dict[str, str]] = {}
        self._environment = _git_environment(source.clone_url, token)
        path.mkdir(parents=True, exist_ok=True)
        os.utime(path)
        # One runner holds this folder, so a lock here was left by a job that was killed.
        for lock in path.rglob("*.lock"):
            lock.unlink()
        self._require("init", "--quiet", "--bare", "--template=", self._object_format, ".")

    def fetch(self) -> str:
        """Return the commit to test: the merge commit where it is genuine and can be had, else the head."""
        head, merge, ref = self._source.commit, self._source.merge_commit, self._source.ref
        if merge:
            merge_ref = ref.removesuffix("head") + "merge" if ref and ref.endswith("/head") else None
            if self._fetch(merge, merge_ref) is None and head in self._parents(merge):
                return merge
        if (log := self._fetch(head, ref or "refs/heads/*")) is not None:
            detail = f"Commit {head[:7]} could not be fetched: it may have been force-pushed away."
            raise JobProblem("checkout", detail, log)
        return head

    def holds(self, commit: str) -> bool:
        return self._git("rev-parse", "--verify", _kept(commit)).returncode == 0

    def check_out(self, commit: str, target: Path) -> None:
        """Make a new, self-contained clone. Git must never run in it again outside the sandbox."""
        target.mkdir()
        for command in (
            ("init", "--quiet", "--template=", self._object_format),
            ("fetch", "--quiet", "--depth=1", "--no-write-fetch-head", str(self._path), _kept(commit)),
            ("checkout", "--quiet", "--detach", commit),
            # Submodules with relative addresses start from it.
            ("config", "remote.origin.url", self._source.clone_url),
        ):
            self._require(*command, cwd=target)

    def files(self, commit: str) -> Mapping[str, str]:
        """Each path in the commit, with the hash of its content."""
        if commit not in self._files:
            rows = (row.split("\t", 1) for row in self._require("ls-tree", "-rz", commit).split("\0") if row)
            self._files[commit] = {path: details.split()[2] for details, path in rows}
        return self._files[commit]

    def changes(self, before: str, after: str) -> dict[str, str]:
        """Each path that differs, with git's letter for how: `M` for its content or mode alone."""
        fields = self._require("diff-tree", "-r", "-z", "--name-status", before, after).split("\0")
        return dict(zip(fields[1::2], fields[0::2], strict=False))

    def earlier_texts(self, commit: str, base: Source) -> dict[str, str]:
        """By the path of each Python file that a commit adds or edits, its text at `base`, if any."""
        if (log := self._fetch(base.commit, base.ref)) is not None:
            raise JobProblem("checkout", f"The base commit {base.commit[:7]} could not be fetched.", log)
        before = self.files(base.commit)
        # A file that has only moved holds no new test.
        known = set(before.values())
        return {
            path: self._require("cat-file", "blob", before[path]) if path in before else ""
            for path, content in self.files(commit).items()
            if path.endswith(".py") and (before[path] != content if path in before else content not in known)
        }

    def grep(self, commit: str, pattern: str, *pathspecs: str) -> list[tuple[str, str]]:
        """Each match of an extended regular expression, with the path of its file."""
        output = self._git("grep", "-IoEz", "-e", pattern, commit, "--", *pathspecs).stdout
        rows = (row.removeprefix(f"{commit}:").partition("\0") for row in output.split("\n") if row)
        return [(path, match) for path, _, match in rows]

    @property
    def _object_format(self) -> str:
        return f"--object-format={'sha1' if len(self._source.commit) == 40 else 'sha256'}"

    def _fetch(self, commit: str, ref: str | None) -> str | None:
        """None once this very commit is in the store, else what git said."""
        if self.holds(commit):
            return None
        log, url = "", self._source.clone_url
        for *depth, refspec in _fetch_attempts(commit, ref):
            fetched = self._git("fetch", "--quiet", "--no-tags", *depth, "--", url, refspec)
            log = log or fetched.stderr
            if fetched.returncode == 0 and self._git("cat-file", "-t", commit).stdout.strip() == "commit":
                self._require("update-ref", _kept(commit), commit)
                return None
            # Some servers refuse a hash by hanging up, so that alone is no outage while a ref is left to try.
            decisive = refspec != commit or not ref
            if fetched.returncode and decisive and not _NO_SUCH_COMMIT.search(fetched.stderr):
                raise JobProblem("checkout", UNREACHABLE, fetched.stderr, transient=True)
        return log

    def _parents(self, commit: str) -> list[str]:
        # From the object itself: to `git log`, a shallow commit has no parents.
        header = self._require("cat-file", "commit", commit).split("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    def _git(self, *args: str, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                ["git", *args],
                cwd=cwd or self._path,
                env=self._environment | {"GIT_DIR": str(cwd / ".git" if cwd else self._path)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=FETCH_SECONDS,
            )
        except FileNotFoundError as error:
            raise JobProblem("runner", "The runner's host has no git: install it.") from error
        except subprocess.TimeoutExpired as error:
            raise JobProblem("checkout", f"git {args[0]} took over {FETCH_SECONDS // 60} minutes.") from error

    def _require(self, *args: str, cwd: Path | None = None) -> str:
        done = self._git(*args, cwd=cwd)
        if done.returncode:
            raise JobProblem("checkout", f"git {args[0]} failed on the runner.", done.stderr)
        return done.stdout


def _kept(commit: str) -> str:
    return f"refs/numflake/{commit}"


def _fetch_attempts(commit: str, ref: str | None) -> Iterator[tuple[str, ...]]:
    yield "--depth=1", commit
    if ref:
        refspec = f"+{ref}:refs/fetched/{'branches/*' if ref.endswith('*') else 'ref'}"
        # The ref may have moved on since, and a static file server cannot cut history at all.
        yield from (("--depth=1", refspec), (_WHOLE_HISTORY, refspec), (refspec,))


def _git_environment(clone_url: str, token: str | None) -> dict[str, str]:
    """Git with none of the host's settings, hooks or credentials."""
    url = urlsplit(clone_url)
    local = url.scheme == "file" or clone_url.startswith("/")
    if not local and (not is_safe_for_tokens(clone_url) or "@" in url.netloc):
        raise JobProblem("checkout", "The repository's clone URL must be https, with no credentials in it.")
    settings = {
        "gc.autoDetach": "false",
        "maintenance.autoDetach": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": "60",
    }
    environment = {name: value for name, value in os.environ.items() if _HOST_VARIABLES.fullmatch(name)}
    if token and not local:
        # Scoped to this server, so that a redirect cannot lead the token elsewhere.
        settings[f"credential.{url.scheme}://{url.netloc}.helper"] = _CREDENTIAL_HELPER
        environment["NUMFLAKE_GIT_TOKEN"] = token
    for index, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return environment | {
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": f"file:https:{url.scheme}",
        "GIT_TERMINAL_PROMPT": "0",
        "HOME": os.devnull,
    }
