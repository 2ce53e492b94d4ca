import os

import pytest
from hypothesis import HealthCheck, settings

from tests.standin import openapi

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
openapi.enabled = openapi.DESCRIPTION.exists()


@pytest.fixture(autouse=True)
def held_to_githubs_description():
    yield
    found, openapi.mismatches[:] = sorted(set(openapi.mismatches)), []
    assert not found, "GitHub's OpenAPI description disagrees:\n" + "\n".join(found)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every system package, so there a skip outside the GPU tests is a gap, and fails."""
    report = yield
    if report.skipped and os.environ.get("ONLY_GPU_TESTS_SKIP") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"Only GPU tests may skip in CI: {report.longrepr}"
    return report
