import html
import re
import time
from dataclasses import replace
from urllib.parse import urljoin

import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.common.calendar import WEEK
from bot.store import repositories, tokens
from bot.views.links import links_to
from tests.standin import GitHub
from tests.support.reports import TOLERANCE, RunnerCalls, red
from tests.support.service import SteppedBot

TEST = "tests.test_ops::test_sum"
PAGES = ("", f"/test?name={TEST}", "/jobs")


def get(url, token=None, **query):
    return requests.get(url, query, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=60)


def failing_repository(bot, name, private=True, test="test_sum"):
    repo = bot.github.create_repository(name, private=private)
    bot.deliver(red(repo.open_pull(), {test: TOLERANCE}))
    return repo


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    """Shared, so a test that changes a repository makes its own."""
    folder = tmp_path_factory.mktemp("access")
    with GitHub(folder / "github") as github, SteppedBot(github, folder) as stepped:
        failing_repository(stepped, "acme/open", private=False)
        failing_repository(stepped, "acme/secret")
        failing_repository(stepped, "acme/other", test="test_unreleased")
        yield stepped


def links(bot, name="acme/secret", now=None, **settings):
    changed = replace(bot.settings, **{"public_url": bot.url} | settings)
    return links_to(changed, repositories.by_name(bot.db, name), now)


def test_without_a_public_address_there_are_no_links(bot):
    assert links(bot, public_url=None) is None
    assert links(bot, "acme/open").repository() == f"{bot.url}/repos/acme/open"


def test_a_public_repository_is_open_and_listed_and_a_private_one_neither(bot):
    for prefix in ("", "/api/v1"):
        for page in PAGES:
            assert get(f"{bot.url}{prefix}/repos/acme/open{page}").status_code == 200
            private, unknown = (get(f"{bot.url}{prefix}/repos/acme/{one}{page}") for one in ("secret", "no"))
            assert private.status_code == unknown.status_code == 404
            assert private.text == unknown.text
            assert {**private.headers, "Date": ""} == {**unknown.headers, "Date": ""}
    listing = get(bot.url).text
    assert "acme/open" in listing and "secret" not in listing


def test_a_key_opens_its_own_repositorys_pages_and_nothing_else(bot):
    key = links(bot).key
    expiry, signature = key.split(".")
    for page in PAGES:
        assert get(f"{bot.url}/repos/acme/secret{page}", key=key).status_code == 200
        assert get(f"{bot.url}/repos/acme/other{page}", key=key).status_code == 404
        assert get(f"{bot.url}/api/v1/repos/acme/secret{page}", key=key).status_code == 404
    for altered in (f"{int(expiry) + 1}.{signature}", f"0{key}", key[:-1], f"{key}\n", "é.é", "9" * 900):
        assert get(f"{bot.url}/repos/acme/secret", key=altered).status_code == 404


def test_the_link_in_a_private_comment_opens_that_commits_evidence(github, tmp_path):
    with SteppedBot(github, tmp_path, NUMFLAKE_PUBLIC_URL="https://example.org/bot") as proxied:
        pull = github.create_repository(private=True).open_pull()
        proxied.deliver(red(pull))
        [address] = re.findall(r"history\]\(https://example.org/bot(\S+)\)", pull.findings)
        assert f"commit={pull.head}" in address and "test_sum" in get(proxied.url + address).text
        assert get(proxied.url + address.partition("&key=")[0]).status_code == 404


def test_a_link_is_the_same_all_week_and_expires_four_weeks_later(bot):
    start = time.time() // WEEK * WEEK
    assert links(bot, now=start) == links(bot, now=start + WEEK - 1) != links(bot, now=start + WEEK)
    assert get(links(bot, now=start - 3 * WEEK).repository()).status_code == 200
    expired = get(links(bot, now=start - 5 * WEEK).repository())
    assert expired.status_code == 404 and "expire" in expired.text


def test_a_page_passes_on_the_key_it_was_opened_with_and_never_a_later_one(bot):
    old = links(bot, now=time.time() - 2 * WEEK)
    for url in (old.repository(), old.test(TEST), old.jobs()):
        page = get(url).text
        assert set(re.findall(r"key=([\w.]+)", page)) == {old.key}
        for address in re.findall(r'<a href="(\.[^"]+)"', page):
            assert get(urljoin(url, html.unescape(address))).status_code == 200


