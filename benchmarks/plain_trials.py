"""A pytest plugin that repeats the last test given and counts its failures, with no code from numflake."""

import random
import sys
from typing import Any

import numpy as np
import pytest
from _pytest.runner import runtestprotocol

seed_numpy, seed_random, default_rng = np.random.seed, random.seed, np.random.default_rng


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--trials", type=int, required=True)
    parser.addoption("--ignore-pins", action="store_true", help="disregard the seeds that the test sets")


def pytest_configure(config: pytest.Config) -> None:
    ignore_pins = config.getoption("ignore_pins")

    def seeded_rng(seed: Any = None) -> np.random.Generator:
        return default_rng(np.random.randint(2**31) if seed is None or ignore_pins else seed)

    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    patch.setattr(np.random, "default_rng", seeded_rng)
    if ignore_pins:
        patch.setattr(np.random, "seed", lambda seed: None)
        patch.setattr(random, "seed", lambda seed: None)
    seed_numpy(0)


def pytest_collection_finish(session: pytest.Session) -> None:
    """Lift the pins of PyTorch and JAX, if the test has imported them."""
    if not session.config.getoption("ignore_pins"):
        return
    patch = pytest.MonkeyPatch()
    session.config.add_cleanup(patch.undo)
    if torch := sys.modules.get("torch"):
        patch.setattr(torch, "manual_seed", lambda seed: torch.default_generator)
    if jax := sys.modules.get("jax"):
        for name in ("key", "PRNGKey"):
            make_key = getattr(jax.random, name)
            patch.setattr(jax.random, name, lambda seed, make=make_key: make(np.random.randint(2**31)))


def pytest_runtestloop(session: pytest.Session) -> bool:
    *preceding, test = session.items
    for item in preceding:
        runtestprotocol(item, log=False, nextitem=test)
    failures = 0
    for seed in range(session.config.getoption("trials")):
        seed_numpy(seed)
        seed_random(seed)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(seed)
        # With its parent as the next item, only the test's own fixtures are torn down.
        reports = runtestprotocol(test, log=False, nextitem=test.parent)  # type: ignore[arg-type]
        if any(report.skipped or (report.failed and report.when != "call") for report in reports):
            pytest.exit(f"{test.nodeid} did not run: {[report.longreprtext for report in reports]}")
        failures += any(report.failed for report in reports)
    print(f"\nfailures={failures}")
    return True
