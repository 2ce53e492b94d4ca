import os
import re
import subprocess
from base64 import b64decode
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from click.testing import CliRunner

from analyzers.errors import InputError
from bot.admin.setup import credentials
from bot.admin.setup.flow import ManifestFlow
from bot.admin.setup.manifest import api_address, plan_app
from bot.cli import main
from bot.common.settings import load_settings
from tests.standin.github import Registration
from tests.support.system import NUMFLAKE, ROOT, clean_environment

SERVICE = "https://numflake.example.org"


def press_the_button(page):
    """Submits the page's form as a browser would, and gives the address that GitHub sends it back to."""
    attributes = {}
    parser = HTMLParser()
    parser.handle_starttag = lambda _, found: attributes.update(found)
    parser.feed(page)
    form = {attributes["name"]: attributes["value"]}
    return requests.post(attributes["action"], data=form, allow_redirects=False).headers["Location"]


def plan_for(github, **options):
    stated = {"organization": None, "name": None, "actions_runner": False} | options
    return plan_app(SERVICE, github.url, **stated)


def create(plan, folder):
    """The whole flow, with a browser on this machine."""
    with ManifestFlow(plan, folder) as flow:
        back = press_the_button(requests.get(flow.local_address).text)
        return requests.get(back, allow_redirects=False)


@pytest.fixture
def run_setup(github, tmp_path):
    variables = {"NUMFLAKE_DATA_DIR": str(tmp_path), "NUMFLAKE_GITHUB_URL": github.url}
    unset = {name: None for name in os.environ if name.startswith("NUMFLAKE_")}
    return lambda *args, **env: CliRunner().invoke(main, ["setup", *args], env=unset | variables | env)


def test_a_browser_here_creates_the_app_and_goes_on_to_install_it(github, tmp_path):
    answer = create(plan_for(github), tmp_path)

    assert answer.headers["Location"] == f"{github.url}/apps/numflake/installations/new"
    settings = load_settings({"NUMFLAKE_DATA_DIR": str(tmp_path)})
    assert (settings.app_id, settings.webhook_secret) == ("7", github.webhook_secret)
    assert (settings.github_url, settings.public_url) == (github.url, SERVICE)
    assert settings.private_key.private_numbers() == github.key.private_numbers()
    assert github.webhook_url == f"{SERVICE}/webhook"


def test_the_pages_have_the_services_styles_and_the_portable_address_stays_short(github, tmp_path):
    with ManifestFlow(plan_for(github), tmp_path) as flow:
        start, refusal = (requests.get(flow.local_address + end).text for end in ("", "wrong"))

    assert (ROOT / "bot/render/pages/templates/style.css").read_text() in start
    assert "<style>" in refusal and "<code>numflake setup</code>" in refusal
    assert f"{SERVICE}/webhook</code>" in start and len(flow.portable_address) < 1500


def test_contents_write_is_asked_only_for_pull_requests(github, tmp_path):
    create(plan_for(github, opens_pulls=True), tmp_path)

    assert github.registration.permissions == Registration().permissions | {"contents": "write"}


@pytest.mark.parametrize(("actions_runner", "level"), [(False, "read"), (True, "write")])
def test_actions_write_is_asked_only_for_the_actions_route(github, tmp_path, actions_runner, level):
    create(plan_for(github, actions_runner=actions_runner), tmp_path)

    assert github.registration.permissions == Registration().permissions | {"actions": level}


def test_the_app_subscribes_to_every_event_that_the_webhook_handles(github):
    from bot.web.webhook import HANDLERS

    sent_unasked = {"installation", "installation_repositories"}
    assert {*plan_for(github).manifest("")["default_events"]} == HANDLERS.keys() - sent_unasked


def test_an_organisation_on_enterprise_server_owns_its_app(github, tmp_path):
    plan = plan_app(SERVICE, f"{github.url}/api/v3/", "acme", 'it\'s <ours> & "new"', False)
    with ManifestFlow(plan, tmp_path) as flow:
        back = press_the_button(requests.get(flow.local_address).text)
        [(owner, manifest)] = github.registration.codes.values()
        requests.get(back, allow_redirects=False)

    assert (owner, manifest["name"], manifest["public"]) == ("acme", plan.name, False)
    assert github.count("POST /api/v3/app-manifests/") == 1


