import re

import pytest

from analyzers.investigations import Cause
from benchmarks.case_labels import KERNELS, read_label

FOLDERS = sorted(path.parent for path in KERNELS.glob("*/case.toml"))


def test_a_third_of_the_kernel_cases_are_bugs():
    causes = [Cause(read_label(folder)["cause"]) for folder in FOLDERS]

    assert causes.count(Cause.BUG) >= len(causes) / 3 > 0


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_kernel_case_names_its_report_and_each_of_its_edits_applies_once(folder):
    label = read_label(folder)
    causes = {Cause(cause) for cause in [label["cause"], *label.get("also", [])]}

    assert re.fullmatch(r"[\w.-]+/[\w.-]+#\d+", label["pattern_from"])
    assert causes == {Cause.BUG} or Cause.BUG not in causes
    for key in ["cure"] if Cause.BUG in causes else ["cure", "planted_bug"]:
        assert (folder / label[key]["file"]).read_text().count(label[key]["find"]) == 1
