"""The compiled and JVM examples, with the system packages that they need."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.support.system import ROOT

JUNIT = "/usr/share/java/junit4.jar"


def needs_files(**packages):
    missing = [name.replace("_", "-") for name, path in packages.items() if not Path(path).exists()]
    return pytest.mark.skipif(bool(missing), reason=f"needs the system package {', '.join(missing)}")


needs_googletest = needs_files(**{"g++": "/usr/bin/g++"}, libgtest_dev="/usr/include/gtest")
needs_junit = needs_files(default_jdk_headless="/usr/bin/javac", junit4=JUNIT)
needs_scala = needs_files(scala="/usr/bin/scalac", junit4=JUNIT)


@dataclass(frozen=True)
class Example:
    files: dict[str, str]
    test: str
    command: str
    build: str

    def changed(self, old, new):
        assert any(old in text for text in self.files.values())
        return replace(self, files={name: text.replace(old, new) for name, text in self.files.items()})

    def write(self, folder):
        for name, text in self.files.items():
            (folder / name).write_text(text)


def _read(folder, *names):
    return {name: (ROOT / "examples" / folder / name).read_text() for name in names}


SUM_POOL = Example(
    _read("gtest", "sum_pool_test.cc"),
    "Pooling.Sum",
    "./sum_pool_test --gtest_filter={test}",
    "g++ sum_pool_test.cc -lgtest -lgtest_main -pthread -o sum_pool_test",
)
# Without the optimising compiler, a short-lived JVM takes half the CPU time.
ARANGE = Example(
    _read("scala", "Ranges.scala", "ArangeTest.scala", "Seeds.scala", "junit"),
    "tinyops.ArangeTest.arange",
    "sh junit {class}",
    f"scalac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -cp {JUNIT} -d arange.jar *.scala",
)
