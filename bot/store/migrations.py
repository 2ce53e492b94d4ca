"""The database's format. A released migration never changes: add another after it."""

from sqlite_utils import Database, Migrations

migrations = Migrations("numflake")

# Times are seconds since the epoch. Columns marked JSON hold the pydantic form of the named value.
FIRST_FORMAT = """
CREATE TABLE repositories (
    id INTEGER PRIMARY KEY,
    full_name TEXT NOT NULL COLLATE NOCASE,
    installation_id INTEGER NOT NULL,
    clone_url TEXT NOT NULL,
    default_branch TEXT NOT NULL,
    private INTEGER NOT NULL,
    installed INTEGER NOT NULL DEFAULT 1,
    settings TEXT NOT NULL DEFAULT '{}', -- JSON: the last valid RepositorySettings
    settings_error TEXT,
    added_at REAL NOT NULL
);
CREATE TABLE pulls (
    repository_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    head_sha TEXT NOT NULL,
    base_sha TEXT NOT NULL,
    base_ref TEXT NOT NULL,
    fork INTEGER NOT NULL,
    open INTEGER NOT NULL,
    push_heard_at REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (repository_id, number)
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository_id INTEGER NOT NULL,
    external_id TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    workflow TEXT NOT NULL,
    title TEXT NOT NULL,
    pull INTEGER,
    sha TEXT NOT NULL,
    merge_sha TEXT,
    passed INTEGER NOT NULL,
    created_at REAL NOT NULL,
    finished_at REAL NOT NULL,
    seconds REAL NOT NULL,
    url TEXT,
    build TEXT,
    failed_jobs TEXT NOT NULL DEFAULT '[]', -- JSON
    machines TEXT NOT NULL DEFAULT '', -- where CI ran the failed jobs
    notes TEXT NOT NULL DEFAULT '[]', -- JSON
    properties TEXT NOT NULL DEFAULT '{}', -- JSON
    broken_environment INTEGER NOT NULL DEFAULT 0,
    UNIQUE (repository_id, external_id, attempt)
);
CREATE INDEX runs_by_pull ON runs (repository_id, pull);
CREATE INDEX runs_by_commit ON runs (repository_id, sha, workflow);
CREATE INDEX runs_by_time ON runs (repository_id, finished_at);
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    repository_id INTEGER NOT NULL,
    pull INTEGER,
    seen_at REAL NOT NULL,
    test TEXT NOT NULL,
    outcome TEXT NOT NULL,
    kind TEXT,
    signature TEXT,
    numeric INTEGER NOT NULL,
    detail TEXT NOT NULL -- JSON: Failure, or RetriedPass
);
-- It holds all that the weekly summary counts, which then never reads the wide rows.
CREATE INDEX sightings_by_run ON sightings (run_id, test, outcome, kind, numeric);
CREATE INDEX sightings_by_signature ON sightings (repository_id, signature, test, pull);
CREATE INDEX sightings_by_test ON sightings (repository_id, test, seen_at);
CREATE TABLE tracking_issues (
    repository_id INTEGER NOT NULL,
    signature TEXT NOT NULL,
    test TEXT NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (repository_id, signature, test)
);
CREATE TABLE commands (
    id INTEGER NOT NULL, -- the comment's
    repository_id INTEGER NOT NULL,
    pull INTEGER NOT NULL,
    answer TEXT, -- set where the command starts no job
    created_at REAL NOT NULL,
    PRIMARY KEY (repository_id, id)
);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository_id INTEGER NOT NULL,
    pull INTEGER,
    command_id INTEGER,
    sha TEXT NOT NULL, -- the commit whose CI run or command led to it
    test TEXT NOT NULL,
    side TEXT NOT NULL,
    task TEXT NOT NULL,
    work TEXT NOT NULL, -- JSON: Work
    needs_gpu INTEGER NOT NULL,
    workflow TEXT, -- set where GitHub Actions runs it
    urgent INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'queued',
    runner TEXT,
    lease TEXT,
    leased_at REAL,
    lease_until REAL,
    progressed INTEGER NOT NULL DEFAULT 0,
    lost_leases INTEGER NOT NULL DEFAULT 0,
    stage TEXT NOT NULL DEFAULT '',
    outcome TEXT, -- JSON: Outcome
    created_at REAL NOT NULL,
    queued_at REAL NOT NULL,
    finished_at REAL
);
CREATE INDEX jobs_by_state ON jobs (state, urgent DESC, queued_at);
CREATE INDEX jobs_by_pull ON jobs (repository_id, pull, sha);
CREATE INDEX jobs_by_test ON jobs (repository_id, test);
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    duty TEXT NOT NULL,
    repository_id INTEGER NOT NULL, -- 0 for the service's own
    key TEXT NOT NULL,
    payload TEXT NOT NULL, -- JSON
    state TEXT NOT NULL DEFAULT 'queued',
    revision INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    queued_at REAL NOT NULL,
    due_at REAL NOT NULL,
    UNIQUE (duty, repository_id, key)
);
CREATE INDEX tasks_by_due ON tasks (state, due_at);
CREATE TABLE uploads (
    id INTEGER PRIMARY KEY,
    repository_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    content BLOB NOT NULL
);
CREATE INDEX uploads_by_key ON uploads (repository_id, key);
CREATE TABLE posts (
    repository_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    github_id INTEGER, -- null while a creation may or may not have been saved
    digest TEXT NOT NULL,
    posted_at REAL NOT NULL,
    PRIMARY KEY (repository_id, key)
);
CREATE TABLE tokens (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    created_at REAL NOT NULL,
    PRIMARY KEY (scope, name)
);
CREATE TABLE runners (
    name TEXT PRIMARY KEY,
    offer TEXT NOT NULL, -- JSON: Offer
    seen_at REAL NOT NULL
);
CREATE TABLE gauges (name TEXT PRIMARY KEY, value REAL NOT NULL)
"""


