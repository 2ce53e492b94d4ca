"""The pages in headless Chromium. The tests share one browser and one service, with a repository each."""

import itertools
import subprocess
import threading
from dataclasses import replace

import pytest
import requests
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from analyzers.fixes.patches import unified_diff
from analyzers.investigations import Cause, Experiment, Histogram
from bot.render.pages import activity
from bot.render.pages.files import investigations_page
from bot.store import jobs, repositories
from bot.views.links import Links, links_to
from gpu_runner.investigation.investigate import investigate
from tests.standin import GitHub
from tests.support.browser import NEEDS_BROWSER, chromium, emulate
from tests.support.investigations import (
    OTHER_LINE,
    PATCH,
    bug_beside_rounding,
    full_investigation,
    full_outcome,
)
from tests.support.reports import TOLERANCE, RunnerCalls, investigated, junit, red, reran
from tests.support.service import SteppedBot
from tests.support.system import wait_for
from tests.support.trials import Project

pytestmark = NEEDS_BROWSER

MARKUP = """"'></title></svg><img src=x onerror=alert(1)><i id=injected>{{7*7}}[a](/b)&amp;"""
TEST = "tests.test_ops::test_sum"
FILE = "tests/test_ops.py"
REPLAY = "numflake rerun tests/test_ops.py::test_sum --seed 0 -n 1"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with GitHub(tmp_path_factory.mktemp("github")) as standin:
        yield standin


@pytest.fixture(scope="module")
def service(github, tmp_path_factory):
    with SteppedBot(github, tmp_path_factory.mktemp("service")) as stepped:
        yield stepped


@pytest.fixture
def bot(service):
    yield service
    # Or the next test's runner would claim them.
    service.db.execute(f"DELETE FROM jobs WHERE {jobs.UNFINISHED}")


@pytest.fixture
def repo(github):
    return github.create_repository(f"acme/kernels-{next(_numbers)}")


@pytest.fixture
def pages(bot, repo):
    return Links(bot.url, repo.full_name)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="module")
def driver(downloads):
    with chromium(downloads) as started:
        yield started


@pytest.fixture
def browser(driver):
    """A console message would be a script's error, or something that the policy blocked."""
    emulate(driver)
    driver.get_log("browser")
    yield driver
    messages = driver.get_log("browser")
    driver.get("about:blank")
    assert not messages


def shown(browser):
    return browser.execute_script("return document.body.innerText")


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def see(browser, words):
    wait_for(lambda: words in shown(browser), f"the page to say {words!r}")


def top(browser):
    """What comes before the first figures."""
    return shown(browser).partition("(95% interval)")[0]


def data(address):
    return requests.get(address.replace("/repos/", "/api/v1/repos/"), timeout=60).json()


def leave_after_errors(browser):
    browser.get("about:blank")
    assert all(entry["source"] == "network" for entry in browser.get_log("browser"))


def pasted(browser):
    """What a paste gives, read from the event since a text box would drop carriage returns."""
    browser.execute_script(
        """window.pasted = null;
           document.onpaste = (event) => { window.pasted = event.clipboardData.getData("text/plain") }"""
    )
    press(browser, "v")
    return wait_for(lambda: browser.execute_script("return window.pasted"), "the paste")


def press(browser, key):
    ActionChains(browser).key_down(Keys.CONTROL).send_keys(key).key_up(Keys.CONTROL).perform()


def with_patch(before, after):
    return replace(full_investigation().fix, patch=unified_diff({FILE: before}, {FILE: after}))


def applied(patch, before, folder):
    (folder / FILE).parent.mkdir(exist_ok=True)
    (folder / FILE).write_bytes(before.encode())
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=folder, check=True)
    return (folder / FILE).read_bytes().decode()


def open_file(browser, folder, *investigations):
    (folder / "page.html").write_text(investigations_page(investigations), encoding="utf-8")
    browser.get((folder / "page.html").as_uri())


def test_markup_stays_text_and_a_phone_needs_no_sideways_scrolling(bot, github, browser):
    repo = github.create_repository(private=True)
    name = f"test_sum[{MARKUP}{'x' * 150}]"
    bot.deliver(red(repo.open_pull(), {name: f"{TOLERANCE}\n{MARKUP}"}, workflow=MARKUP))
    outcome = full_outcome(
        headline=MARKUP,
        explanation=MARKUP,
        experiments=(Experiment("x", MARKUP, MARKUP), *full_investigation().experiments),
        ulps=Histogram(MARKUP, (MARKUP,), (1,)),
    )
    RunnerCalls(bot, MARKUP, labels=(MARKUP,)).answer(reran(100, 10_000), reran(90, 10_000), outcome)
    links = links_to(replace(bot.settings, public_url=bot.url), repositories.by_id(bot.db, repo.id))

    emulate(browser, width=360)
    browser.get(links.repository())
    for next_page, title in ((".test a", repo.full_name), ("nav a:last-child", "tests."), (None, "Jobs")):
        wait_for(lambda title=title: browser.title.startswith(title), "the next page")
        assert name in shown(browser)
        assert not find(browser, "img, #injected, a[href='/b']")
        assert browser.execute_script(
            "const e = document.documentElement; return e.scrollWidth <= e.clientWidth"
        )
        assert browser.execute_script("return document.referrer") == ""
        if next_page:
            find(browser, next_page)[0].click()
    assert browser.current_url == links.jobs()


