from dataclasses import replace
from datetime import date

import pytest

from analyzers.errors import InputError
from analyzers.failures.model import Kind
from analyzers.quarantine.editing import with_entries
from analyzers.quarantine.entries import Entry
from analyzers.quarantine.file import MAX_BYTES, parse_quarantine

SUM = Entry(
    "tests/test_a.py::test_sum", Kind.TOLERANCE, "a" * 12, "x", 0.01, date(2030, 1, 31), {"elements": 2}
)
PAD = replace(SUM, test='tests/test_a.py::TestPad::test_pad[a/b.py::"µ\\n]', lineage="b" * 12, largest={})
NMS = replace(SUM, test="Suite::nms")


def written(*entries):
    content = None
    for entry in entries:
        content = with_entries(content, entry.name, [entry])
    return content


def commented():
    first, *rest = written(SUM, PAD, NMS).decode().split("[[entry]]")
    text = first + "".join(f"# Above {index}.\n[[entry]]{body}" for index, body in enumerate(rest))
    return text.replace("2030-01-31", "2030-01-31  # Ask first.", 1) + "# The end.\n"


def test_entries_read_back_as_written():
    assert parse_quarantine(written(SUM, PAD, NMS)) == [SUM, PAD, NMS]
    assert PAD.name == 'tests.test_a.TestPad::test_pad[a/b.py::"µ\\n]'


def test_a_renewal_changes_only_its_values():
    renewed = with_entries(commented().encode(), SUM.name, [replace(SUM, expires=date(2031, 2, 3))])

    assert renewed.decode() == commented().replace("2030-01-31", "2031-02-03", 1)


@pytest.mark.parametrize("gone", [SUM, PAD, NMS])
def test_a_removal_keeps_the_other_entries_and_the_comments_above_them(gone):
    content = with_entries(commented().encode(), gone.name)

    kept = [(index, entry) for index, entry in enumerate([SUM, PAD, NMS]) if entry is not gone]
    assert parse_quarantine(content) == [entry for _, entry in kept]
    assert all(f"# Above {index}.\n[[entry]]" in content.decode() for index, _ in kept)
    assert content.startswith(b"# Known flakes")
    assert content.endswith(b"# The end.\n")


def test_the_last_entry_can_go_and_another_come():
    empty = with_entries(written(SUM), SUM.name)

    assert parse_quarantine(empty) == []
    assert with_entries(empty, NMS.name, [NMS]) == written(NMS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read_and_stays_so(encoding):
    saved = written(SUM).decode().replace("\n", "\r\n").rstrip().encode(encoding)

    content = with_entries(saved, PAD.name, [PAD])

    assert parse_quarantine(content) == [SUM, PAD]
    assert content == written(SUM, PAD).decode().replace("\n", "\r\n").encode(encoding)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rate = 0.01", "rate = ", "not valid TOML"),
        ("rate = 0.01", "rate = 0", "above 0"),
        ("expires = 2030-01-31", 'expires = "2030-01-31"', "without quotes"),
        ("expires =", "expire =", "nearest is `expires`"),
        ("elements = 2", "elements = inf", "finite"),
        ("elements = 2", "elements = nan", "finite"),
        ("elements = 2", "element = 2", "one of absolute"),
        ('kind = "tolerance"', 'kind = "crash"', '"shape_mismatch"'),
        ("[[entry]]", "[[entries]]", "must start with `[[entry]]`"),
    ],
)
def test_a_mistake_names_its_line(old, new, words):
    before, _, after = written(SUM, NMS).decode().rpartition(old)

    with pytest.raises(InputError, match=f"line {before.count(chr(10)) + 1}:") as raised:
        parse_quarantine((before + new + after).encode())

    assert words in str(raised.value)


def test_an_entry_whose_sizes_were_deleted_is_a_mistake_and_no_blank_cheque():
    with pytest.raises(InputError, match="line 4: this entry lacks `largest`"):
        parse_quarantine(written(SUM).replace(b"largest =", b"# largest ="))


def test_a_huge_file_is_refused():
    with pytest.raises(InputError, match="over 512 KB"):
        parse_quarantine(b"#" * (MAX_BYTES + 1))
