"""Which failures are worth a diagnosis, where there are more than the reader has time for."""

from dataclasses import dataclass, field

_NUMERALS = str.maketrans("", "", "0123456789.+- ")


@dataclass
class Quota:
    """Each limit is a number of diagnoses. Past the first, the rest go to failures unlike those before."""

    for_any: int
    # Up to here, for an error that its test function has not given yet.
    for_new_tests: int = 0
    # Up to here, for an error that its report has not held yet.
    for_new_errors: int = 0
    # Where set, a diagnosis counts once more for each this many characters, as its time does.
    characters: int = 0
    spent: int = 0
    _seen: set[int] = field(default_factory=set)

    @property
    def is_spent(self) -> bool:
        """From here on, even an error unlike any before is only counted."""
        return self.spent >= max(self.for_any, self.for_new_errors)

    def admits(self, source: str, classname: str, name: str, message: str) -> bool:
        if self.is_spent:
            return False
        wording = message[:300].translate(_NUMERALS)[:100]
        in_test, in_report = hash((classname, name.partition("[")[0], wording)), hash((source, wording))
        admitted = (
            self.spent < self.for_any
            or (self.spent < self.for_new_tests and in_test not in self._seen)
            or in_report not in self._seen
        )
        if admitted:
            self._seen.update((in_test, in_report))
        return admitted

    def spend(self, text: str) -> None:
        self.spent += 1 + (len(text) // self.characters if self.characters else 0)