def test_progress_moves_without_a_reload(bot, repo, pr, runner, browser):
    bot.deliver(red(pr))
    job = runner.claim()
    browser.get(Links(bot.url, repo.full_name).jobs())
    browser.execute_script("window.loadedOnce = true")
    runner.beat(job, reran(25, 2500))
    wait_for(lambda: "2,500 of 10,000 trials, 25 failed so far" in shown(browser), "the progress")
    assert 'aria-valuenow="25"' in browser.page_source
    runner.finish(job, reran(100, 10_000))
    wait_for(lambda: "failed 100 of 10,000 trials" in shown(browser), "the result")
    assert browser.execute_script("return window.loadedOnce")

    bot.deliver(repo.uninstall())
    wait_for(lambda: "Not updating" in shown(browser), "the page to admit that it is stale")
    assert "expired" in shown(browser)
    leave_after_errors(browser)


def test_bars_are_to_scale_and_the_bound_parts_passes_from_failures(browser, tmp_path):
    open_file(browser, tmp_path, full_investigation())
    margins, ulps = find(browser, ".histogram")
    passes, [failure], [bound] = (find(margins, part) for part in (".passed", ".failed", ".bound"))
    assert [bar.rect["width"] / passes[0].rect["width"] for bar in passes] == pytest.approx(
        [1, 0.5, 0.15], 0.02
    )
    assert passes[-1].rect["y"] < bound.rect["y"] < failure.rect["y"]
    assert not find(ulps, ".bound")


def test_the_charts_show_the_trials_that_gave_nan(browser, tmp_path):
    source = """
        import numpy as np
        def test_it():
            x = np.random.rand(2).astype("float32") - 0.1
            np.testing.assert_allclose(np.sqrt(x) ** 2, abs(x), rtol=1e-5)
    """
    found = investigate(Project(tmp_path, source).subject("test_it"), budget=3000)
    open_file(browser, tmp_path, found)
    margins, ulps = find(browser, ".histogram")
    assert "NaN or inf" in margins.text and "NaN or inf" in ulps.text
    share = found.margins.counts[-1] / sum(found.margins.counts)
    assert share == pytest.approx(1 - 0.9**2, abs=0.07)
    assert all(find(chart, ".failed")[-1].rect["width"] > 10 for chart in (margins, ulps))


def test_an_experiments_dot_and_band_lie_at_its_rate_and_interval(browser, tmp_path):
    open_file(browser, tmp_path, full_investigation())
    plot = find(browser, ".rates")[-1]
    assert "40 of 1,000 (2.9–5.4%)" in plot.text and find(plot, ".scale")[0].text.endswith("10%")
    shares = """const svg = arguments[0], [band, dot] = svg.querySelectorAll(".interval, circle");
                return [band.x1, dot.cx, band.x2].map((x) => x.baseVal.value / svg.clientWidth)"""
    assert browser.execute_script(shares, find(plot, "svg")[0]) == pytest.approx([0.287, 0.4, 0.541], 0.01)


def test_a_saved_page_fetches_nothing_and_gives_the_exact_patch(browser, downloads, tmp_path):
    open_file(browser, tmp_path, full_investigation(), full_investigation(test="test_other", fix=None))
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert len(find(browser, "h1")) == 2
    browser.find_element(By.LINK_TEXT, "Download the patch").click()
    saved = downloads / "numflake.patch"
    assert wait_for(lambda: saved.exists() and saved.read_bytes(), "the download") == PATCH.encode()


def test_the_colours_follow_the_readers_scheme(browser, tmp_path):
    open_file(browser, tmp_path, full_investigation())
    brightness = """const style = getComputedStyle(document.body);
                    return [style.backgroundColor, style.color].map((rgb) => +rgb.match(/\\d+/)[0])"""
    background, text = browser.execute_script(brightness)
    assert background > 200 > 60 > text
    emulate(browser, scheme="dark")
    background, text = browser.execute_script(brightness)
    assert text > 200 > 60 > background


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_patch_selected_with_the_mouse_applies(browser, tmp_path, ending):
    before, after = (f"def f():\n\n\tcheck({tol})  # µ <b> \n\n".replace("\n", ending) for tol in "01")
    open_file(browser, tmp_path, full_investigation(fix=with_patch(before, after)))
    first, *_, last = find(browser, ".patch pre span")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", first)
    ActionChains(browser).click_and_hold(first).move_to_element(last).release().perform()
    if ending == "\n":
        # What a middle click pastes, which no script can mend.
        assert applied(browser.execute_script("return getSelection().toString()"), before, tmp_path) == after
    press(browser, "c")
    assert applied(pasted(browser), before, tmp_path) == after


