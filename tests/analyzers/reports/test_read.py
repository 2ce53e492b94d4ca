import gzip
import io
import tarfile
import zipfile
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analyzers.errors import InputError
from analyzers.reports import limits
from analyzers.reports import read as reading
from analyzers.reports.quota import Quota
from analyzers.reports.read import triage_blobs, triage_paths
from tests.support.junit import case, counts, read, suite, zipped

REPORT = suite(case("test_a"), case("test_b", "assert 0.1 == 0.2"))
SHA = "0123456789abcdef" * 2 + "01234567"
ARTIFACT = {
    "unit/junit.xml": REPORT,
    "unit/cut.xml": REPORT[:40],
    "coverage.xml": '<?xml version="1.0"?><!DOCTYPE coverage SYSTEM "c.dtd"><coverage></coverage>',
    "index.html": "<!DOCTYPE html><html></html>",
    "build.log": "<testing> went well",
    "__MACOSX/._junit.xml": "\0\5",
    "sha.txt": f"{SHA}\r\n".encode("utf-16"),
    "gpu.zip": zipped({"junit.xml": REPORT}),
}


def limit(monkeypatch, **values):
    monkeypatch.setattr(reading, "Budget", lambda *_: limits.Budget(limits.Limits(**values)))


def assert_read_whole(triage, top):
    assert counts(triage) == (4, 2, 0)
    assert [failure.source for failure in triage.failures] == [
        f"{top}/gpu.zip/junit.xml",
        f"{top}/unit/junit.xml",
    ]
    [sentence] = triage.unreadable
    assert sentence.startswith(f"{top}/unit/cut.xml is cut off")
    assert triage.properties == {"GITHUB_SHA": SHA}


def test_a_zip_names_its_broken_report_and_passes_over_other_files():
    assert_read_whole(read(zipped(ARTIFACT), "results"), "results")


def test_a_folder_reads_like_a_zip_and_no_file_counts_twice(tmp_path):
    for name, content in ARTIFACT.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    assert_read_whole(triage_paths([tmp_path, tmp_path / "unit/junit.xml"]), tmp_path)


def test_a_commit_may_come_in_an_artifact_of_its_own():
    triage = triage_blobs([("junit", REPORT.encode()), ("GITHUB_SHA", SHA.encode())])
    assert (triage.properties, triage.unreadable) == ({"GITHUB_SHA": SHA}, ())


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("", "is empty"),
        ("3 passed", "is neither XML nor a zip"),
        ("<coverage/>", "is not a JUnit report"),
        ('<testsuite name="a<b"/>', "is malformed XML at line 1"),
        ("<testsuite>\n<testcase>", "is cut off at line 2"),
        ('<!DOCTYPE testsuite [<!ENTITY a "b">]><testsuite/>', "has a DOCTYPE"),
        ("<!DOCTYPE testsuite><testsuite/>".encode("utf-16"), "has a DOCTYPE"),
        ("<testsuite>" * 101, "100 deep"),
        (zipped({"build.log": "ok"}), "holds no JUnit report"),
        (zipped({"sha.txt": SHA}), "holds no JUnit report"),
        (zipped({"junit.xml": REPORT})[:-30], "is a damaged or cut-off zip"),
        (zipped({"junit.xml": REPORT}, zipfile.ZIP_BZIP2), "is not compressed with deflate"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"junit.xml": REPORT})})}), "nested over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_an_unreadable_report_is_refused_with_its_cause(report, cause):
    with pytest.raises(InputError, match=f"^results.* {cause}"):
        read(report, "results")


@given(st.integers(0, 250), st.integers(0, 255))
def test_a_damaged_zip_is_read_or_refused(position, byte):
    data = bytearray(zipped({zipfile.ZipInfo("junit.xml"): REPORT}))
    data[position % len(data)] = byte
    data[-(position % 80) - 1] = byte
    try:
        assert counts(read(bytes(data), "results")) == (2, 1, 0)
    except InputError as error:
        assert str(error).startswith("results")


def test_the_word_doctype_in_a_failure_is_only_text():
    assert read(suite(case("a", inside="<failure><![CDATA[<!DOCTYPE html>]]></failure>"))).failed == 1


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "junit.xml").open("w") as file:
        file.write("<testsuite>")
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 256 MB"):
        triage_paths([tmp_path])


def test_a_tag_past_the_limit_is_refused():
    with pytest.raises(InputError, match="has a tag over the limit of 32 MB"):
        read(b'<testsuite name="' + b"a" * (limits.MAX_TAG_BYTES + 3 * limits.MB))


@pytest.mark.parametrize("count", [limits.MAX_ATTRIBUTES + 1, 400_000])
def test_a_tag_with_too_many_attributes_is_refused(count):
    attributes = "".join(f' a{index}=""' for index in range(count))
    with pytest.raises(InputError, match="over the limit of 1,000 attributes"):
        read(f"<testsuite><testcase{attributes}/></testsuite>")


def test_a_long_message_may_look_like_attributes():
    message = "device='cpu' " * 300_000
    assert read(suite(case("test_a", inside=f'<failure message="{message}"/>'))).failed == 1


