"""What the pages and their JSON say, given what CI and the runners reported."""

import html
import re

import pytest
import requests

from analyzers.investigations import Cause
from bot.common.calendar import DAY
from bot.findings.weekly import summary
from bot.render.pages.files import stored_page
from bot.store import repositories
from bot.views.links import Links
from tests.support.investigations import PATCH, bug_beside_rounding, full_outcome
from tests.support.reports import LAUNCH, SHAPE, TOLERANCE, green, investigated, junit, red, reran
from tests.support.system import ROOT

TEST = "tests.test_ops::test_sum"
RETRIED = (
    f'<testcase classname="tests.test_ops" name="test_sum"><flakyFailure>{SHAPE}</flakyFailure></testcase>'
)


@pytest.fixture
def pages(bot, repo):
    return Links(bot.url, repo.full_name)


@pytest.fixture
def api(bot, repo):
    return Links(f"{bot.url}/api/v1", repo.full_name)


def data(url):
    response = requests.get(url, timeout=60)
    assert response.status_code == 200, response.text
    return response.json()


def text(url):
    response = requests.get(url, timeout=60)
    assert response.status_code == 200, response.text
    main = response.text.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", main)).split())


def prove_flaky(bot, pr, runner):
    bot.deliver(red(pr, seconds=600))
    runner.answer(reran(100, 10_000), reran(90, 10_000), full_outcome())


def test_the_pages_give_the_rate_the_cause_and_the_fix(bot, pr, runner, pages):
    prove_flaky(bot, pr, runner)
    cells = ("100 of 10,000 (0.81–1.2%)", "absolute bound", "use a relative tolerance, with the proven patch")
    assert all(cell in text(pages.repository()) for cell in cells)
    assert "base 90 of 10,000 (0.72–1.1%)" in text(pages.test(TEST))


def test_the_json_holds_the_same_evidence(bot, pr, runner, api):
    prove_flaky(bot, pr, runner)
    found = data(api.test(TEST))
    assert (found["status"], found["pull"], found["commit"]) == ("flaky", pr.number, pr.head)
    assert found["head"] == {
        "failures": 100,
        "trials": 10_000,
        "interval": pytest.approx([0.00814, 0.01215], 1e-3),
    }
    assert found["base"]["failures"] == 90
    assert found["investigation"]["fix"]["patch"] == PATCH
    assert found["replay"] == "numflake rerun tests/test_ops.py::test_sum --seed 0 -n 1"


def test_every_field_of_the_json_is_documented(bot, pr, runner, api):
    prove_flaky(bot, pr, runner)
    bot.deliver(red(pr, {"test_gpu": LAUNCH}))

    def fields(value):
        if isinstance(value, list):
            return set().union(*map(fields, value))
        if not isinstance(value, dict):
            return set()
        return set(value) | fields([part for name, part in value.items() if name != "investigation"])

    documented = set(
        re.findall(r"\w+", " ".join(re.findall("`(.+?)`", (ROOT / "docs/pages.md").read_text())))
    )
    assert fields([data(url) for url in (api.repository(), api.test(TEST), api.jobs())]) <= documented


def test_only_an_investigation_makes_a_test_flaky(bot, pr, runner, api, pages):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000))
    assert data(api.test(TEST))["status"] == "not_investigated"
    runner.answer(investigated(Cause.INCONCLUSIVE))
    assert data(api.test(TEST))["status"] == "not_shown_flaky"
    assert "Flaky" not in text(pages.test(TEST))


def test_the_author_who_broke_a_known_flake_is_not_told_that_it_is_flaky(bot, repo, pr, runner, api, pages):
    prove_flaky(bot, pr, runner)
    breaking = repo.open_pull()
    bot.deliver(red(breaking))
    runner.answer(reran(10_000, 10_000), reran(90, 10_000), full_outcome())
    assert data(api.test(TEST))["status"] == "flaky"
    assert data(api.test(TEST, breaking.head))["status"] == "caused_by_change"
    page = text(pages.test(TEST, breaking.head))
    assert "Look for the cause in this pull request" in page and "Flaky" not in page


def test_a_commit_with_no_result_borrows_none(bot, pr, runner, api, pages):
    prove_flaky(bot, pr, runner)
    assert data(api.test(TEST, "0" * 40))["investigation"] is None
    assert "No result at 0000000" in text(pages.test(TEST, "0" * 40))


