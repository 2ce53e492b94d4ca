"""Tests' names, as short as they can be."""

from collections.abc import Sequence

from analyzers.triage import CaseName


def short_names(cases: Sequence[CaseName]) -> list[str]:
    """Each test's own name, with its module or class only where two would read alike."""
    owners: dict[str, set[str]] = {}
    for case in cases:
        owners.setdefault(case.name, set()).add(case.classname)

    def shortest(case: CaseName) -> str:
        lasts = {owner.rpartition(".")[2] for owner in owners[case.name]}
        if len(lasts) < len(owners[case.name]) or not case.classname:
            return case.full
        return case.name if len(lasts) == 1 else f"{case.classname.rpartition('.')[2]}::{case.name}"

    return [shortest(case) for case in cases]
