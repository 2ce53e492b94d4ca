"""One seed's verdict, for callers that want more than the counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from analyzers.failures.model import Diagnosis

Outcome = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Trial:
    seed: int
    outcome: Outcome
    # Kind and signature are this trial's own. Facts and text may be those of an earlier failure like it.
    diagnosis: Diagnosis | None = None
    # The failure's text, or the reason for the skip.
    text: str = ""
    # Probe name to the JSON that it returned. Bounded, with finite numbers, but of an unchecked shape.
    probes: Mapping[str, Any] = field(default_factory=dict)
    # Where the text is an earlier failure's, this one's bare message, if the worker sent it.
    own_message: str = ""
