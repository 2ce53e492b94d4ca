import json

import pytest

from tests.support.system import numflake


def test_investigate_writes_its_result_as_a_page_beside_its_usual_output(tmp_path):
    (tmp_path / "test_one.py").write_text("def test_one():\n    assert '<b>' == ''\n")
    done = numflake("investigate", "test_one.py::test_one", "--json", "--html", "page.html", cwd=tmp_path)
    [found] = json.loads(done.stdout)["investigations"]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert done.returncode == 0 and found["cause"] == "broken"
    assert "Always fails" in page and "numflake rerun test_one.py::test_one --seed 0 -n 1" in page


@pytest.mark.parametrize("target", ["missing/page.html", "."])
def test_a_page_that_cannot_be_written_is_refused_before_any_work(tmp_path, target):
    done = numflake("investigate", "test_absent.py::test_one", "--html", target, cwd=tmp_path)
    assert done.returncode == 2 and "--html" in done.stderr and "Traceback" not in done.stderr