@migrations()
def first_format(db: Database) -> None:
    _execute(db, FIRST_FORMAT)


SECOND_FORMAT = """
ALTER TABLE repositories ADD COLUMN quarantine TEXT NOT NULL DEFAULT '[]';
ALTER TABLE repositories ADD COLUMN quarantine_error TEXT;
ALTER TABLE jobs ADD COLUMN purpose TEXT;
ALTER TABLE jobs ADD COLUMN answer TEXT;
CREATE TABLE proposals (
    repository_id INTEGER NOT NULL,
    number INTEGER NOT NULL, -- of the pull request that the bot opened
    test TEXT NOT NULL,
    purpose TEXT NOT NULL,
    job_id INTEGER NOT NULL, -- whose result it holds
    digest TEXT NOT NULL, -- of its change
    state TEXT NOT NULL,
    created_at REAL NOT NULL,
    PRIMARY KEY (repository_id, number, test)
);
CREATE INDEX proposals_by_test ON proposals (repository_id, test)
"""


@migrations()
def second_format(db: Database) -> None:
    _execute(db, SECOND_FORMAT)


THIRD_FORMAT = """
ALTER TABLE jobs ADD COLUMN setback TEXT;
ALTER TABLE jobs ADD COLUMN retries INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN retry_at REAL NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN reading TEXT NOT NULL DEFAULT 'whole';
ALTER TABLE runs ADD COLUMN unlisted INTEGER NOT NULL DEFAULT 0;
CREATE INDEX jobs_by_finish ON jobs (repository_id, finished_at);
CREATE INDEX jobs_by_turn ON jobs (repository_id, leased_at)
"""


@migrations()
def third_format(db: Database) -> None:
    _execute(db, THIRD_FORMAT)


def _execute(db: Database, script: str) -> None:
    # One statement at a time: `executescript` would commit the migration's transaction.
    for statement in script.split(";\n"):
        db.execute(statement)
