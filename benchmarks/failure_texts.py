"""Runs the failing checks in `failures/sources/`, and saves what their libraries print in `failures/ran/`.

Name the sources to renew, as in `make bench NAME=failure_texts ARGS="gtest go"`.
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from string import Template
from xml.etree import ElementTree

import tomlkit

from analyzers.failures.model import Kind
from analyzers.reports.cases import failure_text
from benchmarks.failure_corpus import FOLDER

# Where a library is installed says nothing about its wording.
INSTALLED = [
    (r"[\w./-]*/site-packages/", "site-packages/"),
    (r"[\w./-]*/lib/python3\.\d+/", "/usr/lib/python3/"),
    (r"[\w./~-]*/(?=share/julia/|lib/julia/|bin/julia|bin/python)", "/usr/"),
]


def shell(command: str, folder: Path, jars: list[str]) -> subprocess.CompletedProcess[str]:
    classpath = ":".join(f"/usr/share/java/{jar}.jar" for jar in jars)
    return subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env={**os.environ, "JARS": classpath, "LC_ALL": "C.UTF-8"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def failures_of(source: dict, folder: Path) -> dict[str, str]:
    """What each check printed. One that passes is left out."""
    bodies = {name: body for kind in Kind for name, body in source.get(kind, {}).items()}
    cases = [Template(source["case"]).substitute(name=name, body=body) for name, body in bodies.items()]
    (folder / source["file"]).write_text("\n".join([source["head"], *cases, source.get("tail", "")]))
    jars = source.get("jars", [])
    if (built := shell(Template(source.get("build", "")).substitute(), folder, jars)).returncode:
        sys.exit(built.stdout)
    if "run" in source:
        runs = {name: shell(Template(source["run"]).substitute(name=name), folder, jars) for name in bodies}
        return {name: run.stdout for name, run in runs.items() if run.returncode}
    ran = shell(source["report"], folder, jars)
    if not (folder / "report.xml").exists():
        sys.exit(ran.stdout)
    return {
        case.attrib["name"].removeprefix("test_"): failure_text(None, result.get("message"), result.text)
        for case in ElementTree.parse(folder / "report.xml").iter("testcase")
        for result in case
        if result.tag in ("failure", "error")
    }


def portable(text: str, folder: Path) -> str:
    text = text.replace(str(folder), "/ci/project")
    for pattern, replacement in INSTALLED:
        text = re.sub(pattern, replacement, text)
    return text.strip("\n") + "\n"


def renew(name: str) -> None:
    source = tomllib.loads((FOLDER / "sources" / f"{name}.toml").read_text())
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        texts = {case: portable(text, folder) for case, text in failures_of(source, folder).items()}
    document = tomlkit.document()
    for kind in (kind.value for kind in Kind if kind in source):
        if passed := source[kind].keys() - texts.keys():
            sys.exit(f"In {name}, these did not fail: {', '.join(passed)}.")
        document[kind] = {case: tomlkit.string(texts[case], multiline=True) for case in source[kind]}
    (FOLDER / "ran" / f"{name}.toml").write_text(tomlkit.dumps(document))
    print(f"{name}: {len(texts)} texts")


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(path.stem for path in (FOLDER / "sources").glob("*.toml")):
        renew(name)
