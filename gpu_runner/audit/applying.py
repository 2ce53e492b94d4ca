"""Writes an audit's proven patches to the user's files."""

from pathlib import Path

from analyzers.audits import Audit
from analyzers.fixes.merging import Merger
from analyzers.fixes.patches import PatchDoesNotApply, apply_patch, patched_paths, unified_diff
from analyzers.investigations import Fix
from analyzers.words import plural
from gpu_runner.experiments.scratch import read_sources
from gpu_runner.investigation.workdir import apply_fix


def apply_all(cwd: Path, audit: Audit) -> list[str]:
    """All in one step, since each patch is against the files as they were. Returns what was done."""
    proven = {
        one.test: one.fix.patch for one in audit.findings if one.fix and one.fix.proven and one.fix.patch
    }
    original = read_sources(cwd, cwd, {path for patch in proven.values() for path in patched_paths(patch)})
    merger, left_out = Merger(original), []
    for test, patch in proven.items():
        try:
            if not merger.add(apply_patch(original, patch)):
                left_out.append(f"Left out {test}: another patch changes the same line, so audit it again.")
        except PatchDoesNotApply as error:
            left_out.append(f"Left out {test}: {error} is not here as it was when the patch was proven.")
    if not (texts := merger.texts):
        return left_out or [apply_fix(cwd, None)]
    outcome = apply_fix(cwd, Fix("", "", "", unified_diff(original, texts), proven=True))
    return [
        outcome.replace("the patch", f"the patches for {plural(len(proven) - len(left_out), 'test')}", 1),
        *left_out,
    ]
