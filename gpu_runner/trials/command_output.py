"""How test programs say that they ran nothing. Most of them then exit as if all had passed."""

import re

_RAN_NONE = re.compile(
    r"\] 0 tests from 0 test"  # GoogleTest
    r"|No tests were found!!!"  # CTest
    r"|^Ran 0 tests"  # unittest, nose
    r"|^(?:=+ )?no tests ran|^(?:=+ )?\d+ deselected in "  # pytest
    r"|Tests run: 0,|No tests to run|No tests were executed"  # Maven
    r"|No tests matching pattern|Tests are skipped|BUILD FAILURE"
    r"|Total number of tests run: 0\b"  # ScalaTest
    r"|^OK \(0 tests\)|\[ +0 tests found"  # JUnit's console runners
    r"|no test cases matching filter"  # Boost.Test
    r"|No tests found for given includes"  # Gradle
    r"|^No tests ran|^No test cases matched"  # Catch2
    r"|test cases: +0 \|"  # doctest
    r"|^running 0 tests"  # Cargo
    r"|no tests to run|\[no test files\]",  # Go
    re.MULTILINE,
)
# A build of several modules says both, and so does one whose test crashed.
_RAN_SOME = re.compile(
    r"\] [1-9]\d* tests? from \d+ test|^Ran [1-9]|Tests run: [1-9]|Total number of tests run: [1-9]"
    r"|Expected test count is: [1-9]|forked VM terminated"
    r"|^running [1-9]|^ok\s+\S+\s+[\d.]+s$",
    re.MULTILINE,
)
# unittest, nose and JUnit 4 report a name that they cannot find as one failed test, and so does the JVM.
_STAND_IN_FOR_MISSING = re.compile(
    r"unittest\.loader\._FailedTest|ValueError: No such test "
    r"|^1\) initializationError\(|Could not find or load main class |No such file or class on classpath"
)
_SKIPPED_ALL = re.compile(
    r"\[  PASSED  \] 0 tests\.\s+\[  SKIPPED \]"
    r"|^Ran (\d+) tests? in \S+\s+OK \((?:skipped|SKIP)=\1\)"
    r"|^(?:=+ )?\d+ (?:skipped|xfailed)(?:, \d+ (?:deselected|warnings?))* in "
    r"|^The following tests did not run:"
    r"|Tests run: ([1-9]\d*), Failures: 0, Errors: 0, Skipped: \2\b",
    re.MULTILINE,
)


def ran_no_test(output: str) -> bool:
    return bool(
        _STAND_IN_FOR_MISSING.search(output) or (_RAN_NONE.search(output) and not _RAN_SOME.search(output))
    )


def skipped_all(output: str) -> bool:
    return bool(_SKIPPED_ALL.search(output))
