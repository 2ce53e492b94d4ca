"""GitHub's secondary rate limits, and that of its search."""

import threading
import time
from collections import defaultdict

SECONDARY = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


class Limits:
    def __init__(self, clock):
        self.writes = {60: 80, 3600: 500}
        self.points_a_minute, self.searches_a_minute = 900, 30
        self.refused = 0
        self._clock, self._lock, self._seen = clock, threading.Lock(), defaultdict(list)

    def refusal(self, installation, method, route):
        """The message and headers of a 403, or None where the request may go, and has been counted."""
        write, search = method != "GET", route.endswith("search_issues")
        most = self.searches_a_minute if search else self.points_a_minute // (5 if write else 1)
        bounds = [((method, route), 60, most), *(("writes", *one) for one in self.writes.items() if write)]
        with self._lock:
            now = self._clock()
            for kind, seconds, most in bounds:
                seen = self._seen[installation, kind]
                if len(seen) >= most and now - seen[-most] < seconds:
                    self.refused += not search
                    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 60}
                    return ("API rate limit exceeded", spent) if search else (SECONDARY, {})
            for kind in {kind for kind, *_ in bounds}:
                self._seen[installation, kind].append(now)
        return None
