"""Opening a pull request exactly once, from a new branch of the bot's own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from github import GithubException

from bot.github import commits, lookups, rest
from bot.github.commits import File
from bot.github.refusals import is_refusal
from bot.render.comments.markdown import Markdown, join, prose
from bot.views import proposals as words
from bot.worker.context import Context
from bot.worker.posting import digest, is_ours, marker

# A name is passed over where a merged pull request has left its branch, or someone else has taken it.
BRANCH_NAMES = 20


class NotOpened(Exception):
    def __init__(self, reason: Markdown, *, give_change: bool = False) -> None:
        self.reason, self.give_change = reason, give_change


@dataclass(frozen=True)
class Draft:
    purpose: str
    # The tests' names, which decide the branch's: so GitHub itself knows what has been opened before.
    tests: list[str]
    title: str
    body: Markdown
    parent: str
    files: Mapping[str, File]

    @property
    def key(self) -> str:
        return f"{self.purpose}/{digest(repr(sorted(self.tests)))[:8]}"

    @property
    def branch(self) -> str:
        name = "-".join(re.findall(r"\w+", min(self.tests).rpartition("::")[2], re.ASCII))[:50]
        return f"numflake/{self.key.replace('/', f'-{name}-')}"


def open_pull(context: Context, draft: Draft) -> int:
    """Its number. Each step finds what an earlier try left, so a lost reply makes no second one."""
    # A token has the permissions of the hour in which it was made, and this one may have been withdrawn.
    context.github.forget_token(context.repository.installation_id)
    # A blob for each file, then the tree, the commit, the branch and the pull request.
    context.github.pacer.require(context.repository.installation_id, len(draft.files) + 4)
    try:
        return _open(context, draft)
    except GithubException as error:
        if not is_refusal(error):
            raise
        said = error.data.get("message", "") if isinstance(error.data, dict) else ""
        raise NotOpened(join(words.refused_by_github(error.status, str(said))), give_change=True) from error


def _open(context: Context, draft: Draft) -> int:
    api, repository = context.api, context.repository
    tree = cache(lambda: commits.write_tree(api, commits.tree_of(api, draft.parent), draft.files))
    for number in range(1, BRANCH_NAMES + 1):
        branch = draft.branch + f"-{number}" * (number > 1)
        head = f"{repository.full_name.partition('/')[0]}:{branch}"
        listed = list(rest.items(api, "/pulls", head=head, state="all"))
        ours = [one for one in listed if is_ours(context, one, draft.key)]
        if still_open := [one for one in ours if one["state"] == "open"]:
            return int(still_open[0]["number"])
        tip = commits.branch_tip(api, branch)
        if tip is None:
            commits.create_branch(api, branch, draft.parent, tree(), draft.title)
        elif declined := [one for one in ours if one["head"]["sha"] == tip and not one.get("merged_at")]:
            raise NotOpened(prose(words.declined(int(declined[0]["number"]))))
        elif any(one["head"]["sha"] == tip for one in listed) or not _holds(
            context, tip, draft.parent, tree()
        ):
            continue
        body = f"{marker(draft.key)}\n{draft.body}"
        pull = {"title": draft.title, "body": body, "head": branch, "base": repository.default_branch}
        return int(rest.call(api, "POST", "/pulls", pull)["number"])
    raise NotOpened(prose(words.no_branch_name(draft.branch)), give_change=True)


def _holds(context: Context, commit: str, parent: str, tree: str) -> bool:
    """Whether a commit is this change and nothing else."""
    return commits.tree_of(context.api, commit) == tree and lookups.parents(context.api, commit) == [parent]
