import pytest

from gpu_runner.experiments import margins, rate, samples
from gpu_runner.investigation import proving


@pytest.fixture(autouse=True)
def few_trials(monkeypatch):
    """Counts end each run, and never the clock, so a loaded machine reaches the same verdicts."""
    monkeypatch.setattr(rate, "MOST_TRIALS", 1500)
    monkeypatch.setattr(rate, "USUAL_TRIALS", 300)
    monkeypatch.setattr(rate, "ENOUGH_FAILURES", 12)
    monkeypatch.setattr(rate, "ALWAYS_FAILING_TRIALS", 30)
    monkeypatch.setattr(proving, "WANTED_TRIALS", 300)
    monkeypatch.setattr(margins, "STUDIED_SEEDS", 5)
    monkeypatch.setattr(margins, "SAMPLE_TRIALS", 400)
    monkeypatch.setattr(samples, "TRIALS", 200)