def test_a_gpu_fault_is_not_explained_by_the_flake_of_the_same_name(bot, repo, pr, runner, api, pages):
    prove_flaky(bot, pr, runner)
    faulting = repo.open_pull()
    bot.deliver(red(faulting, {"test_sum": LAUNCH}))
    found = data(api.test(TEST, faulting.head))
    assert (found["status"], found["failure"]["kind"]) == ("gpu_fault", "cuda_launch")
    assert found["investigation"] is None
    assert "failed in more than one way" in text(pages.test(TEST))
    assert [fault["runs"] for fault in data(api.repository())["gpu_faults"]] == [1]


def test_a_pinned_seed_gets_no_interval(bot, pr, runner, api, pages):
    bot.deliver(red(pr))
    runner.answer(reran(500, 500, pinned=True), reran(500, 500, pinned=True))
    assert data(api.test(TEST))["head"] == {"failures": 500, "trials": 500, "interval": None}
    page = text(pages.test(TEST))
    assert "fails every time on its pinned seed" in page and "500 of 500 (" not in page


def test_trials_on_other_code_are_no_rate_for_this_commit(bot, pr, runner, api, pages):
    bot.deliver(red(pr))
    runner.answer(reran(0, 1000).model_copy(update={"code_from_commit": False}))
    assert data(api.test(TEST))["head"] is data(api.jobs())["jobs"][0]["counted"] is None
    assert all("on other code" in text(url) for url in (pages.test(TEST), pages.jobs()))


def test_a_test_that_only_a_command_ran_has_a_page(bot, pr, runner, api, pages):
    bot.deliver(pr.comment("/flaky investigate test_sum"))
    assert "queued" in text(pages.test("test_sum", pr.head))
    runner.answer(investigated(Cause.BUG))
    assert data(api.test("test_sum", pr.head))["status"] == "bug"
    assert "Fix the code" in text(pages.test("test_sum"))


def test_history_counts_each_run_once_on_its_day(bot, repo, api):
    repo.clock = repo.clock // DAY * DAY - 3 * DAY
    pr, report = repo.open_pull(), junit({"test_sum": TOLERANCE})
    bot.deliver(pr.finish_run({"junit-linux": report, "junit-mac": report}), red(pr))
    repo.tick(2 * DAY)
    bot.deliver(pr.push())
    retried = pr.finish_run({"junit": junit(extra=RETRIED)}, conclusion="success")
    bot.deliver(retried, red(pr, {"test_sum": LAUNCH}))
    days = data(api.test(TEST))["days"]
    assert [(day["failed"], day["retried"], day["gpu_faults"]) for day in days] == [(2, 0, 0), (0, 1, 1)]
    [line] = data(api.repository())["tests"]
    assert line["days"] == days and line["runs"] == 3


def test_tests_are_ranked_by_cost_with_bugs_apart(bot, repo, runner, api, pages):
    bot.deliver(red(repo.open_pull(), {"test_bug": TOLERANCE}))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.BUG))
    bot.deliver(red(repo.open_pull(), {"test_cheap": SHAPE}), red(repo.open_pull()), red(repo.open_pull()))
    listed = [(one["test"][21:], one["pulls"], one["status"]) for one in data(api.repository())["tests"]]
    assert listed == [("sum", 2, "not_investigated"), ("cheap", 1, "not_investigated"), ("bug", 1, "bug")]
    bugs, _, ranked = text(pages.repository()).partition("Flaky and unexplained")
    assert "test_bug" in bugs and "test_bug" not in ranked
    assert ranked.index("test_sum") < ranked.index("test_cheap")


def test_the_repository_page_shows_each_new_run_and_result_at_once(bot, pr, runner, api):
    def listed():
        return [(one["runs"], one["status"]) for one in data(api.repository())["tests"]]

    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000))
    assert listed() == [(1, "not_investigated")]
    runner.answer(full_outcome())
    assert listed() == [(1, "flaky")]
    bot.deliver(red(pr))
    assert listed() == [(2, "flaky")]


def test_any_name_has_an_address(bot, pr, api):
    names = ["test[a/../b?c=1&key=2#d]", "test[100% +µ]", *(f"test[{'𝜋' * 3000}{end}]" for end in "ab")]
    bot.deliver(red(pr, dict.fromkeys(names, TOLERANCE)))
    stored = [test for (test,) in bot.db.execute("SELECT DISTINCT test FROM sightings")]
    assert len(stored) >= 3
    for test in stored:
        assert len(api.test(test, pr.head)) < 4000
        assert data(api.test(test))["test"] == test


def test_a_queued_job_says_what_it_waits_for(bot, pr, pages):
    bot.deliver(red(pr))
    assert "Waiting for a runner: none is online" in text(pages.jobs())


