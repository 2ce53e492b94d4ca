"""Sends verdicts to the host, with text for only the first few failures of each likeness."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..channel import FINISHED, MAX_LIKENESSES, Channel, clip
from .verdicts import Failed, Skipped

TEXTS_PER_LIKENESS = 3
# So many more come with their bare message, from which the host reads the error's size.
MESSAGES_PER_LIKENESS = 100
MAX_REASON = 500


class Reporter:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.described: Counter[str] = Counter()

    def send(self, verdict: Failed | Skipped | None, data: dict[str, Any]) -> None:
        fields: dict[str, Any] = {"outcome": "passed"}
        if isinstance(verdict, Skipped):
            fields = {
                "outcome": "skipped",
                "text": clip(verdict.reason.removeprefix("Skipped: "), MAX_REASON),
            }
        elif verdict is not None:
            likeness = verdict.likeness()
            fields = {"outcome": "failed", "likeness": likeness}
            if self.described[likeness] < TEXTS_PER_LIKENESS:
                fields.update(verdict.describe())
                if likeness in self.described or len(self.described) < MAX_LIKENESSES:
                    self.described[likeness] += 1
                else:
                    fields["likeness"] = None
            elif self.described[likeness] < MESSAGES_PER_LIKENESS:
                fields["message"] = clip(verdict.message())
                self.described[likeness] += 1
        self.channel.send("verdict", position=self.channel.board[FINISHED], probes=data, **fields)
