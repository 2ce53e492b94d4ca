"""Trials that disturb each other are counted again, each in a process of its own."""

import random
from dataclasses import replace

import pytest

from gpu_runner.trials.leaks import rerun_undisturbed, with_leak_check
from gpu_runner.trials.rerun import rerun
from gpu_runner.trials.session import Session
from tests.support.trials import Project, counts, kinds

TRIALS = 24
FLAKY = "assert random.random() > 0.2"
FAILING = tuple(seed for seed in range(TRIALS) if random.Random(seed).random() <= 0.2)
STATE = """
    import functools, itertools, resource
    HARD_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 30, HARD_LIMIT))
    calls, hidden, kept = 0, itertools.count(1), {"in": []}
    draw_once = functools.cache(random.random)

    @pytest.fixture(scope="module")
    def rows():
        return []

    def test_it(rows):
        global calls
"""


def project_with(tmp_path, *lines, **files):
    return Project(tmp_path, STATE + "".join(f"        {line}\n" for line in lines), **files)


def checked(project, trials):
    """Also returns the run before the check. The session only saves time."""
    with Session(project.subject()) as session:
        first = rerun(session.subject, range(trials), session=session)
        return first, with_leak_check(session.subject, first, session=session)


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        (["calls += 1", "assert calls == 1", FLAKY], "test_it.calls"),
        (["rows.append(1)", "assert len(rows) < 22", FLAKY], "the fixture rows"),
        (["os.pipe()", FLAKY], "open file descriptors"),
        (["kept['in'].append(bytes(32 << 20))", "assert len(kept['in']) < 22", FLAKY], "through memory"),
        (["assert next(hidden) % 4", FLAKY], "state that they leave"),
        (["assert draw_once() > 0.2"], "state that they leave"),
    ],
    ids=["variable", "fixture", "descriptors", "memory", "periodic", "cached"],
)
def test_the_count_is_that_of_separate_runs(tmp_path, lines, named):
    _, result = checked(project_with(tmp_path, *lines), TRIALS)
    assert (result.trials, result.failing_seeds, result.error) == (TRIALS, FAILING, None)
    assert result.isolated and named in result.warnings[0]


def test_state_that_hides_a_failure_is_found_too(tmp_path):
    first, result = checked(project_with(tmp_path, "assert next(hidden) > 1"), 20)
    assert (first.failures, result.failures) == (1, 20)


def test_harmless_state_leaves_a_long_run_whole(tmp_path):
    subject = project_with(tmp_path, "calls += 1", FLAKY).subject()
    runs = []

    def run(subject, seeds, on_progress, **options):
        """Reports progress where a slower test would."""
        runs.append(seeds)
        result = replace(rerun(subject, seeds[:12], **options), requested=len(seeds))
        if on_progress:
            on_progress(result)
        return result

    result = rerun_undisturbed(run, subject, range(TRIALS))
    assert runs == [range(TRIALS), range(12, TRIALS)]
    assert (result.trials, result.failing_seeds, result.isolated, result.warnings) == (
        TRIALS,
        FAILING,
        False,
        (),
    )


def test_a_verdict_that_no_seed_decides_is_no_leak(tmp_path):
    lines = ["see()", "done = os.path.getsize(os.environ['SEEN']) // 3", "assert done % 2"]
    first, result = checked(project_with(tmp_path, *lines), 12)
    assert result is first and first.failures == 6


def test_with_no_time_to_isolate_the_count_is_marked(tmp_path):
    subject = project_with(tmp_path, "assert draw_once() > 0.2").subject()
    result = with_leak_check(subject, rerun(subject, range(6)), budget=0)
    assert (result.trials, result.carried_over, result.isolated) == (6, True, False)


def test_an_isolated_trial_may_crash_hang_or_skip(tmp_path):
    source = """
        import signal
        def test_it():
            {1: os.abort, 2: signal.pause, 3: lambda: os._exit(0), 4: pytest.skip}.get(seed(), int)()
    """
    result = Project(tmp_path, source).by_seed(6, isolate=True, timeout=0.5)
    assert counts(result) == (5, 3, 1) and result.failing_seeds == (1, 2, 3)
    assert kinds(result)["timeout"] == (2,)


@pytest.mark.parametrize("forks", [True, False])
def test_an_isolated_trial_has_its_own_wider_fixtures_and_the_usual_inputs(tmp_path, forks):
    source = f"""
        import threading
        if not {forks}:
            threading.Thread(target=threading.Event().wait, daemon=True).start()

        @pytest.fixture(scope="session")
        def wide():
            yield [random.Random(1).random()]
            see("down")

        def test_it(wide):
            see(wide, random.random())
    """
    project = Project(tmp_path, source)
    project.rerun(2, unpin=True)
    usual = project.seen[-4:]
    assert counts(project.rerun(2, unpin=True, isolate=True)) == (2, 0, 0)
    assert all(line in project.seen for line in usual) and project.seen[-2:] == usual[-2:]
