"""Gets each finding its patch. Failures are investigated first, so that no patch hides a bug."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

from analyzers.auditing.judge import status_of
from analyzers.auditing.series import Key, Series
from analyzers.auditing.survey import Survey
from analyzers.audits import Status
from analyzers.errors import InputError
from analyzers.investigations import Cause, Fix
from gpu_runner.audit.rebounding import Rebounder
from gpu_runner.audit.surveying import Surveyor
from gpu_runner.investigation.investigate import investigate


class Patcher:
    def __init__(self, surveys: Sequence[Survey]) -> None:
        # A check that several parameters share has one series for each.
        self._sharing: dict[Key, list[Series]] = {}
        for survey in surveys:
            for key, series in survey.series.items():
                self._sharing.setdefault(key, []).append(series)
        self._tightened: dict[tuple[tuple[Key, str], ...], tuple[str, Fix]] = {}

    def patch(self, surveyor: Surveyor, survey: Survey, seconds: float) -> None:
        # Figures too odd to work with lose this patch, and not the audit.
        with contextlib.suppress(InputError, ArithmeticError, ValueError):
            surveyor.turn_to(survey)
            status = status_of(survey)[0]
            if status is Status.FLAKY:
                self._investigate(surveyor, survey, seconds)
            elif status is Status.AT_RISK:
                survey.fix = Rebounder(surveyor, survey, seconds).widen()
            else:
                survey.fix = self._tighten(surveyor, survey, seconds)

    def _tighten(self, surveyor: Surveyor, survey: Survey, seconds: float) -> Fix | None:
        """Parameters whose loose checks are alike get one patch, which is sized on them all."""
        alike = tuple(
            (key, f"{survey.series[key].dtype} {survey.series[key].detects:.0e}") for key in survey.loose
        )
        if alike in self._tightened:
            test, fix = self._tightened[alike]
            note = f"It was tried on `{test.rpartition('::')[2]}`, which has the same check."
            return replace(fix, proof=(note, *fix.proof) if fix.proof else ())
        if found := Rebounder(surveyor, survey, seconds).tighten(self._sharing):
            self._tightened[alike] = survey.test, found
        return found

    @staticmethod
    def _investigate(surveyor: Surveyor, survey: Survey, seconds: float) -> None:
        found = investigate(
            surveyor.session.subject,
            budget=seconds,
            first_seed=surveyor.first_seed,
            earlier=None if survey.is_pinned or survey.isolate else survey.result,
            root=surveyor.root,
            stop=surveyor.pool.stop,
            session=surveyor.session,
        )
        # It may not have met a rare failure again.
        if found.cause is not Cause.STABLE:
            survey.cause, survey.headline, survey.fix = found.cause, found.headline, found.fix
        if fix := survey.fix:
            # The budget that it asks for is that of one test, and not of an audit.
            survey.fix = replace(
                fix, advice=fix.advice.replace("`--budget ", "`numflake investigate --budget ")
            )