def test_a_stored_page_holds_the_history_and_no_link_to_the_service(bot, repo, pr, runner):
    prove_flaky(bot, pr, runner)
    page = stored_page(bot.db, repositories.by_id(bot.db, repo.id), TEST)
    assert "History in CI" in page and "absolute bound" in page
    assert all(address.startswith("data:") for address in re.findall(r'(?:href|src)="([^"]*)"', page))


def test_trials_that_pass_state_on_get_no_interval(bot, pr, runner, api):
    bot.deliver(red(pr))
    runner.answer(reran(900, 1000, carried_over=True))
    assert data(api.test(TEST))["head"] == {"failures": 900, "trials": 1000, "interval": None}


def test_trials_on_a_faulty_gpu_are_no_rate(bot, pr, runner, api, pages):
    bot.deliver(red(pr))
    runner.answer(reran(100, 5000).model_copy(update={"problem": "device"}))
    assert data(api.jobs())["jobs"][0]["counted"] is None
    assert "not run runner: gpu-1 the GPU is faulty" in text(pages.jobs())


def test_a_bug_that_ci_has_not_seen_leads_and_lends_the_rounding_nothing(bot, pr, runner, api, pages):
    bot.deliver(red(pr))
    runner.answer(reran(100, 10_000), reran(90, 10_000), bug_beside_rounding())
    found = data(api.test(TEST))
    assert [(one["status"], one["cause"], bool(one["failure"])) for one in found["faults"]] == [
        ("bug", "bug", False),
        ("flaky", "tolerance", True),
    ]
    assert found["status"] == data(api.repository())["tests"][0]["status"] == "bug"
    assert "--seed 70 " in found["replay"] and found["head"]["failures"] == 4
    assert "Real bug a tie 4 of 1,000" in text(pages.repository())
    assert "not to blame" not in text(pages.test(TEST)).partition("Ties.")[0]


def test_a_real_bug_is_never_cut_and_is_seen_first(bot, repo, runner, api, pages, monkeypatch):
    monkeypatch.setattr(summary, "MAX_TESTS", 1)
    bot.deliver(red(repo.open_pull(), {"test_bug": TOLERANCE}, seconds=1))
    runner.answer(reran(100, 10_000), reran(90, 10_000), investigated(Cause.BUG))
    bot.deliver(red(repo.open_pull(), {"test_sum": TOLERANCE, "test_too": SHAPE}))
    found, page = data(api.repository()), text(pages.repository())
    assert [one["test"][16:] for one in found["tests"]] == ["test_sum", "test_bug"] and found["unlisted"] == 1
    assert page.index("test_bug") < page.index("test_sum")


def test_the_history_counts_retries_and_breakages_as_the_week_does(bot, repo, pr, runner, api, pages):
    prove_flaky(bot, pr, runner)
    bot.deliver(red(repo.open_pull()))
    runner.answer(reran(10_000, 10_000), reran(90, 10_000), investigated(Cause.BROKEN))
    bot.deliver(green(pr))
    [line], page = data(api.repository())["tests"], text(pages.test(TEST))
    assert (line["pulls"], line["runs"], line["status"]) == (1, 1, "flaky")
    assert [(day["failed"], day["retried"]) for day in line["days"]] == [(0, 1)]
    assert data(api.test(TEST))["days"] == line["days"]
    assert page.count("then passed on a retry") == page.count("caused by that change") == 1


def test_a_gpu_fault_is_not_charged_to_a_host_that_only_saw_another_failure(bot, pr, api):
    def report(host, failures):
        return junit(failures).replace("<testsuite ", f'<testsuite hostname="{host}" ')

    reports = {
        "junit-cpu": report("cpu-1", {"test_sum": TOLERANCE}),
        "junit-gpu": report("gpu-7", {"test_gpu": LAUNCH}),
    }
    bot.deliver(pr.finish_run(reports, jobs=("cpu", "gpu")))
    assert [fault["machine"] for fault in data(api.repository())["gpu_faults"]] == ["gpu-7"]


def test_a_short_name_that_fits_several_tests_asks_which(bot, pr, api, pages):
    bot.deliver(red(pr, dict.fromkeys(("test_sum[a]", "test_sum[b]", "test_summary"), TOLERANCE)))
    page = text(pages.test("test_sum"))
    assert "fits 2 tests" in page and f"{TEST}[b]" in page
    assert "fits 2 tests" in requests.get(api.test("test_sum"), timeout=60).json()["error"]
    assert data(api.test("tests/test_ops.py::test_sum[b]"))["test"] == f"{TEST}[b]"
