"""One repository and what people do to it. Each action gives the webhook event that GitHub would send."""

import itertools
import os
import subprocess
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.standin import openapi
from tests.support.junit import zipped

ids = itertools.count(1000)
GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_PARAMETERS": "'maintenance.auto=false' 'core.fsync=none'",
    **{f"GIT_{role}_NAME": "stand-in" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "stand-in@example.org" for role in ("AUTHOR", "COMMITTER")},
}


def stamp(moment):
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Event:
    name: str
    payload: dict
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass
class Pull:
    repository: "Repository"
    number: int
    fork: bool
    base: str
    head: str = ""
    merge: str = ""
    state: str = "open"
    pushed_at: float = 0
    branch: str = ""
    title: str = ""
    body: str = ""
    user: dict = field(default_factory=lambda: {"login": "maintainer", "type": "User"})
    merged_at: str | None = None

    @property
    def label(self):
        return f"{self.source['full_name'].partition('/')[0]}:{self.branch}"

    @property
    def source(self):
        own = self.repository
        name = f"stranger/{own.full_name.partition('/')[2]}" if self.fork else own.full_name
        return {"id": own.id + 10**6 * self.fork, "full_name": name, "pushed_at": stamp(self.pushed_at)}

    @property
    def json(self):
        return {
            "number": self.number,
            "state": self.state,
            "title": self.title,
            "body": self.body,
            "user": self.user,
            "merged_at": self.merged_at,
            "merge_commit_sha": self.merge,
            "head": {"ref": self.branch, "sha": self.head, "repo": self.source},
            "base": {"ref": "main", "sha": self.base, "repo": {"id": self.repository.id}},
        }

    @property
    def issue(self):
        own = {key: self.json[key] for key in ("number", "state", "title", "body", "user")}
        return own | {"pull_request": {"url": "unused"}}

    @property
    def listed(self):
        """As a workflow run names it."""
        sides = {side: self.json[side] | {"repo": {"id": self.repository.id}} for side in ("head", "base")}
        return {"number": self.number, **sides}

    def bot_comments(self, kind=""):
        mine = [one for one in self.repository.comments.values() if one["issue"] == self.number]
        return [
            one["body"]
            for one in mine
            if one["user"]["type"] == "Bot" and f"numflake:{kind}" in one["body"][:30]
        ]

    @property
    def findings(self):
        [body] = self.bot_comments("pull")
        return body

    @property
    def replies(self):
        return self.bot_comments("reply")

    def push(self, files=None):
        changes = files or {"CHANGES": f"change {next(ids)}"}
        return self.move_to(self.repository.commit(changes, self.head or self.base))

    def move_to(self, head):
        repository, self.head = self.repository, head
        self.pushed_at = repository.tick()
        repository.point(f"refs/pull/{self.number}/head", self.head)
        repository.git("checkout", "-q", "--detach", "main")
        repository.git("merge", "-q", "--no-ff", "-m", "merge", self.head)
        self.merge = repository.checked_out
        repository.point(f"refs/pull/{self.number}/merge", self.merge)
        return repository.event("pull_request", "synchronize", pull_request=self.json)

    def close(self):
        self.state = "closed"
        return self.repository.event("pull_request", "closed", pull_request=self.json)

    def merge_it(self):
        self.move_to(self.head)
        self.repository.main, self.merged_at = self.merge, stamp(self.repository.tick())
        self.repository.point("refs/heads/main", self.merge)
        return self.close()

    @property
    def diff(self):
        return self.repository.git("diff", f"{self.base}...{self.head}")

    def comment(self, body, login="maintainer", *, action="created", user_type="User"):
        comment = self.repository.add_comment(self.number, body, {"login": login, "type": user_type})
        comment = {key: value for key, value in comment.items() if key != "issue"}
        return self.repository.event("issue_comment", action, issue=self.issue, comment=comment)

    def finish_run(self, artifacts=None, **details):
        listed = [] if self.fork else [self.listed]
        facts = {"event": "pull_request", "head_sha": self.head, "head_branch": self.branch}
        source = {key: value for key, value in self.source.items() if key != "pushed_at"}
        facts |= {"head_repository": source, "pull_requests": listed}
        return self.repository.finish_run(artifacts, **facts | details)


