"""Running a test under one of compute-sanitizer's tools, and reading its log."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from analyzers.causes.evidence import Hazard, Sanitized, Tool
from analyzers.words import printable
from gpu_runner.devices.altered import AlteredLauncher, evidence_folder, read_evidence
from gpu_runner.devices.watch import PROBE
from gpu_runner.trials.subject import Subject

KEPT_HAZARDS = 5
_OPTIONS = {
    # CUDA's own libraries probe for features with calls that fail, which would drown the real report.
    "memcheck": ("--report-api-errors", "no"),
    # Its warnings are about threads of one warp, and sound libraries raise many.
    "racecheck": ("--racecheck-detect-level", "error"),
    # Copying a partly written buffer to the host is harmless.
    "initcheck": ("--check-api-memory-access", "no"),
}
# Inside a memory pool's large block, the sanitizer sees neither an overrun nor memory that is fresh.
_NO_POOLS = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "XLA_PYTHON_CLIENT_ALLOCATOR": "platform"}
PROBES = {PROBE: {"pool": False}}
_RACE = re.compile(
    r"^=+ (?i:error): Race reported between (\w+) access at (.*)\n=+ +and (\w+) access at (.*?)(?: \[.*\])?$",
    re.M,
)
_ACCESS = re.compile(r"^=+ (\S.*?)\.?\n=+ +at (.*)$", re.M)
# A place reads `kernel(...)+0x70 in file:line`, or in older versions `0x70 in file:line:kernel(...)`.
_PLACES = (
    re.compile(r"(?P<kernel>.*)\+0x\w+(?: in (?P<file>.*):(?P<line>\d{1,9}))?"),
    re.compile(r"0x\w+ in (?:(?P<file>[^:]*):(?P<line>\d{1,9}):)?(?P<kernel>.*)"),
    re.compile(r"(?P<kernel>.*?)(?: in (?P<file>[^:]*):(?P<line>\d{1,9}))?"),
)
_CLEAN = re.compile(
    r"^=+ (?:ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: \d+ hazards? displayed \(0 errors)", re.M
)
_REFUSAL = re.compile(r"^=+ (?i:error): (?!Race reported)(.*?)\.?$", re.M)


@dataclass(frozen=True)
class Sanitizing:
    """Run `subject` with PROBES; then ask for the outcome."""

    tool: Tool
    subject: Subject
    log: Path

    def outcome(self) -> Sanitized:
        return read_log(self.tool, read_evidence(self.log))


def find_sanitizer() -> str | None:
    toolkits = filter(None, (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"))
    path = [os.environ.get("PATH", os.defpath), *(os.path.join(toolkit, "bin") for toolkit in toolkits)]
    return shutil.which("compute-sanitizer", path=os.pathsep.join(path))


@contextmanager
def sanitizing(subject: Subject, sanitizer: str, tool: Tool) -> Iterator[Sanitizing]:
    with evidence_folder() as folder:
        log = folder / "log"
        options = ("--tool", tool, *_OPTIONS[tool], "--print-limit", "20", "--show-backtrace", "no")
        wrapper = (sanitizer, *options, "--log-file", str(log).replace("%", "%%"))
        launcher = AlteredLauncher(subject.launcher, folder, _NO_POOLS, wrapper=wrapper)
        yield Sanitizing(tool, replace(subject, launcher=launcher), log)


def read_log(tool: Tool, log: str) -> Sanitized:
    """Silence is no clean bill: that takes the tool's own summary, and no refusal before it."""
    hazards = [
        _hazard(f"Race between a {first.lower()} and a {second.lower()}", place, other)
        for first, place, second, other in _RACE.findall(log)
    ]
    hazards += [_hazard(what, place) for what, place in _ACCESS.findall(log)]
    if hazards:
        return Sanitized(tool, tuple(dict.fromkeys(hazards))[:KEPT_HAZARDS])
    if refusal := _REFUSAL.search(log):
        return Sanitized(tool, obstacle=f"it said: {printable(refusal[1])[:200]}")
    return Sanitized(tool, obstacle=None if _CLEAN.search(log) else "it gave no report")


def _hazard(what: str, *places: str) -> Hazard:
    found = [next(filter(None, (form.fullmatch(place[:2000]) for form in _PLACES))) for place in places]
    lines = [
        (printable(os.path.basename(one["file"]))[:100], int(one["line"])) for one in found if one["file"]
    ]
    return Hazard(printable(what)[:100], printable(found[0]["kernel"])[:100], tuple(dict.fromkeys(lines)))
