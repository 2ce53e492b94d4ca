"""What can be said of a failure from its text alone, before anything has been run."""

import shlex
from dataclasses import replace

from analyzers.failures.hints import hint_for
from analyzers.failures.labels import describe, in_a_sentence, key_numbers
from analyzers.failures.model import Diagnosis, Kind
from analyzers.relevance import is_gpu_fault
from analyzers.reports.node_ids import guess_node_id
from analyzers.triage import Failure, Triage
from analyzers.words import plural
from bot.views.answer import Answer, Brief
from bot.views.evidence import Evidence
from bot.views.standing import Standing
from bot.views.text import code, listed, present, sentences

SHOWN_SOURCES = 4
# Experiments on the inputs can explain these; for the rest, a rate is all that running again can give.
_WORTH_INVESTIGATING = (Kind.TOLERANCE, Kind.SHAPE_MISMATCH, Kind.NON_FINITE)
FROM_THE_TEXT = "This advice is a guess from the failure's text."
NOTHING_RUN = "Nothing was run, so this does not say whether your change is the cause."


def answer_from_text(failure: Failure, name: str, command: str | None = None) -> Answer:
    diagnosis = failure.diagnosis
    on_gpu = is_gpu_fault(diagnosis.kind)
    return Answer(
        test=name,
        standing=Standing.GPU_FAULT if on_gpu else Standing.NOT_INVESTIGATED,
        headline="failed with a GPU fault." if on_gpu else "failed.",
        change=NOTHING_RUN,
        rate="",
        cause=what_failed(failure),
        action=sentences(guess(diagnosis), command and "This command tells you more:"),
        command=command,
        brief=Brief("", brief_failure(failure), "", brief_guess(diagnosis)),
        evidence=Evidence(paragraphs=(in_ci(failure, [failure.source]),)),
    )


def answer_from_repeats(group: list[Failure], triage: Triage) -> Answer:
    """For one fault that several parameters of a test, or several jobs, ran into."""
    first, facts = replace(group[0], echoes=sum(one.echoes for one in group)), group[0].diagnosis.facts
    answer = answer_from_text(first, first.case.name, next_command(first, triage))
    place = facts.file and code(f"{facts.file.rpartition('/')[2]}:{facts.line}")
    notes = [
        not key_numbers(first.diagnosis) and f"The error is {code(first.diagnosis.error, 300)}.",
        len(group) > 1 and f"The report has {plural(len(group) - 1, 'more failure')} like it.",
    ]
    return replace(answer, where=f"at {place}" if place else "", notes=present(notes))


def what_failed(failure: Failure) -> str:
    echoes = failure.echoes and f"It also brought down {plural(failure.echoes, 'later test')}."
    return sentences(in_a_sentence(failure.diagnosis), echoes)


def brief_failure(failure: Failure) -> str:
    echoes = f", which brought down {plural(failure.echoes, 'later test')}" if failure.echoes else ""
    return describe(failure.diagnosis) + echoes


def guess(diagnosis: Diagnosis) -> str:
    advice = hint_for(diagnosis).advice
    # Some hints open by saying what they rest on.
    return advice if advice.startswith("The failure's text") else f"{FROM_THE_TEXT} {advice}"


def brief_guess(diagnosis: Diagnosis) -> str:
    hint = hint_for(diagnosis)
    return f"{hint.title} (untested)" if hint.kind else hint.title


def in_ci(failure: Failure, sources: list[str]) -> str:
    where = listed([code(source) for source in sources], SHOWN_SOURCES)
    return f"CI reported {code(failure.diagnosis.error, 300)} in {where}."


def next_command(failure: Failure, triage: Triage) -> str | None:
    diagnosis, case = failure.diagnosis, failure.case
    if diagnosis.kind is Kind.GPU_ENVIRONMENT:
        return "nvidia-smi"
    if not failure.rerunnable:
        return None
    blocking = "CUDA_LAUNCH_BLOCKING=1 " if diagnosis.kind is Kind.CUDA_LAUNCH else ""
    node_id = guess_node_id(case, diagnosis.facts.file)
    if not node_id:
        name = shlex.quote(f"{case.classname}.{case.name}".lstrip(".-"))
        return f"{blocking}numflake rerun {name} -n 100 --command 'YOUR_TEST_COMMAND {{test}}'"
    test = shlex.quote(node_id)
    if diagnosis.signature == triage.broken_environment:
        return f"pytest {test}"
    if diagnosis.kind in _WORTH_INVESTIGATING:
        return f"numflake investigate {test}"
    return f"{blocking}numflake rerun {test} -n 100"
