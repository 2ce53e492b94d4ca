"""Where a failure happened: the frames of Python, pytest, JVM and C++ tracebacks."""

import re
from dataclasses import dataclass

_PATH = r"(?:[A-Za-z]:)?[^\s:\"][^:\"\n]{0,400}?"
_PYTHON = re.compile(r' {0,12}File "([^"]{1,400})", line (\d{1,9})')
_PYTEST = re.compile(rf"({_PATH}\.(?:py|pyx|pxd|pxi)):(\d{{1,9}})(?:: ?(?:(in \S+)|[\w.]*))?\s*$")
_JVM = re.compile(
    r"\s{0,20}(?:at )?([\w.$/<>@-]{1,400}) ?\(([\w$]{1,200}\.(?:java|scala|kt|groovy)):(\d{1,9})\)"
)
# ScalaTest ends a message with its place, even where it prints no stack.
_SCALATEST = re.compile(r" \(([\w$]{1,200}\.scala):(\d{1,9})\)$")
_COMPILED = re.compile(
    rf"\s{{0,20}}(?:at )?({_PATH}\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp|hip|f90))(?::(\d{{1,9}})|\((\d{{1,9}})\))"
    r"(?:: (?:Failure|FAILED|(?i:(?:fatal )?error))\b.*|:?\s*)$"
)
_LIBRARY = re.compile(
    r"(?:site|dist)-packages/|/lib(?:64)?/python\d|/Lib/|^<|\.p(?:yx|xd|xi)$|(?:^|/)(?:_pytest|pluggy)/"
)
_JVM_LIBRARIES = ("java.", "jdk.", "sun.", "scala.", "junit.", "org.junit.", "org.scalatest.",
                  "org.scalactic.", "org.testng.", "org.opentest4j.", "org.assertj.", "org.hamcrest.",
                  "org.apache.maven.", "org.gradle.", "sbt.")  # fmt: skip
_TEST_FILE = re.compile(r"test_|conftest\.py|.{1,200}(?:_tests?|Tests?|Suite|Spec)\.\w+$")
_MARKERS = re.compile(r"\s*[~^]+\s*$")
_STATEMENT_LINES = 12


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    statement: str = ""
    in_library: bool = False

    @property
    def file_name(self) -> str:
        return self.file.rpartition("/")[2]

    @property
    def in_test_file(self) -> bool:
        # numpy and MXNet ship assertion helpers under this name.
        return bool(_TEST_FILE.match(self.file_name)) and not self.file_name.startswith("test_util")


def read_frames(lines: list[str]) -> list[Frame]:
    """The frames in these lines, outermost first."""
    frames: list[Frame] = []
    jvm: list[Frame] = []
    marked = ""
    for index, line in enumerate(lines):
        if line.startswith(">"):
            marked = _marked_statement(lines, index)
        elif 'File "' in line and (match := _PYTHON.match(line)):
            frames.append(_frame(match[1], match[2], _statement_below(lines, index)))
        elif ":" not in line and "(" not in line:
            continue
        elif ".p" in line and (match := _PYTEST.match(line)):
            # The short style puts the statement under its location, the long style above it.
            frames.append(_frame(match[1], match[2], _statement_below(lines, index) if match[3] else marked))
            marked = ""
        elif ("at " in line or ".java:" in line) and (match := _JVM.match(line)):
            jvm.append(Frame(match[2], int(match[3]), in_library=match[1].startswith(_JVM_LIBRARIES)))
        elif ".scala:" in line and not jvm and (match := _SCALATEST.search(line)):
            frames.append(_frame(match[1], match[2], ""))
        elif (
            not frames
            and (".c" in line or ".h" in line or ".f90" in line)
            and (match := _COMPILED.match(line))
        ):
            frames.append(_frame(match[1], match[2] or match[3], ""))
    return frames or jvm[::-1]


def own_frames(frames: list[Frame]) -> list[Frame]:
    """Those in the project or its tests, which may themselves be installed."""
    return [frame for frame in frames if not frame.in_library or frame.in_test_file]


def failing_statement(lines: list[str], frames: list[Frame]) -> str:
    # A library's own `assert` says more than the call that reached it.
    if frames and frames[-1].statement.startswith("assert "):
        return frames[-1].statement
    if own := own_frames(frames):
        return own[-1].statement
    marks = [index for index, line in enumerate(lines) if line.startswith("> ")]
    return _marked_statement(lines, marks[-1]) if marks else ""


def _frame(path: str, line: str, statement: str) -> Frame:
    path = path.replace("\\", "/")
    return Frame(path, int(line), statement, in_library=bool(_LIBRARY.search(path)))


def _marked_statement(lines: list[str], index: int) -> str:
    return f"{_code(lines[index][1:])} {_statement_below(lines, index)}".strip()


def _code(line: str) -> str:
    return line.partition(" # ")[0].strip()


def _statement_below(lines: list[str], index: int) -> str:
    parts = []
    for line in lines[index + 1 : index + 1 + _STATEMENT_LINES]:
        if not line.startswith("   ") or line.lstrip().startswith('File "'):
            break
        if not _MARKERS.match(line.strip()):
            parts.append(_code(line))
    return " ".join(parts)
