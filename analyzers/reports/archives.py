"""Opens zips, tars and gzipped files within the limits. No member is ever written under its own name."""

import gzip
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any, cast

from analyzers.reports.limits import (
    MAX_FILE_BYTES,
    MAX_MEMBERS,
    MB,
    Budget,
    Unreadable,
    too_large,
    too_many_members,
)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_MAGIC, _TAR_MAGIC_AT = b"ustar", 257

_MAX_DIRECTORY_BYTES = 512 * MAX_MEMBERS
# zipfile inflates the other methods without a bound.
_SAFE_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)
_MAC_METADATA = re.compile(r"(?:^|/)(?:__MACOSX/|\._)")


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Opener


class _BoundedReads:
    """zipfile reads its list of members in one call, and tarfile each header; this refuses a huge one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_DIRECTORY_BYTES:
            raise too_many_members()
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def is_archive(head: bytes) -> bool:
    return head.startswith(_ZIP_MAGIC) or (head.startswith(_TAR_MAGIC, _TAR_MAGIC_AT) and b"\0" in head[:100])


def members(head: bytes, file: IO[bytes], budget: Budget) -> Iterator[Member]:
    """Of a zip or a tar. Each can be opened until the next is asked for."""
    file.seek(0)
    listing = _in_zip if head.startswith(_ZIP_MAGIC) else _in_tar
    return (
        one for one in listing(cast("IO[bytes]", _BoundedReads(file)), budget) if not is_metadata(one.name)
    )


def is_metadata(name: str) -> bool:
    return bool(_MAC_METADATA.search(name))


def _in_zip(file: IO[bytes], budget: Budget) -> Iterator[Member]:
    with _naming_damage("zip"), zipfile.ZipFile(file) as archive:
        budget.add_members(len(archive.infolist()))
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if not member.filename.endswith("/"):
                yield Member(member.filename, member.file_size, partial(_open_zipped, archive, member))


@contextmanager
def _open_zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    if member.flag_bits & 1:
        raise Unreadable("is encrypted; zip it without a password.")
    if member.compress_type not in _SAFE_METHODS:
        raise Unreadable("is not compressed with deflate; zip it again with the default method.")
    with _naming_damage("zip"), archive.open(member) as file:
        yield file


def _in_tar(file: IO[bytes], budget: Budget) -> Iterator[Member]:
    with _naming_damage("tar"), tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            budget.add_members(1)
            if member.isfile():
                yield Member(
                    member.name.removeprefix("./"), member.size, partial(_open_tarred, archive, member)
                )


@contextmanager
def _open_tarred(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[IO[bytes]]:
    with _naming_damage("tar"):
        yield cast("IO[bytes]", archive.extractfile(member))


@contextmanager
def _naming_damage(format_: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, tarfile.TarError, RecursionError) as error:
        raise Unreadable(f"is a damaged or cut-off {format_}; download or upload it again.") from error


def spool() -> IO[bytes]:
    """A nameless file that stays in memory while it is small."""
    return cast("IO[bytes]", SpooledTemporaryFile(2 * MB))


def copy(source: IO[bytes], target: IO[bytes]) -> int:
    """Gives the size."""
    while chunk := source.read(MB):
        target.write(chunk)
        if target.tell() > MAX_FILE_BYTES:
            raise too_large()
    return target.tell()


def gunzip(source: IO[bytes], target: IO[bytes], budget: Budget) -> bool:
    """Whether it was whole. What came before any damage is in the target."""
    source.seek(0)
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as packed:
            while chunk := packed.read1(MB):
                budget.unpack(len(chunk))
                target.write(chunk)
                if target.tell() > MAX_FILE_BYTES:
                    raise too_large()
    except (gzip.BadGzipFile, zlib.error, EOFError):
        return False
    return True
