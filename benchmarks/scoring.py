"""Labels, saved evidence and scores, for the benchmarks of causes and for the tests that judge them again."""

import statistics
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from analyzers.causes.evidence import Evidence
from analyzers.investigations import Cause, Investigation

CORPUS = Path(__file__).with_name("corpus")
SAVED = Path(__file__).with_name("evidence")
SETS = ("seen", "held_out", "planted")
FIXABLE = (Cause.PRECISION, Cause.TOLERANCE, Cause.SAMPLING)
DEFECTS = (Cause.BUG, Cause.BROKEN)
NOT_FLAKY = (*DEFECTS, Cause.APPROXIMATION)
_EVIDENCE = TypeAdapter(Evidence)

Label = dict[str, Any]


def corpus_labels(sets: Sequence[str] = SETS) -> list[Label]:
    files = [file for name in sets for file in sorted(CORPUS.glob(f"*/{name}.toml"))]
    return [
        {**case, "environment": file.parent.name, "set": file.stem}
        for file in files
        for case in tomllib.loads(file.read_text())["case"]
    ]


def causes_of(label: Label) -> list[str]:
    """A few labels allow a second cause."""
    return [label["cause"], *label.get("also", ())]


def save_evidence(name: str, evidence: Evidence) -> None:
    SAVED.mkdir(exist_ok=True)
    (SAVED / f"{name}.json").write_bytes(_EVIDENCE.dump_json(evidence, exclude_defaults=True) + b"\n")


def load_evidence(name: str) -> Evidence:
    return _EVIDENCE.validate_json((SAVED / f"{name}.json").read_bytes())


@dataclass(frozen=True)
class Score:
    label: Label
    result: Investigation
    seconds: float
    # False where a proven patch was applied, and then failed or missed the planted bug.
    patch_holds: bool = True

    @property
    def is_right(self) -> bool:
        return self.result.cause in causes_of(self.label)

    @property
    def is_proven(self) -> bool:
        return bool(self.result.fix and self.result.fix.proven)

    @property
    def excuses_a_bug(self) -> bool:
        has_patch = bool(self.result.fix and self.result.fix.patch)
        return self.label["cause"] in NOT_FLAKY and not self.is_right and (self.result.flaky or has_patch)

    @property
    def accuses_wrongly(self) -> bool:
        return self.result.cause is Cause.BUG and not self.is_right and self.label["cause"] not in DEFECTS

    def __str__(self) -> str:
        mark = "ok" if self.is_right else "EXCUSED" if self.excuses_a_bug else "WRONG"
        mark = "ACCUSED" if self.accuses_wrongly else mark
        fix = self.result.fix.title if self.result.fix else f"({self.result.headline})"
        proof = ", proven" + " but FAULTY" * (not self.patch_holds) if self.is_proven else ""
        causes = f"{self.label['cause']:15}{self.result.cause:15}"
        return f"{mark:8}{self.label['name']:40}{causes}{self.seconds:4.0f} s  {fix}{proof}"


def summarise(scores: Sequence[Score]) -> None:
    defects = [one for one in scores if one.label["cause"] in NOT_FLAKY]
    innocent = [one for one in scores if one.label["cause"] not in DEFECTS]
    fixable = [one for one in scores if one.label["cause"] in FIXABLE]
    first = sum(one.result.cause == one.label["cause"] for one in scores)
    seconds = [one.seconds for one in scores] or [0.0]
    print(
        f"\nRight cause: {sum(one.is_right for one in scores)} of {len(scores)} ({first} by the first label)"
    )
    print(
        f"Defects and approximations called flaky or patched: {sum(one.excuses_a_bug for one in defects)} of"
        f" {len(defects)}"
    )
    print(f"Others called a bug: {sum(one.accuses_wrongly for one in scores)} of {len(innocent)}")
    print(f"Fixable causes with a proven patch: {sum(one.is_proven for one in fixable)} of {len(fixable)}")
    print(f"Seconds a case: median {statistics.median(seconds):.0f}, most {max(seconds):.0f}")
