"""What is decided before Ray is involved: the address, the files that travel, and the sizes of ranges."""

import os
import tarfile

import pytest

from analyzers.errors import InputError
from gpu_runner.cluster import bundle
from gpu_runner.cluster.connection import check_address
from gpu_runner.cluster.spread import seeds_that_fit
from tests.support.workspaces import Origin, write_files


@pytest.mark.parametrize(
    "address", ["", "local", "head", "head:0", "head:99999", "http://head:8265", "a b:1"]
)
def test_an_address_that_names_no_existing_cluster_is_refused(address):
    with pytest.raises(InputError, match="not a Ray address"):
        check_address(address)


def test_a_working_copy_travels_with_its_builds_and_without_its_secrets(tmp_path):
    origin = Origin(tmp_path / "project")
    origin.commit({".gitignore": "*.so\nsettings.toml\nbuild/\n", "ops/sum.py": "", "tests/test_sum.py": ""})
    private = [".env", ".aws/credentials", "ops/tls.key", "settings.toml", "env/pyvenv.cfg", "env/lib/x.so"]
    write_files(origin.path, dict.fromkeys([*private, "ops/_sum.so", "ops/new.py", "build/sum.o"], ""))
    write_files(origin.path, {"build/sum_test": "\x7fELF"})
    (origin.path / "build" / "sum_test").chmod(0o755)

    root = bundle.checkout_root(origin.path / "tests")

    wanted = {"ops/sum.py", "ops/new.py", "ops/_sum.so", "tests/test_sum.py", "build/sum_test"}
    assert set(bundle.project_files(root)) == wanted


def test_a_link_travels_as_a_link_and_a_program_stays_executable(tmp_path):
    write_files(tmp_path, {"host/secret": "planted", "job/checkout/run": "", "job/checkout/.git/config": ""})
    job = tmp_path / "job"
    (job / "checkout" / "run").chmod(0o755)
    (job / "checkout" / "file").symlink_to(tmp_path / "host" / "secret")
    (job / "checkout" / "folder").symlink_to(tmp_path / "host")
    os.mkfifo(job / "checkout" / "pipe")

    bundle.pack(job, bundle.job_files(job, [job / "checkout", job / "env"]), tmp_path)
    bundle.unpack(tmp_path / bundle.ARCHIVE, tmp_path / "node")

    assert b"planted" not in (tmp_path / bundle.ARCHIVE).read_bytes()
    with tarfile.open(tmp_path / bundle.ARCHIVE) as archive:
        assert set(archive.getnames()) == {"checkout", "checkout/run", "checkout/file", "checkout/folder"}
    assert os.access(tmp_path / "node" / "checkout" / "run", os.X_OK)


def test_too_much_to_send_is_refused_before_packing_and_names_the_largest_file(tmp_path):
    with (tmp_path / "weights.bin").open("wb") as sparse:
        sparse.truncate(bundle.MAX_BYTES + 1)

    with pytest.raises(InputError, match=r"weights\.bin"):
        bundle.pack(tmp_path, ["weights.bin"], tmp_path)
    assert not (tmp_path / bundle.ARCHIVE).exists()


@pytest.mark.parametrize(
    ("seconds", "start_up", "size"),
    [(10, 2, 30), (48, 40, 200), (9600, 1200, 1), (1, 1, 1200)],
    ids=["a second a trial", "a slow start-up", "20 minutes a trial", "too fast to time"],
)
def test_a_range_takes_half_a_minute_or_enough_to_pay_for_its_start_up(seconds, start_up, size):
    assert seeds_that_fit(8, seconds, start_up) == size
