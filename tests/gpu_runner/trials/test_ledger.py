from hypothesis import given
from hypothesis import strategies as st

from analyzers.failures.model import Diagnosis, Facts, Kind
from analyzers.reruns import KEPT_SEEDS
from gpu_runner.trials.ledger import Ledger
from gpu_runner.trials.trial import Trial


def failure(seed):
    return Trial(seed, "failed", Diagnosis(Kind.OTHER, Facts(), f"fault {seed % 3}", "error"), "text")


@given(st.randoms(use_true_random=False))
def test_seeds_count_once_and_in_order_however_workers_finish_or_give_up(random):
    heard = []
    ledger = Ledger(range(100, 160), heard.append)
    running = []
    while not ledger.complete:
        if ledger.available:
            running.append(ledger.take(random.randint(1, 9)))
        if not ledger.available or random.random() < 0.5:
            batch = running.pop(random.randrange(len(running)))
            count = random.randint(1, len(batch))
            ledger.finish(batch[:count], failure(100 + batch[count - 1]) if count % 2 else None)
            ledger.give_back(batch[count:])
        assert [trial.seed for trial in heard] == list(range(100, 100 + ledger.counted))
    assert ledger.failing_seeds == [trial.seed for trial in heard if trial.outcome == "failed"]


def test_the_lowest_seeds_are_kept_and_every_failure_is_counted():
    ledger = Ledger(range(299, -1, -1), None)
    for seed in ledger.seeds:
        ledger.finish(ledger.take(1), failure(seed))
    assert ledger.failing_seeds == list(range(KEPT_SEEDS))
    assert [group.count for group in ledger.groups] == [100, 100, 100]