def test_the_copy_buttons_work_in_a_saved_page(browser, tmp_path):
    open_file(browser, tmp_path, full_investigation())
    for button, text in zip(find(browser, ".copy"), (PATCH, REPLAY), strict=True):
        button.click()
        assert button.text == "Copied" and pasted(browser) == text


def test_a_served_page_copies_without_the_clipboard_api_and_names_the_folder(
    bot, repo, runner, pages, browser
):
    repo.configure('directory = "python/lib"')
    bot.deliver(red(pr := repo.open_pull()))
    runner.answer(reran(100, 10_000), reran(90, 10_000), full_outcome())
    browser.get(pages.test(TEST))
    # Loopback counts as secure. Any other address on plain http has none.
    browser.execute_script("delete Navigator.prototype.clipboard")
    find(browser, ".patch .copy")[0].click()
    assert pasted(browser) == PATCH
    patch, command = (bar.text for bar in find(browser, ".toolbar"))
    assert "in the repository's python/lib folder, and run git apply" in patch
    assert f"in the repository's python/lib folder, with {pr.head[:7]} checked out" in command


def test_a_saved_page_names_the_folder_that_numflake_ran_in(browser, tmp_path, monkeypatch):
    (folder := tmp_path / "my_lib").mkdir()
    monkeypatch.chdir(folder)
    open_file(browser, tmp_path, full_investigation())
    assert f"Run this in the folder {folder}." in shown(browser)
    (tmp_path / ".git").mkdir()
    open_file(browser, tmp_path, full_investigation())
    assert "Run this in the repository's my_lib folder." in shown(browser)


def test_a_watched_job_stays_on_the_page_and_the_last_to_end_comes_first(
    bot, pr, runner, pages, browser, monkeypatch
):
    def finished():
        return browser.execute_script(
            "return [...document.querySelectorAll('#finished .name')].map((name) => name.innerText)"
        )

    monkeypatch.setattr(activity, "FINISHED_SHOWN", 1)
    bot.deliver(red(pr, dict.fromkeys(("test_a", "test_b", "test_c"), TOLERANCE)))
    claimed = {job.work.case.name: job for job in iter(runner.claim, None)}
    runner.finish(claimed["test_c"], reran(0, 100))
    browser.get(pages.jobs())
    for name in ("test_b", "test_a"):
        runner.finish(claimed[name], reran(0, 100))
    wait_for(lambda: finished() == ["test_a", "test_b"], "both watched jobs among the finished")
    browser.get(pages.jobs())
    assert finished() == ["test_a"]


def test_a_pull_requests_jobs_can_be_seen_alone(bot, repo, pr, pages, browser):
    bot.deliver(red(pr), red(repo.open_pull(), {"test_other": TOLERANCE}))
    browser.get(pages.jobs(pr.number))
    assert "test_sum" in shown(browser) and "test_other" not in shown(browser)
    browser.find_element(By.PARTIAL_LINK_TEXT, "See all").click()
    see(browser, "test_other")


def test_the_jobs_page_says_when_the_service_hangs_and_goes_on_when_it_is_back(
    bot, pr, pages, browser, monkeypatch
):
    back, application = threading.Event(), bot._server.app
    bot.deliver(red(pr))
    emulate(browser, width=360, height=300)
    browser.get(pages.jobs())
    browser.execute_script("scrollTo(0, 200)")
    monkeypatch.setattr(bot._server, "app", lambda *request: back.wait(120) and application(*request))
    try:
        see(browser, "The service does not answer")
        assert (
            browser.execute_script("return document.getElementById('stale').getBoundingClientRect().top") == 0
        )
    finally:
        back.set()
    wait_for(lambda: "Not updating" not in shown(browser), "the notice to go")
    leave_after_errors(browser)


def test_a_trailing_slash_gives_the_same_page_with_links_that_work(bot, pr, pages, browser):
    bot.deliver(red(pr))
    for address in (pages.repository(), pages.jobs(), pages.test(TEST)):
        path, mark, query = address.partition("?")
        browser.get(f"{path}/{mark}{query}")
        assert "test_sum" in shown(browser)
        assert find(browser, "nav a")[-1].get_property("href") == pages.jobs()


