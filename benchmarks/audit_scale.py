"""How an audit's time and memory grow with the number of tests: python -m benchmarks.audit_scale [COUNT...]

The tests draw no random data, so each needs just its first look and the audit ends by itself.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.rerun import measure, peer

TESTS_IN_A_FILE = 50
TEST = """
def test_{index}():
    x = np.linspace(1, {index} + 2, 64)
    np.testing.assert_allclose(np.exp(np.log(x)), x)
"""


def sound_tests(output):
    return sum(one["status"] == "sound" for one in json.loads(output)["tests"])


def main():
    for count in map(int, sys.argv[1:] or (500, 5000)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for start in range(0, count, TESTS_IN_A_FILE):
                tests = (
                    TEST.format(index=index) for index in range(start, min(start + TESTS_IN_A_FILE, count))
                )
                (folder / f"test_{start}.py").write_text("import numpy as np\n" + "\n".join(tests))
            argv = [
                sys.executable,
                "-m",
                "bot",
                "audit",
                "--budget",
                "3600",
                "--json",
                "--python",
                sys.executable,
            ]
            ours = measure(argv, folder, sound_tests, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
            for tool, run in (("numflake audit", ours), ("pytest, once each", peer(folder, "."))):
                print(f"{tool:18} {run}", flush=True)


if __name__ == "__main__":
    main()
