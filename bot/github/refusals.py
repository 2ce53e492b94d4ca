"""Telling GitHub's refusals apart: those that stand, and those that only ask us to wait."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from github import GithubException, RateLimitExceededException

from bot.github.pacing import DEFAULT_LIMIT_SECONDS, WritesPaused


def is_refusal(error: GithubException) -> bool:
    """An answer that asking again would not change."""
    return error.status in (400, 403, 404, 410, 422) and rate_limit_wait(error) is None


@contextmanager
def unless_refused() -> Iterator[None]:
    """Leaves the block quietly at a refusal. Whatever a later try may mend still raises."""
    try:
        yield
    except GithubException as error:
        if not is_refusal(error):
            raise


def rate_limit_wait(error: BaseException) -> float | None:
    """How long GitHub, or our own pacing, asks us to wait; None where the error is no rate limit."""
    if isinstance(error, WritesPaused):
        return error.seconds
    if not isinstance(error, GithubException):
        return None
    # A burst of comments is refused as if they were invalid.
    too_quick = error.status == 422 and "was submitted too quickly" in str(error.data)
    if error.status not in (403, 429) and not too_quick:
        return None
    headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(1.0, int(headers["x-ratelimit-reset"]) - time.time())
    limited = too_quick or error.status == 429 or isinstance(error, RateLimitExceededException)
    return DEFAULT_LIMIT_SECONDS if limited else None
