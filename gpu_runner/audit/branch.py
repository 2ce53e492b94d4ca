"""The Python files that a branch has changed, in the user's own working tree."""

import os
import subprocess
from pathlib import Path

from analyzers.errors import InputError
from analyzers.words import printable


def earlier_texts(cwd: Path, ref: str) -> dict[str, str]:
    """Each one's text where the branch left `ref`, by its path from `cwd`. Uncommitted files count too."""
    try:
        base = _git(cwd, "merge-base", "--end-of-options", ref, "HEAD").strip()
        fields = iter(
            _git(cwd, "diff", "--name-status", "-z", "-M", "--relative", base, "--", "*.py").split("\0")
        )
        texts = {}
        for status in filter(None, fields):
            old = next(fields)
            new = next(fields) if status[0] in "RC" else old
            if status != "D":
                texts[new] = "" if status == "A" else _git(cwd, "show", f"{base}:./{old}")
        untracked = _git(cwd, "ls-files", "--others", "--exclude-standard", "-z", "--", "*.py").split("\0")
    except OSError as error:
        raise InputError(
            f"--changed needs git, which cannot be run ({error.strerror}); install it."
        ) from error
    except subprocess.CalledProcessError as error:
        why = printable(os.fsdecode(error.stderr)).removeprefix("fatal: ")[:200] or "they share no commit"
        raise InputError(
            f"git cannot compare this folder with {printable(ref)[:100]} ({why}); name a branch or"
            " commit that it has, and in a shallow clone fetch the history first."
        ) from error
    return texts | dict.fromkeys(filter(None, untracked), "")


def _git(cwd: Path, *arguments: str) -> str:
    return os.fsdecode(subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, check=True).stdout)
