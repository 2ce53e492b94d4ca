from dataclasses import replace

import pytest

from analyzers.investigations import Cause, Count, Experiment, Histogram
from bot.render.pages.charts import Rate, axis_end, experiment_rates
from bot.render.pages.files import investigations_page
from tests.support.investigations import full_investigation
from tests.support.reports import rerun_result

PINNED = rerun_result(200, 200, pinned=True)


def words(name, before, after, **changes):
    experiment = Experiment(name, "", "", Count(*before), Count(*after))
    return [rate.words for rate in experiment_rates(experiment, full_investigation(**changes))]


def test_seeds_chosen_for_failing_get_no_interval():
    assert words("float64", (10, 10), (0, 10)) == ["10 of 10", "0 of 10 (under 31%)"]
    assert words("replay", (30, 30), (30, 30)) == ["30 of 30", "30 of 30"]
    assert words("fma", (40, 1000), (0, 1000)) == ["40 of 1,000 (2.9–5.4%)", "0 of 1,000 (under 0.4%)"]


def test_only_trials_with_the_pin_lifted_get_an_interval():
    passing = replace(PINNED, failures=0)
    lifted = {"rerun": passing, "unpinned_rerun": rerun_result(40, 1000)}
    assert words("unpin", (0, 200), (40, 1000), **lifted) == ["0 of 200", "40 of 1,000 (2.9–5.4%)"]
    assert words("fma", (40, 1000), (0, 1000), **lifted)[1] == "0 of 1,000 (under 0.4%)"
    # The experiments keep the pin where nearly all other inputs fail.
    kept = {"rerun": PINNED, "unpinned_rerun": rerun_result(990, 1000)}
    assert words("fma", (200, 200), (0, 200), **kept) == ["200 of 200", "0 of 200"]


@pytest.mark.parametrize(("count", "end"), [((0, 100_000), 5e-5), ((40, 1000), 0.1), ((9, 10), 1)])
def test_an_axis_ends_just_past_the_interval(count, end):
    assert axis_end([Rate("", Count(*count), sampled=True)]) == pytest.approx(end)


def test_an_unproven_patch_is_a_hint():
    found = full_investigation()
    page = investigations_page([replace(found, fix=replace(found.fix, proven=False))])
    assert "has not proven this fix" in page and "proven patch" not in page


def test_counts_that_cannot_be_are_left_out():
    impossible = [Count(0, 0), Count(5, 2), Count(-1, 3)]
    found = full_investigation(
        experiments=tuple(Experiment("fma", "odd", "", count, count) for count in impossible),
        margins=Histogram("uneven", ("a",), (1, 2), 7),
        ulps=Histogram("empty", (), ()),
    )
    page = investigations_page([found])
    assert "uneven" in page and "<circle" not in page


def test_a_mark_that_reverses_text_shows_in_a_patch():
    found = full_investigation()
    assert "+a\ufffdb" in investigations_page([replace(found, fix=replace(found.fix, patch="+a\u202eb\n"))])


def test_a_saved_page_of_several_tests_has_the_real_bug_first():
    page = investigations_page([full_investigation(), full_investigation(test="test_bug", cause=Cause.BUG)])
    assert page.index("test_bug") < page.index("test_sum")
