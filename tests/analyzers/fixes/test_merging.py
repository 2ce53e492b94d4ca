from analyzers.fixes.merging import Merger


def test_changes_of_neighbouring_lines_join_and_those_of_one_line_do_not():
    merger = Merger({"a.py": "one\r\ntwo\r\nthree"})
    versions = ["new\r\none\r\n2\r\nthree", "new\r\none\r\ntwo\r\n3", "one\r\nII\r\nthree"]

    assert [merger.add({"a.py": text}) for text in versions] == [True, True, False]
    assert merger.texts == {"a.py": "new\r\none\r\n2\r\n3"}