BROKEN_NUMBERS = r"""
const broken = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
for (let node; (node = walker.nextNode()); ) {
  if (node.parentElement.closest("pre, .test")) continue;
  for (const found of node.data.matchAll(/\d(?:[-–\d,.e%]| of \d)*[\d%]/g)) {
    const range = new Range();
    range.setStart(node, found.index);
    range.setEnd(node, found.index + found[0].length);
    if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(found[0]);
  }
}
return broken"""


def test_no_number_breaks_across_lines_on_a_phone(bot, pr, runner, pages, browser):
    bot.deliver(red(pr))
    wordy = " ".join(f"{'a' * length} 1.2e-07 in 1,873 of 100,000 (1.8–2.0%)" for length in range(1, 15))
    runner.answer(reran(187, 10_000), reran(190, 10_000), full_outcome(explanation=wordy, headline=wordy))
    for address in (pages.repository(), pages.test(TEST), pages.jobs()):
        browser.get(address)
        for width in (320, 390):
            emulate(browser, width=width)
            assert browser.execute_script(BROKEN_NUMBERS) == []


def test_the_top_says_whether_the_change_is_to_blame(bot, repo, runner, pages, browser):
    def answer(pr):
        browser.get(pages.test(TEST, pr.head))
        return find(browser, ".blame strong")[0].text

    bot.deliver(red(innocent := repo.open_pull()))
    assert answer(innocent).endswith("it is not known yet whether this pull request is the cause.")
    runner.answer(reran(100, 10_000), reran(90, 10_000), full_outcome())
    assert answer(innocent) == "This test is flaky, and not because of this pull request."
    bot.deliver(red(guilty := repo.open_pull()))
    runner.answer(reran(10_000, 10_000), reran(90, 10_000), investigated(Cause.BROKEN))
    assert answer(guilty) == "This test is broken by this pull request."


def test_two_faults_are_shown_apart_and_the_bug_comes_first(bot, pr, runner, pages, browser):
    reports = {"junit-a": junit({"test_sum": OTHER_LINE}), "junit-b": junit({"test_sum": TOLERANCE})}
    bot.deliver(pr.finish_run(reports))
    outcome = bug_beside_rounding()
    both = reran(0, 0).model_copy(update={"rerun": outcome.investigation.rerun})
    runner.answer(both, both, outcome)
    for commit in (None, pr.head):
        browser.get(pages.test(TEST, commit))
        bug, rounding = (one.text for one in find(browser, ".result"))
        assert all(words in bug for words in ("line 40", "Real bug", "4 of 1,000", "--seed 70 "))
        assert all(words in rounding for words in ("line 12", "Flaky", "10 of 1,000", "--seed 0 "))
        assert "bug" not in rounding.lower() and "Also" not in bug


def test_a_confirmed_fix_reads_fixed_until_the_test_fails_again(bot, github, runner, browser, monkeypatch):
    monkeypatch.setitem(github.registration.permissions, "contents", "write")
    repo = github.create_repository(
        "acme/fixed", files={FILE: "0\n", ".github/numflake.toml": "budget.tests = 0"}
    )
    pages, pr = Links(bot.url, repo.full_name), repo.open_pull()
    bot.deliver(red(pr), pr.comment("/flaky fix"))
    runner.answer(full_outcome(fix=with_patch("0\n", "1\n")))
    bot.deliver(repo.bot_pulls[0].merge_it())
    assert data(pages.test(TEST))["merged_fix"]["state"] == "unconfirmed"
    runner.answer(reran(0, 1000))
    for address in (pages.repository(), *(pages.test(TEST, at) for at in (None, pr.head, repo.main))):
        browser.get(address)
        assert find(browser, ".badge")[0].text == "Fixed" and "not investigated" not in shown(browser).lower()

    bot.deliver(repo.finish_run({"junit": junit({"test_sum": TOLERANCE})}))
    for address in (pages.repository(), pages.test(TEST, pr.head), pages.test(TEST)):
        browser.get(address)
        assert "is fixed" not in shown(browser)
    assert "did not hold" in top(browser)
    assert data(pages.repository())["tests"][0]["merged_fix"]["state"] == "failed_again"


def test_a_short_name_in_a_command_leads_to_the_tests_one_page(bot, repo, pr, runner, pages, browser):
    repo.configure("budget.tests = 0")
    bot.deliver(red(repo.open_pull()), pr.comment("/flaky investigate sum"))
    browser.get(pages.jobs())
    find(browser, ".test a")[0].click()
    wait_for(lambda: browser.current_url == pages.test(TEST, pr.head), "the test's page")
    assert "is queued" in top(browser)
    runner.answer(investigated(Cause.BUG))
    browser.get(pages.test("sum"))
    assert browser.current_url == pages.test(TEST)
    assert "Real bug" in top(browser) and "History in CI" in shown(browser)
    assert data(pages.test("sum"))["test"] == data(pages.jobs())["jobs"][0]["test"] == TEST
