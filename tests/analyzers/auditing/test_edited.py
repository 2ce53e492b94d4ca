import pytest

from analyzers.auditing.edited import Edits, holds_tests

BEFORE = """\
import numpy as np
ATOL = 1e-6

def helper():
    return 1

@pytest.fixture
def data():
    return helper() + 2

def test_plain():
    assert 3

@pytest.mark.parametrize("n", [4])
def test_fixture(data, n):
    assert ATOL

class TestBase:
    def setup_method(self):
        self.x = 5

    def test_method(self):
        assert 6

class TestChild(TestBase):
    def test_own(self):
        assert 7
"""
METHODS = ["TestBase::test_method", "TestChild::test_method", "TestChild::test_own"]
TESTS = ["test_plain", "test_fixture[4]", *METHODS]


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("assert 3", "assert 3  # why\n", []),
        ("import numpy as np", "import os", []),
        ("assert 3", "assert 30", ["test_plain"]),
        ("[4]", "[4, 8]", ["test_fixture[4]"]),
        ("1e-6", "1e-9", ["test_fixture[4]"]),
        ("return 1", "return 10", ["test_fixture[4]"]),
        ("assert 6", "assert 60", METHODS[:2]),
        ("assert 7", "assert 70", METHODS[2:]),
        ("x = 5", "x = 50", METHODS),
        ("@pytest.fixture", "@pytest.fixture(autouse=True)", TESTS),
        ("assert 3", "newer syntax", TESTS),
    ],
)
def test_an_edit_reaches_the_tests_that_use_it(old, new, edited):
    edits = Edits(BEFORE, BEFORE.replace(old, new))

    assert [test for test in TESTS if edits.cover(f"test_it.py::{test}")] == edited


def test_every_test_of_a_new_file_is_new():
    assert all(Edits("", BEFORE).cover(f"test_it.py::{test}") for test in TESTS)


def test_only_files_of_tests_are_given_to_pytest():
    paths = ["test_a.py", "a/b_test.py", "tests/ops.py", "setup.py", "tests/conftest.py", "pkg/latest.py"]

    assert [path for path in paths if holds_tests(path, BEFORE)] == paths[:3]
