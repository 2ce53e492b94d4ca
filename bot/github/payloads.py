"""The parts of GitHub's JSON that numflake reads."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from gpu_runner.protocol import Sha

Id = Annotated[int, Field(ge=0, lt=2**63)]


def _now() -> datetime:
    return datetime.now(UTC)


class Identified(BaseModel):
    id: Id


class RepositoryPayload(Identified):
    full_name: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    clone_url: str = ""
    default_branch: str = "main"
    private: bool = True


class HeadRepository(BaseModel):
    id: Id | None = None
    full_name: str | None = None
    pushed_at: datetime | None = None

    def same_as(self, repository_id: int | None, full_name: str | None) -> bool:
        if self.id is not None and repository_id is not None:
            return self.id == repository_id
        return self.full_name is not None and self.full_name == full_name


class Branch(BaseModel):
    ref: str
    sha: Sha
    repo: HeadRepository | None = None


class PullPayload(BaseModel):
    number: Id
    state: str = "open"
    head: Branch
    base: Branch
    merge_commit_sha: str | None = None
    merged_at: datetime | None = None


class ListedBranch(BaseModel):
    sha: str | None = None
    repo: HeadRepository | None = None


class ListedPull(BaseModel):
    """The short form inside an event."""

    number: Id
    head: ListedBranch = ListedBranch()
    base: ListedBranch = ListedBranch()


class WorkflowRun(Identified):
    run_attempt: int = 1
    workflow_id: int | None = None
    name: str | None = None
    display_title: str | None = None
    path: str | None = None
    event: str = ""
    conclusion: str | None = None
    head_sha: Sha
    head_branch: str | None = None
    head_repository: HeadRepository | None = None
    pull_requests: list[ListedPull | None] | None = None
    html_url: str | None = None
    created_at: datetime = Field(default_factory=_now)
    run_started_at: datetime | None = None
    updated_at: datetime = Field(default_factory=_now)

    @property
    def dispatched_job(self) -> int | None:
        """The job's id, where this is a run of numflake's own runner workflow."""
        match = re.fullmatch(r"numflake job (\d{1,18})", self.display_title or "")
        return int(match[1]) if match and self.event == "workflow_dispatch" else None


class Artifact(Identified):
    name: str
    size_in_bytes: int = 0
    expired: bool = False
    created_at: datetime | None = None


class User(BaseModel):
    login: str
    type: str = "User"


class Comment(Identified):
    body: str
    # GitHub shows a deleted account under this name, and may send null for it.
    user: Annotated[User, BeforeValidator(lambda user: user or {"login": "ghost"})]
    created_at: datetime = Field(default_factory=_now)


class Issue(BaseModel):
    number: Id
    title: str = ""
    body: str | None = None
    pull_request: dict[str, object] | None = None


class RepositoryEvent(BaseModel):
    repository: RepositoryPayload
    installation: Identified


class InstallationEvent(BaseModel):
    action: str = ""
    installation: Identified
    repositories_removed: list[Identified] = []


class RunEvent(RepositoryEvent):
    workflow_run: WorkflowRun


class CommentEvent(RepositoryEvent):
    issue: Issue
    comment: Comment


class PullEvent(RepositoryEvent):
    pull_request: ListedPull
