"""The files that travel to the nodes, as one archive in Ray's working directory.

Ray puts that directory on its workers' import path, outside any sandbox, and follows links as it packs. So
tested code goes inside an archive, where it can do neither, and where its files keep their modes.
"""

import fnmatch
import os
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from analyzers.errors import InputError

ARCHIVE = "checkout.tar"
# Ray refuses a working directory of 512 MiB.
MAX_BYTES = 500 << 20
_CREDENTIALS = ("*.pem", "*.key", "*.p12", "*.pfx", "*.env", "*.token", "id_rsa*", "id_ecdsa*", "id_ed25519*")
_BUILT = ("*.so", "*.so.*", "*.cubin", "*.fatbin", "*.ptx", "_version.py", "version.py")
_NOT_NEEDED = ("__pycache__", "node_modules")
_HIDDEN_SETTINGS = (".pytest.ini", ".pytest.toml", ".coveragerc")


def checkout_root(cwd: Path) -> Path:
    """The git checkout that holds this folder, unless that is a home folder; else the folder itself."""
    checkout = next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), cwd)
    return cwd if Path.home().is_relative_to(checkout) else checkout


def project_files(root: Path) -> list[str]:
    """Of a working copy: no hidden file, key or environment, and of what git ignores, only builds."""
    files = [
        os.path.relpath(path, root) for path in _walk_project(root) if not _matches(path.name, _CREDENTIALS)
    ]
    tracked = _listed_by_git(root)
    return [file for file in files if not tracked or file in tracked or _is_built(root / file)]


def job_files(job: Path, parts: Sequence[Path]) -> list[str]:
    """Of a runner's job: all that its sandbox shows, which holds no secret, less git's history."""
    files = []
    for part in parts:
        for folder, children, names in os.walk(part):
            children[:] = [child for child in children if child != ".git"]
            links = [child for child in children if os.path.islink(os.path.join(folder, child))]
            files += [os.path.relpath(os.path.join(folder, name), job) for name in ("", *links, *names)]
    return files


def pack(root: Path, files: Sequence[str], folder: Path) -> None:
    """Links go as links."""
    sizes = {file: (root / file).lstat().st_size for file in files}
    if (total := sum(sizes.values())) > MAX_BYTES:
        raise InputError(
            f"The files to send come to {total >> 20:,} MiB and Ray takes {MAX_BYTES >> 20}, the largest "
            f"being {max(sizes, key=sizes.__getitem__)!r}; keep data and large packages on the nodes instead."
        )
    try:
        with tarfile.open(folder / ARCHIVE, "w") as archive:
            for file in files:
                archive.add(root / file, file, recursive=False, filter=_plain)
    except OSError as error:
        raise InputError(
            f"Cannot pack {error.filename or root} for the cluster ({error.strerror}); mend or remove it."
        ) from error


def unpack(archive: Path, target: Path) -> None:
    with tarfile.open(archive) as opened:
        # Not the `data` filter, which refuses the link from an environment to its interpreter.
        opened.extraction_filter = getattr(tarfile, "tar_filter", None)
        opened.extractall(target)


def _plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Owned by whoever unpacks it, as the sandbox needs."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if member.isdev() else member


def _walk_project(root: Path) -> Iterator[Path]:
    for parent, children, names in os.walk(root):
        wanted = [Path(parent, name) for name in (*children, *names) if _is_wanted(Path(parent, name))]
        children[:] = [path.name for path in wanted if path.is_dir() and not path.is_symlink()]
        yield from (path for path in wanted if path.name not in children)


def _is_wanted(path: Path) -> bool:
    hidden = path.name.startswith(".") and path.name not in _HIDDEN_SETTINGS
    environment = any(os.path.exists(path / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return not (hidden or environment or path.name in _NOT_NEEDED)


def _listed_by_git(root: Path) -> set[str]:
    """Tracked files, and new ones that are not ignored. Empty where git has nothing to say."""
    listed: set[str] = set()
    for options in (("--cached", "--recurse-submodules"), ("--others", "--exclude-standard")):
        try:
            answer = subprocess.run(["git", "ls-files", "-z", *options], cwd=root, capture_output=True)
        except OSError:
            return set()
        listed |= set(filter(None, os.fsdecode(answer.stdout).split("\0")))
    return listed


def _is_built(path: Path) -> bool:
    if _matches(path.name, _BUILT):
        return True
    if not (path.is_file() and os.access(path, os.X_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
