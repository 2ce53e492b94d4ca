import codecs
import sqlite3

import pytest

from analyzers.errors import InputError
from analyzers.triage import CaseName
from bot.common.logs import scrub
from bot.common.repository_settings import parse_repository_settings
from bot.common.settings import load_settings
from bot.store import database
from tests.support.system import numflake

CLEAN = 'build = "make"\nlabels = ["a100"]\n\n[budget]\ntrials = 1_000\nrerun_seconds = 5\n'


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace('["a100"]', '"a100"').encode(),
        f"# caf\xe9\n{CLEAN}".encode("cp1252"),
    ],
)
def test_repository_settings_read_the_same_however_they_were_saved(saved):
    settings = parse_repository_settings(saved)

    assert (settings.build, settings.labels, settings.budget.trials) == ("make", ["a100"], 1000)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("biuld = 'make'", "`biuld` is not a setting (the nearest is `build`)"),
        ("trials = 5", "(the nearest is `budget.trials`)"),
        ("[budget]\nwatch-only = true", "(the nearest is `watch_only`)"),
        ("watch_only = 'yes'", "`watch_only` is wrong"),
        ("weekly_day = 'mon'", "'monday'"),
        ("[budget]\ntrials = 0", "`budget.trials` is wrong"),
        ("build = make", "line 1"),
        ("#" * 70_000, "over 64 KB"),
    ],
)
def test_an_error_in_repository_settings_names_the_key(text, words):
    with pytest.raises(InputError) as error:
        parse_repository_settings(text.encode())
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [
        ("test_pad", True),
        ("test_pad[f16]", True),
        ("tests/test_ops.py::*", True),
        ("*Padding*", True),
        ("test_pad[f32]", False),
        ("test_p", False),
    ],
)
def test_tests_are_ignored_by_name_node_id_or_pattern(pattern, ignored):
    settings = parse_repository_settings(f"ignore = ['{pattern}']".encode())

    assert settings.ignores(CaseName("tests.test_ops.Padding", "test_pad[f16]")) == ignored


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"NUMFLAKE_WEBHOOK_SECRET": ""}, "Set NUMFLAKE_WEBHOOK_SECRET"),
        ({"NUMFLAKE_PRIVATE_KEY_FILE": __file__}, "not a PEM private key"),
        ({"NUMFLAKE_GITHUB_URL": "github.example.org"}, "NUMFLAKE_GITHUB_URL"),
        ({"NUMFLAKE_DATA_DIR": f"{__file__}/data"}, "NUMFLAKE_DATA_DIR"),
    ],
)
def test_a_wrong_service_setting_is_one_sentence_and_exit_2(github, tmp_path, change, words):
    done = numflake("serve", "--runner", "none", env=github.settings(tmp_path / "data") | change)

    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert words in done.stderr


def test_the_environment_wins_over_the_saved_file(github, tmp_path):
    env = github.settings(tmp_path)
    saved = '# Ours\r\nexport NUMFLAKE_APP_ID = "99"  # the App\r\nNUMFLAKE_WEBHOOK_SECRET=old\r\n'
    (tmp_path / "numflake.env").write_text(saved, encoding="utf-8-sig")
    settings = load_settings(env | {"NUMFLAKE_APP_ID": ""})

    assert (settings.app_id, settings.webhook_secret) == ("99", github.webhook_secret)


def test_a_database_from_a_newer_version_is_refused_untouched(tmp_path):
    db = database.prepare(tmp_path)
    db["_sqlite_migrations"].insert({"migration_set": "numflake", "name": "from_the_future"})
    db.close()
    before = (tmp_path / database.FILE_NAME).read_bytes()

    with pytest.raises(InputError, match="newer numflake"):
        database.prepare(tmp_path)
    assert (tmp_path / database.FILE_NAME).read_bytes() == before


def test_a_failed_transaction_leaves_nothing(tmp_path):
    db = database.prepare(tmp_path)
    with pytest.raises(sqlite3.IntegrityError), database.transaction(db):
        database.insert(db, "gauges", {"name": "a", "value": 1})
        database.insert(db, "gauges", {"name": "a", "value": 2})
    assert db["gauges"].count == 0


def test_log_text_loses_its_secrets():
    text = "ghs_abc.def nf_runner_x-y eyJa.b.c https://h/x?sig=abc&n=1 hunter2"

    assert scrub(text, ["hunter2"]) == "[hidden] [hidden] [hidden] https://h/x?[hidden]&n=1 [hidden]"
