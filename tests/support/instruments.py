"""An investigation's instruments on a small project."""

from contextlib import contextmanager

from gpu_runner.experiments.executor import TrialExecutor
from gpu_runner.experiments.instruments import Instruments
from gpu_runner.experiments.project import Project
from gpu_runner.trials.session import Session


@contextmanager
def instruments_for(subject, build=None):
    with Session(subject) as session:
        yield Instruments(TrialExecutor(session, 3000), Project(subject.cwd, subject.cwd), build)