def test_too_many_elements_are_refused_before_parsing(monkeypatch):
    limit(monkeypatch, elements=1000)
    many = "<a/>" * 40_000
    # The parser would stop at the stray end tag.
    with pytest.raises(InputError, match="XML elements"):
        read(suite("</stray>", many))
    assert read(suite(case("test_a", inside=f"<system-out><![CDATA[{many}]]></system-out>"))).tests == 1


@pytest.mark.parametrize(
    ("left", "cause"),
    [
        ({"unpacked_bytes": 2 * len(REPORT)}, "unpacked reports"),
        ({"elements": 9}, "elements"),
        ({"suites": 2}, "suites"),
    ],
)
def test_a_zip_past_a_limit_gives_its_first_failures_but_never_its_passes_alone(
    monkeypatch, tmp_path, left, cause
):
    def read_zip(*reports):
        (tmp_path / "all.zip").write_bytes(zipped({f"{index}.xml": one for index, one in enumerate(reports)}))
        return triage_paths([tmp_path / "all.zip"])

    limit(monkeypatch, **left)
    assert counts(read_zip(REPORT, REPORT)) == (4, 2, 0)
    triage = read_zip(REPORT, REPORT, REPORT)
    assert (triage.failed, cause in triage.unreadable[0]) == (2, True)
    with pytest.raises(InputError, match=cause):
        read_zip(*[REPORT.replace("failure", "skipped")] * 3)


def tarred(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def read_saved(folder, content):
    (folder / "results").write_bytes(content.encode() if isinstance(content, str) else content)
    return triage_paths([folder / "results"])


GZIPPED = gzip.compress(REPORT.encode())


@pytest.mark.parametrize(
    "packed",
    [
        GZIPPED,
        zipped({"junit.xml.gz": GZIPPED}),
        zipped({"junit.xml": GZIPPED}),
        gzip.compress(zipped({"junit.xml": REPORT})),
        tarred({"./out/junit.xml": REPORT, "build.log": "ok"}),
        zipped({"results.tar.gz": tarred({"junit.xml": REPORT})}),
        zipped({"junit.xml": REPORT, "source.tar.gz": tarred({"fixture.xml": REPORT})}),
    ],
    ids=lambda _: "",
)
def test_a_packed_report_is_read_once(tmp_path, packed):
    triage = read_saved(tmp_path, packed)
    assert (counts(triage), triage.gaps) == ((2, 1, 0), ())


def test_a_gzip_that_unpacks_past_the_limit_is_refused(monkeypatch):
    limit(monkeypatch, unpacked_bytes=1000)
    with pytest.raises(InputError, match="unpacked reports"):
        read(gzip.compress(suite(" " * 2000).encode()))


def test_a_report_cut_anywhere_is_never_taken_for_whole_or_green(tmp_path):
    text = '<failure message="assert 0.5 &lt; 0.25">def test_c():\nE   assert 0.5 &lt; 0.25\n</failure>'
    report = suite(case("test_a"), case("test_b", "assert 0.1 == 0.2"), case("test_c", inside=text))
    found = set()
    for content in (report.encode(), gzip.compress(report.encode())):
        for size in range(len(content)):
            try:
                triage = read_saved(tmp_path, content[:size])
            except InputError:
                continue
            assert triage.failures and triage.unreadable
            found |= {(one.case.name, one.diagnosis.error.rpartition("assert")[2]) for one in triage.failures}
    assert found - {("test_b", "")} == {("test_b", " 0.1 == 0.2"), ("test_c", " 0.5 < 0.25")}


def test_a_zip_of_too_many_files_is_refused(monkeypatch):
    limit(monkeypatch, members=2)
    with pytest.raises(InputError, match="limit of 2 files"):
        read(zipped({"a.xml": REPORT, "b.xml": REPORT, "c.xml": REPORT}))


def test_passes_past_the_limit_are_counted_and_the_failures_after_them_read(monkeypatch):
    limit(monkeypatch, passes=10, elements=30_000)
    passes = [f'<testcase classname="a" name="test_b[x/>{index}]" time="0.1"/>' for index in range(60_000)]
    assert counts(read(suite(*passes, case("test_last", "assert 0.1 == 0.2")))) == (60_001, 1, 0)


def test_past_the_first_limit_the_diagnoses_go_to_failures_that_differ(monkeypatch):
    monkeypatch.setattr(reading, "Budget", partial(limits.Budget, quota=Quota(2, 4, 6)))
    alike = [case(f"test_{name}[{size}]", f"assert {size}.5 < 0.1") for name in "abcde" for size in range(3)]
    triage = read(suite(*alike, case("test_a[9]", "assert nan < 0.1")))
    names = [failure.case.name for failure in triage.failures]
    assert names == ["test_a[0]", "test_a[1]", "test_b[0]", "test_c[0]", "test_a[9]"]
    assert (triage.failed, triage.unlisted) == (16, 11)


def test_failures_past_the_limit_are_still_counted(monkeypatch):
    monkeypatch.setattr(reading, "Budget", partial(limits.Budget, quota=Quota(2)))
    triage = read(suite(*(case(name, "KeyError: 3") for name in "abcde")))
    assert (triage.failed, len(triage.failures), triage.unlisted) == (5, 2, 3)