@pytest.mark.parametrize(
    ("given", "api", "pages"),
    [
        ("https://github.com/", "https://api.github.com", "https://github.com"),
        ("https://api.github.com", "https://api.github.com", "https://github.com"),
        ("git.example.org", "https://git.example.org/api/v3", "https://git.example.org"),
        ("https://api.example.org/api/v3", "https://api.example.org/api/v3", "https://api.example.org"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://acme.ghe.com"),
    ],
)
def test_a_server_can_be_named_by_its_pages_or_its_api(given, api, pages):
    assert api_address(given) == api
    assert plan_app(SERVICE, given, None, None, False).form_url == f"{pages}/settings/apps/new"


@pytest.mark.parametrize("state", ["", "another", "é"])
def test_a_redirect_with_the_wrong_state_redeems_nothing(github, tmp_path, state):
    with ManifestFlow(plan_for(github), tmp_path) as flow:
        back = press_the_button(requests.get(flow.local_address).text)
        assert requests.get(re.sub(r"state=.*", f"state={state}", back)).status_code == 400
        assert requests.get(flow.local_address.partition("?")[0]).status_code == 400

    assert not github.count("conversions")
    assert not (tmp_path / "numflake.env").exists()


def test_with_no_browser_here_a_pasted_code_outlasts_mistakes_and_an_outage(github, tmp_path):
    folder = tmp_path / "new folder"
    process = subprocess.Popen(
        [*NUMFLAKE, "setup", "--url", SERVICE, "--no-browser"],
        env=clean_environment(NUMFLAKE_DATA_DIR=folder, NUMFLAKE_GITHUB_URL=github.url),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        umask=0,
    )
    try:
        address = next(line for line in process.stdout if line.startswith("data:"))
        back = press_the_button(b64decode(address.partition(",")[2]).decode())
        [code] = parse_qs(urlsplit(back).query)["code"]
        github.fail("conversions")
        typed = ["what now?", back.replace("state=", "state=x"), back, f"  {code}\r"]
        out, err = process.communicate("\n".join(typed), timeout=120)
    finally:
        process.kill()

    assert process.returncode == 0
    no_code, wrong_state, outage = err.splitlines()
    assert "no code" in no_code and "not from this run" in wrong_state and "502" in outage
    assert "/apps/numflake/installations/new" in out
    assert github.webhook_secret not in out + err and code not in out + err
    modes = {path.name: path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())}
    assert modes == {"new folder": 0o700, "app-7.pem": 0o600, "numflake.env": 0o600}


def test_a_saved_app_is_not_replaced_unasked(github, tmp_path, run_setup):
    create(plan_for(github), tmp_path)

    result = run_setup()

    assert result.exit_code == 2 and "--replace" in result.stderr


def test_replacing_an_app_keeps_its_key_and_settings(github, tmp_path):
    (tmp_path / "app-7.pem").write_text("the old key")
    (tmp_path / "numflake.env").write_text(old := "NUMFLAKE_APP_ID=3\nOTHER=kept\n")
    credentials.check_room(tmp_path, replace=True, environ={})

    create(plan_for(github), tmp_path)

    assert (tmp_path / "app-7.pem").read_text() == "the old key"
    assert (tmp_path / "numflake.env.1").read_text() == old
    assert "OTHER=kept" in (tmp_path / "numflake.env").read_text()
    assert load_settings({"NUMFLAKE_DATA_DIR": str(tmp_path)}).app_id == "7"


@pytest.mark.parametrize(
    ("args", "env", "named"),
    [
        ([], {}, "--url"),
        (["--url", "http://numflake.example.org"], {}, "https://"),
        (["--url", "https://user:word@numflake.example.org"], {}, "https://"),
        (["--url", SERVICE, "--org", "acme/kernels"], {}, "--org"),
        (["--url", SERVICE, "--name", "n" * 35], {}, "--name"),
        (["--url", SERVICE, "--replace"], {"NUMFLAKE_APP_ID": "3"}, "NUMFLAKE_APP_ID"),
        (["--url", SERVICE], {"NUMFLAKE_DATA_DIR": f"{os.devnull}/data"}, "NUMFLAKE_DATA_DIR"),
    ],
)
def test_bad_input_is_refused_before_an_app_exists(github, run_setup, args, env, named):
    result = run_setup(*args, **env)

    assert result.exit_code == 2 and named in result.stderr
    assert not github.requests


def test_a_used_code_is_refused_in_words(github):
    with pytest.raises(InputError, match="works once"):
        credentials.redeem(github.url, "0" * 40)
