"""What a check has to say."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Remark:
    # A note is worth knowing, but may be what the owner wants.
    status: Literal["ok", "note", "fault", "skipped"]
    text: str


def ok(text: str) -> Remark:
    return Remark("ok", text)


def note(text: str) -> Remark:
    return Remark("note", text)


def fault(text: str) -> Remark:
    return Remark("fault", text)


def skipped(text: str) -> Remark:
    return Remark("skipped", text)
