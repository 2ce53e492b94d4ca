"""Shares the budget: a first look at every test, then more for those that need it, then their patches."""

import heapq
import threading
from collections import deque
from collections.abc import Sequence

from analyzers.auditing.judge import judge, status_of
from analyzers.auditing.steps import AT_ONCE, FEW_MARGINS, Step, next_step
from analyzers.auditing.survey import Survey
from analyzers.audits import Status
from analyzers.words import plural
from gpu_runner.audit.patching import Patcher
from gpu_runner.audit.session_pool import SessionPool
from gpu_runner.audit.surveying import Surveyor

# A first look at a random test goes on this long, since a second would cost another fork.
FIRST_SECONDS = 0.05
# It waits this long for a slow test's trials, or for the test's even share of the budget if that is more.
FIRST_PATIENCE = 3.0
# A later step lasts as long as the test has had so far, within these limits.
STEP_SECONDS = 0.4, 10.0
# Of the time after the first looks, the share for patches if any test needs one; and the limits for one.
FOR_PATCHES = 0.35
PATCH_SECONDS = 20.0, 300.0
_MENDABLE = (Status.FLAKY, Status.AT_RISK, Status.LOOSE)


class Schedule:
    """Each of its three stages is run by all surveyors at once."""

    def __init__(self, pool: SessionPool, surveys: Sequence[Survey]) -> None:
        self.pool = pool
        self.surveys = surveys
        self._lock = threading.Lock()
        self._unseen = deque(range(len(surveys)))
        self._waiting: list[tuple[float, int, Step]] = []
        self._statuses: dict[int, Status] = {}
        self._findings: set[int] = set()
        self._patched: set[int] = set()
        self._patcher: Patcher | None = None
        self._after_first_looks = pool.left
        self._unpatched: deque[Survey] | None = None

    @property
    def progress(self) -> str:
        found = plural(len(self._findings), "finding")
        if self._unpatched is not None:
            return f"{found}; proving patches, {len(self._unpatched):,} to go"
        if self._unseen:
            return f"{len(self._statuses):,} of {plural(len(self.surveys), 'test')} seen, {found}"
        return f"{found}; more trials for {plural(len(self._waiting) + 1, 'test')}"

    def survey(self, surveyor: Surveyor) -> None:
        while turn := self._next_turn():
            index, step, seconds, patience = turn
            survey = self.surveys[index]
            surveyor.take(survey, step, seconds, patience)
            following, status = next_step(survey, self._left), status_of(survey)[0]
            with self._lock:
                self._statuses[index] = status
                (self._findings.add if status in _MENDABLE else self._findings.discard)(index)
                if following:
                    heapq.heappush(self._waiting, (survey.spent / following.weight, index, following))

    @property
    def _left(self) -> float:
        needs_patches = len(self._findings) > len(self._patched)
        return max(self.pool.left - FOR_PATCHES * self._after_first_looks * needs_patches, 0.0)

    def _next_turn(self) -> tuple[int, Step, float, float] | None:
        with self._lock:
            left = self.pool.left
            is_urgent = bool(self._waiting) and self._waiting[0][2].weight == AT_ONCE
            if left and self._unseen and not is_urgent:
                self._after_first_looks = left
                share = self.pool.budget * len(self.pool.sessions) / len(self.surveys)
                patience = min(max(share, FIRST_PATIENCE), left / 2)
                return self._unseen.popleft(), Step("measure", 1, FEW_MARGINS), FIRST_SECONDS, patience
            if left and self._waiting and (self._left or is_urgent):
                _, index, step = heapq.heappop(self._waiting)
                survey = self.surveys[index]
                seconds = min(max(survey.spent, STEP_SECONDS[0]), STEP_SECONDS[1], self._left)
                return index, step, seconds, min(4 * survey.waited, self._left / 2)
            return None

    def patch(self, surveyor: Surveyor) -> None:
        with self._lock:
            if self._unpatched is None:
                order = sorted(self._findings - self._patched, key=self._urgency)
                self._patched.update(order)
                self._unpatched = deque(self.surveys[index] for index in order)
            patcher = self._patcher = self._patcher or Patcher(self.surveys)
        while self.pool.left:
            with self._lock:
                if not self._unpatched:
                    return
                share = self.pool.left * len(self.pool.sessions) / len(self._unpatched)
                survey = self._unpatched.popleft()
            seconds = min(max(share, PATCH_SECONDS[0]), PATCH_SECONDS[1], self.pool.left)
            patcher.patch(surveyor, survey, seconds)

    def resume(self) -> bool:
        """Give the time that the patches have left to the other tests, if any still needs trials."""
        self._waiting = sorted(turn for turn in self._waiting if turn[1] not in self._patched)
        self._unpatched, self._after_first_looks = None, self.pool.left
        return bool(self._waiting) and self.pool.left > PATCH_SECONDS[0]

    def _urgency(self, index: int) -> tuple[bool, float, int]:
        """A pinned test is green in CI however it fares on other seeds."""
        found = judge(self.surveys[index])
        return not found.ci_rate and found.status is not Status.LOOSE, -found.ci_rate, index
