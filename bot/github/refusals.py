"""Telling GitHub's refusals apart: those that stand, and those that only ask us to wait."""

import time

from github import GithubException, RateLimitExceededException

from bot.github.pacing import DEFAULT_LIMIT_SECONDS, WritesPaused


def is_refusal(error: GithubException) -> bool:
    """An answer that asking again would not change."""
    return error.status in (400, 403, 404, 410, 422) and rate_limit_wait(error) is None


def rate_limit_wait(error: BaseException) -> float | None:
    """How long GitHub, or our own pacing, asks us to wait; None where the error is no rate limit."""
    if isinstance(error, WritesPaused):
        return error.seconds
    if not isinstance(error, GithubException):
        return None
    # A burst of comments is refused as if they were invalid.
    if error.status == 422 and "was submitted too quickly" in str(error.data):
        return DEFAULT_LIMIT_SECONDS
    if error.status not in (403, 429):
        return None
    headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(1.0, int(headers["x-ratelimit-reset"]) - time.time())
    limited = error.status == 429 or isinstance(error, RateLimitExceededException)
    return DEFAULT_LIMIT_SECONDS if limited else None