class Repository:
    def __init__(self, github, full_name, files, private):
        self.github, self.full_name, self.private = github, full_name, private
        self.id, self.installation = next(ids), next(ids)
        self.installed, self.has_issues, self.default_branch = True, True, "main"
        self.permissions = {"maintainer": "write", "stranger": "read"}
        self.pulls, self.issues, self.comments = {}, {}, {}
        self.runs, self.artifacts, self.checks = {}, {}, {}
        self.jobs, self.logs, self.notes = {}, {}, {}
        # Each download trickles for this long.
        self.download_seconds = 0
        self.reactions, self.review_comments, self.dispatches = [], [], []
        self.unlisted = Counter()
        self.numbers = itertools.count(1)
        # Each action moves it on, so that order never rests on a tie.
        self.clock = time.time() - 6 * 3600
        self.path = github.folder / full_name
        if self.path.exists():
            self.path = self.path.with_name(f"{self.path.name}-{self.id}")
        self.path.mkdir(parents=True)
        self.git("init", "-q", "--template=", "-b", "main")
        self.git("commit", "-q", "--allow-empty", "-m", "start")
        self.push_main(files or {})

    def tick(self, seconds=1):
        self.clock += seconds
        return self.clock

    def git(self, *arguments, **options):
        return self.git_bytes(*arguments, **options).decode().strip()

    def git_bytes(self, *arguments, stdin=b"", **variables):
        done = subprocess.run(
            ["git", *arguments],
            cwd=self.path,
            env=os.environ | GIT_ENVIRONMENT | variables,
            input=stdin,
            capture_output=True,
            check=True,
        )
        return done.stdout

    def commit(self, files, parent):
        self.git("checkout", "-q", "--detach", parent)
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", f"change {next(ids)}")
        return self.checked_out

    # These two use git's files directly, since a process for each is much of a scenario's cost.
    @property
    def checked_out(self):
        return (self.path / ".git/HEAD").read_text().strip()

    def point(self, ref, sha):
        (self.path / ".git" / ref).parent.mkdir(parents=True, exist_ok=True)
        (self.path / ".git" / ref).write_text(f"{sha}\n")

    def push_main(self, files):
        self.main = self.commit(files, "main")
        self.point("refs/heads/main", self.main)

    def configure(self, settings):
        self.push_main({".github/numflake.toml": settings})

    @property
    def json(self):
        return {
            "id": self.id,
            "full_name": self.full_name,
            "clone_url": self.path.as_uri(),
            "default_branch": self.default_branch,
            "private": self.private,
        }

    def event(self, name, action, **parts):
        payload = {"action": action, "repository": self.json, "installation": {"id": self.installation}}
        return openapi.check_event(self.github.application, Event(name, payload | parts))

    def move(self, full_name):
        """A new name. Under another owner, it is in another installation."""
        transferred = full_name.partition("/")[0] != self.full_name.partition("/")[0]
        self.github.former_names[self.full_name] = self.github.repositories.pop(self.full_name)
        self.github.repositories[full_name], self.full_name = self, full_name
        self.installation = next(ids) if transferred else self.installation
        return self.event("repository", "transferred" if transferred else "renamed")

    def open_pull(self, files=None, *, fork=False):
        pull = Pull(self, next(self.numbers), fork, self.main)
        self.pulls[pull.number], pull.branch = pull, f"change-{pull.number}"
        pull.push(files)
        return pull

    def open_pull_from(self, branch, title, body, user):
        pull = Pull(
            self, next(self.numbers), False, self.main, branch=branch, title=title, body=body, user=user
        )
        self.pulls[pull.number] = pull
        pull.move_to(self.branches[branch])
        return pull

    @property
    def branches(self):
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    @property
    def bot_pulls(self):
        return [one for one in self.pulls.values() if one.user["type"] == "Bot"]

    def open_issue(self, title, body, user=None):
        issue = {"number": next(self.numbers), "title": title, "body": body, "state": "open"}
        self.issues[issue["number"]] = issue | {"user": user or {"login": "maintainer", "type": "User"}}
        return self.issues[issue["number"]]

    def add_comment(self, number, body, user):
        comment = {
            "id": next(ids),
            "issue": number,
            "body": body,
            "user": user,
            "created_at": stamp(self.tick()),
        }
        self.comments[comment["id"]] = comment
        return comment

    def finish_run(
        self,
        artifacts=None,
        *,
        workflow="CI",
        again=None,
        seconds=60,
        jobs=("test",),
        logs=None,
        annotations=None,
        **details,
    ):
        """`artifacts` maps a name to a report or a zip's files. `again` is an earlier attempt's event.

        `jobs` are names, or map each to its conclusion or its fields. `logs` and `annotations` go by name.
        """
        started = self.tick()
        run = {"id": next(ids), "run_attempt": 1, "created_at": stamp(started), "name": workflow}
        run |= {"path": f".github/workflows/{workflow}.yml", "event": "push", "head_branch": "main"}
        run |= {"head_sha": self.main, "head_repository": {"id": self.id, "full_name": self.full_name}}
        if again:
            earlier = again.payload["workflow_run"]
            run = earlier | {"run_attempt": earlier["run_attempt"] + 1}
        run |= {
            "conclusion": "failure",
            "run_started_at": stamp(started),
            "updated_at": stamp(self.tick(seconds)),
        }
        run |= {"html_url": f"{self.github.url}/{self.full_name}/actions/runs/{run['id']}", **details}
        for dispatch in self.dispatches:
            if dispatch["display_title"] == details.get("display_title") and "id" not in details:
                run["id"], dispatch["status"] = dispatch["id"], "completed"
        self.runs[run["id"]] = run
        self._add_jobs(run, jobs, logs or {}, annotations or {})
        for name, content in (artifacts or {}).items():
            packed = (
                content
                if isinstance(content, bytes)
                else zipped(content if isinstance(content, dict) else {"junit.xml": content})
            )
            artifact = {"id": next(ids), "name": name, "size_in_bytes": len(packed), "expired": False}
            self.artifacts[artifact["id"]] = artifact | {
                "created_at": run["updated_at"],
                "run": run["id"],
                "content": packed,
            }
        return self.event("workflow_run", "completed", workflow_run=run)

    def _add_jobs(self, run, jobs, logs, annotations):
        jobs = jobs if isinstance(jobs, dict) else dict.fromkeys(jobs, run["conclusion"])
        listed = self.jobs[run["id"], run["run_attempt"]] = []
        for name, own in (dict.fromkeys([*logs, *annotations], run["conclusion"]) | jobs).items():
            job = {"id": next(ids), "run_id": run["id"], "run_attempt": run["run_attempt"], "name": name}
            job |= {"status": "completed", "runner_name": f"{name}-host"}
            job |= {"started_at": run["run_started_at"], "completed_at": run["updated_at"]}
            job["check_run_url"] = f"{self.github.url}/repos/{self.full_name}/check-runs/{job['id']}"
            listed.append(job | (own if isinstance(own, dict) else {"conclusion": own}))
            self.notes[job["id"]] = annotations.get(name, ())
            if name in logs:
                self.logs[job["id"]] = logs[name] if isinstance(logs[name], bytes) else logs[name].encode()

    def uninstall(self):
        self.installed = False
        return self.installation_event("deleted")

    def installation_event(self, action):
        event = Event("installation", {"action": action, "installation": {"id": self.installation}})
        return openapi.check_event(self.github.application, event)
