"""Measures how large a flake's failures get, by meeting many of them as CI would report them."""

import threading
from collections import defaultdict
from dataclasses import replace

from analyzers.failures.model import Diagnosis
from analyzers.investigations import Count, Investigation
from analyzers.quarantine.entries import Measurement, measurement, studied
from analyzers.quarantine.gate import has_several_errors
from analyzers.quarantine.sizes import Sizes, sizes_of
from gpu_runner.devices.gpu_rerun import rerun
from gpu_runner.trials.failures import failed_trial
from gpu_runner.trials.session import Session
from gpu_runner.trials.subject import MAX_SEED, Subject
from gpu_runner.trials.trial import Trial

PROBE = "failure_text"
# The flake's next failure is larger than all of these about once in as many.
ENOUGH_FAILURES = 200
MOST_TRIALS = 1_000_000
# Of the investigation's budget, and on top of it.
BUDGET_SHARE = 0.1


def measure_flake(
    subject: Subject, found: Investigation, budget: float, stop: threading.Event | None = None
) -> tuple[Measurement, ...]:
    """One for each fault that the investigation judged, and that came again. Any other gets none."""
    known, enough = studied(found), threading.Event()
    subject = replace(subject, unpin="--unpin" in known.replay_options, isolate=known.isolated)
    samples: dict[str, list[Sizes]] = defaultdict(list)
    diagnoses: dict[str, Diagnosis] = {}

    def size(trial: Trial) -> None:
        # A command's trials each have their own text.
        own = trial if subject.command else _with_own_text(trial)
        if trial.diagnosis and own and own.diagnosis and not has_several_errors(own.text):
            diagnoses.setdefault(trial.diagnosis.signature, trial.diagnosis)
            samples[trial.diagnosis.signature].append(sizes_of(own.diagnosis, own.text))
        if sum(map(len, samples.values())) >= ENOUGH_FAILURES or (stop and stop.is_set()):
            enough.set()

    met = sorted({*known.failing_seeds, *(seed for group in known.groups for seed in group.seeds)})
    first = max([known.first_seed + known.seeds_tried, *(seed + 1 for seed in met)]) % MAX_SEED
    with Session(subject) as session:
        _, fresh = (
            rerun(
                subject,
                seeds,
                budget=seconds,
                stop=enough,
                on_trial=size,
                probes={PROBE: {}},
                session=session,
            )
            for seeds, seconds in (
                (met, budget),
                (range(first, min(first + MOST_TRIALS, MAX_SEED)), BUDGET_SHARE * budget),
            )
        )
    more = {group.diagnosis.signature: group.count for group in fresh.groups}
    return tuple(
        measurement(
            found,
            group,
            diagnoses[signature],
            Count(group.count + more.get(signature, 0), known.trials + fresh.trials),
            samples[signature],
        )
        for group in known.groups
        if (signature := group.diagnosis.signature) in samples
    )


def _with_own_text(trial: Trial) -> Trial | None:
    told = trial.probes.get(PROBE)
    if not isinstance(told, dict):
        return None
    return failed_trial(trial.seed, str(told.get("message")), str(told.get("text")))
