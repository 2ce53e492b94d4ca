"""The sharing of an audit's time, on a clock that only its steps move."""

from dataclasses import dataclass

from analyzers.auditing.steps import Step
from analyzers.auditing.survey import Survey
from analyzers.audits import Status
from gpu_runner.audit import scheduling


@dataclass
class Clock:
    budget: float = 200
    left: float = 200
    sessions: tuple = (None,)

    def take(self, survey, step, seconds, patience):
        survey.spent += 1
        self.left = max(self.left - 1, 0)


def test_the_time_that_patches_leave_goes_to_the_other_tests(monkeypatch):
    clock, loose, safe, patched = Clock(), Survey("loose"), Survey("safe"), []
    monkeypatch.setattr(scheduling, "next_step", lambda *_: Step("measure", 1))
    monkeypatch.setattr(scheduling, "status_of", lambda one: (Status(one.test.replace("safe", "sound")), ""))
    monkeypatch.setattr(scheduling.Patcher, "patch", lambda _, __, one, seconds: patched.append(one.test))
    schedule, left = scheduling.Schedule(clock, [loose, safe]), []
    while not left or schedule.resume():
        schedule.survey(clock)
        schedule.patch(clock)
        left.append(clock.left)

    assert (left, patched) == ([69, 0], ["loose"])
    assert safe.spent - loose.spent >= 68