def test_a_key_dies_with_the_apps_key_and_does_not_follow_a_name_to_a_new_repository(bot):
    assert get(links(bot, private_key=rsa.generate_private_key(65537, 1024)).repository()).status_code == 404
    failing_repository(bot, "acme/passed-on")
    old = links(bot, "acme/passed-on").repository()
    assert get(old).status_code == 200
    successor = failing_repository(bot, "acme/successor")
    bot.db.execute("UPDATE repositories SET full_name = 'acme/passed-on' WHERE id = ?", [successor.id])
    assert get(old).status_code == 404


def test_private_json_needs_that_repositorys_token_which_opens_no_page(bot):
    repo, other = bot.github.repositories["acme/secret"], bot.github.repositories["acme/other"]
    own, others = (tokens.issue(bot.db, "repository", str(one.id)) for one in (repo, other))
    namesake = bot.runner_token(str(repo.id))
    for page in PAGES:
        url = f"{bot.url}/api/v1/repos/acme/secret{page}"
        assert [get(url, token).status_code for token in (own, others, namesake, "x")] == [200, 404, 404, 404]
        assert get(f"{bot.url}/repos/acme/secret{page}", own).status_code == 404


def test_the_pages_close_when_a_repository_turns_private_or_removes_the_app(bot):
    repo, url = failing_repository(bot, "acme/changing", private=False), f"{bot.url}/repos/acme/changing"
    for repo.private, action, status in ((True, "privatized", 404), (False, "publicized", 200)):
        bot.deliver(repo.event("repository", action))
        assert get(url).status_code == status
    bot.deliver(repo.uninstall())
    assert get(url).status_code == 404


def test_jobs_show_no_other_repositorys_work_and_no_lease(bot):
    claimed = list(iter(RunnerCalls(bot).claim, None))
    assert "test_unreleased" in [job.work.case.name for job in claimed]
    for prefix in ("", "/api/v1"):
        text = get(f"{bot.url}{prefix}/repos/acme/open/jobs").text
        assert "test_sum" in text and "gpu-1" in text
        assert not any(hidden in text for hidden in ("unreleased", "secret", *(job.lease for job in claimed)))
        every_job = ".".join(str(job.id) for job in claimed)
        assert "unreleased" not in get(f"{bot.url}{prefix}/repos/acme/open/jobs", watch=every_job).text
        elsewhere = get(f"{bot.url}{prefix}/repos/acme/open/test", name="tests.test_ops::test_unreleased")
        assert elsewhere.status_code == 404


@pytest.mark.parametrize("path", ["/repos/acme/secret", "/repos/acme/no", "/api/v1/repos/acme/no"])
def test_no_answer_lets_a_key_reach_another_site_or_a_cache(bot, path):
    headers = get(f"{bot.url}{path}", key=links(bot).key).headers
    assert headers["Referrer-Policy"] == "no-referrer"
    assert "no-store" in headers["Cache-Control"]
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_json_takes_a_trailing_slash_and_an_unknown_page_says_where_to_start(bot):
    for page in ("/", f"/test/?name={TEST}", "/jobs/"):
        assert get(f"{bot.url}/api/v1/repos/acme/open{page}").status_code == 200
    for path in ("", "acme", "acme/open/tests"):
        page = get(f"{bot.url}/repos/{path}")
        assert page.status_code == 404 and "<h1>" in page.text and "OWNER/REPO" in page.text
    assert get(f"{bot.url}/repos/acme/open/jobs?pull=x").status_code == 400


@pytest.mark.parametrize(
    ("query", "status", "says"),
    [
        ("", 400, "Name the test"),
        (f"name={TEST}&commit=main", 400, "whole hash"),
        ("name=%25", 404, "Nothing is stored"),
        ("name=%00%ff%ed%a0%80", 404, "Nothing is stored"),
    ],
)
def test_a_bad_address_gets_a_sentence(bot, query, status, says):
    page, answer = (get(f"{bot.url}{prefix}/repos/acme/open/test?{query}") for prefix in ("", "/api/v1"))
    assert page.status_code == answer.status_code == status
    assert says in page.text and says in answer.json()["error"]
