"""Scores the kinds on the corpus in `failures/`, and tabulates their first score on public reports."""

import csv
from collections import Counter

from analyzers.failures.diagnose import diagnose
from benchmarks.failure_corpus import FOLDER, corpus, rule_tables, unneeded_rules

GROUPS = {
    "tolerance": "Tolerance",
    **dict.fromkeys(("shape_mismatch", "dtype_mismatch", "non_finite"), "Shape, dtype or NaN"),
    **dict.fromkeys(("cuda_launch", "gpu_environment"), "GPU launch or environment"),
    **dict.fromkeys(("out_of_memory", "timeout", "crash"), "Memory, timeout or crash"),
    "other": "Other",
}


def row(title: str, answers: list[tuple[str, str]]) -> str:
    """Each answer comes after its label."""
    counts = Counter("right" if given == label else given == "other" for label, given in answers)
    return f"| {title} | {len(answers)} | {counts['right']} | {counts[True]} | {counts[False]} |"


def heading(title: str) -> str:
    return f"| {title} | Texts | Kind right | Wrongly `other` | Another wrong kind |\n{'| --- ' * 5}|"


def main() -> None:
    texts = corpus()
    print(heading("Corpus"))
    for origin in ("ran", "written"):
        print(row(origin, [(one.kind, diagnose(one.text).kind) for one in texts if one.origin == origin]))
    unneeded = unneeded_rules([one.text for one in texts])
    print(f"\nOf {sum(map(len, rule_tables()))} rules, no text needs {len(unneeded)}.", *unneeded, sep="\n")

    with (FOLDER / "public.csv").open(newline="") as file:
        answers = [(line["label"], line["first_answer"]) for line in csv.DictReader(file)]
    print(f"\n{heading('Public reports, as first answered')}")
    for group in dict.fromkeys(GROUPS.values()):
        print(row(group, [answer for answer in answers if GROUPS[answer[0]] == group]))
    print(row("All", answers))


if __name__ == "__main__":
    main()
