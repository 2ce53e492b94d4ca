import os
import subprocess
from pathlib import Path

from gpu_runner.experiments.scratch import read_sources, scratch_copy
from gpu_runner.trials.rerun import rerun
from tests.support.system import needs
from tests.support.trials import Project


def test_no_source_is_read_from_outside_the_project(tmp_path):
    project = Project(tmp_path, "", conftest="ours")
    (tmp_path / "secret.py").write_text("secret")
    (project.folder / "link.py").symlink_to(tmp_path / "secret.py")
    os.mkfifo(project.folder / "pipe.py")
    names = [
        "test_it.py",
        "link.py",
        "../secret.py",
        str(tmp_path / "secret.py"),
        "pipe.py",
        "gone.py",
        "\0.py",
    ]
    assert sorted(read_sources(project.folder, project.folder, names)) == ["conftest.py", "test_it.py"]


@needs("git", "git")
def test_the_copy_leaves_out_what_git_ignores_unless_it_is_tracked_or_was_loaded(tmp_path):
    project = Project(tmp_path, "")
    project.write(".gitignore", "data/\n*.log\n!kept.log\n/top.txt\ndocs/**/out\nmade/\n")
    project.write("sub/.gitignore", "*.npy\n")
    kept = ["kept.log", "sub/top.txt", "a.npy", "made/version.py", "data/tracked.csv"]
    left_out = ["data/big.bin", "sub/run.log", "top.txt", "docs/a/b/out/x", "sub/a.npy", "made/other.py"]
    for name in kept + left_out:
        project.write(name, "")
    for command in (["init", "-q"], ["add", "-f", "data/tracked.csv"]):
        subprocess.run(["git", *command], cwd=project.folder, check=True)
    origins = {"made.version": str(project.folder / "made/version.py")}
    with scratch_copy(project.subject(), project.folder, origins) as scratch:
        assert [name for name in kept + left_out if (scratch.root / name).exists()] == kept
    assert not scratch.folder.exists()


def test_the_copy_is_what_gets_imported_though_an_editable_install_points_at_the_original(tmp_path):
    project = Project(tmp_path, "import ops\ndef test_it(): pass\n")
    project.write("src/ops/__init__.py", "")
    project.write("conftest.py", f"import sys\nsys.path.append({str(project.folder / 'src')!r})\n")
    origins = project.rerun(1).module_origins
    with scratch_copy(project.subject(), project.folder, origins) as scratch:
        assert scratch.foreign_modules({"ops": origins["ops"]}, project.folder) == ["ops"]
        in_copy = rerun(scratch.subject, [0]).module_origins
        assert Path(in_copy["ops"]).is_relative_to(scratch.root)
        assert scratch.foreign_modules(in_copy, project.folder) == []
