"""Results as JSON, for the command line and the pages' routes alike. Every name is a promise."""

from dataclasses import asdict
from typing import Any

from analyzers.investigations import Investigation
from bot.views.answer import Answer
from bot.views.investigation import answer_from_investigation
from bot.views.rerun import rerun_json

Json = dict[str, Any]


def answer_json(answer: Answer) -> Json:
    return {
        "caused_by_change": answer.caused_by_change,
        "headline": answer.opening,
        "change": answer.change,
        "rate": answer.rate,
        "cause": answer.cause,
        "notes": list(answer.notes),
        "action": answer.action,
        "command": answer.command,
    }


def investigation_json(found: Investigation) -> Json:
    unpinned = found.unpinned_rerun
    return asdict(found) | {
        "rerun": rerun_json(found.rerun),
        "unpinned_rerun": unpinned and rerun_json(unpinned),
    }


def answered_investigation_json(found: Investigation) -> Json:
    return investigation_json(found) | {"answer": answer_json(answer_from_investigation(found))}
