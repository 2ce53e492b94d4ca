"""What `make gpu-report` needs beside the GPU libraries. `make gpu-wheels` saves it for use offline.

It uses only the standard library and pip, and never changes the environment that it runs in.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
_FOR_TESTS = ("hypothesis", "pytest", "pytest-repeat", "pytest-timeout", "pytest-xdist")
# They are most of the download, and JAX, which the examples use, has brought them.
_LARGE = ("numpy", "scipy")
_PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")


def requirements() -> list[str]:
    return [*tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"], *_FOR_TESTS]


def install_missing(target: Path, wheels: Path | None) -> int:
    """Into `target`, for PYTHONPATH. A layered virtual environment would hide CUDA's wheels from CuPy."""
    shutil.rmtree(target, ignore_errors=True)
    source = ["--no-index", "--find-links", str(wheels)] if wheels else []
    plan = subprocess.run(
        [*_PIP, "install", "--dry-run", "--report", "-", *source, *requirements()],
        stdout=subprocess.PIPE,
    )
    if plan.returncode:
        print("With no network, run `make gpu-wheels` elsewhere and give its folder as WHEELS.")
        return plan.returncode
    missing = ["{name}=={version}".format_map(one["metadata"]) for one in json.loads(plan.stdout)["install"]]
    install = [*_PIP, "install", "--no-deps", "--target", str(target), *source, *missing]
    status = subprocess.call(install) if missing else 0
    print(f"Added for this run: {', '.join(missing) or 'nothing'}." if not status else "pip failed.")
    return status


def download(folder: Path, python_version: str) -> int:
    wanted = [one for one in requirements() if not one.startswith(_LARGE)]
    options = ["--only-binary", ":all:", "--python-version", python_version, "--dest", str(folder)]
    return subprocess.call([*_PIP, "download", *options, *wanted])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, nargs="?", help="the folder of wheels")
    parser.add_argument("--python-version", default="{}.{}".format(*sys.version_info), help="the GPU host's")
    parser.add_argument("--install", type=Path, metavar="FOLDER", help="install there, and download nothing")
    options = parser.parse_args()
    if options.install:
        return install_missing(options.install, options.wheels)
    if options.wheels is None:
        parser.error("name the folder for the wheels")
    return download(options.wheels, options.python_version)


if __name__ == "__main__":
    sys.exit(main())
