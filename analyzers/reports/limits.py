"""How much a report may ask of the reader. Reports come from tested code, so they are untrusted."""

from dataclasses import dataclass

from analyzers.errors import InputError

MB = 1 << 20

MAX_FILE_BYTES = 256 * MB
# Of the reports in one zip, nested zips included. Members that are not reports are never unpacked.
MAX_UNZIPPED_BYTES = 512 * MB
# Members of one zip, or reports in one folder.
MAX_MEMBERS = 20_000
# Zips around a report: an artifact may hold zips, but those may not.
MAX_ZIP_DEPTH = 2
MAX_XML_DEPTH = 100
# The parser holds a whole tag in memory, attributes included; text between tags streams past.
MAX_TAG_BYTES = 32 * MB
MAX_ATTRIBUTES = 1_000
# For one file, folder or zip. A 100 MB report of the shortest real cases has about two million.
MAX_ELEMENTS = 5_000_000
MAX_SUITES = 100_000
# Later failures are counted, but not diagnosed.
MAX_DIAGNOSED = 20_000

MAX_NAME = 1_000
MAX_EXCERPT = 4_000
MAX_PROPERTIES = 200
MAX_PROPERTY = 500
MAX_PRECEDING = 20


class Unreadable(InputError):
    """The rest of a sentence that starts with the file's name."""


class OverBudget(Unreadable):
    """A whole input is past a limit, not only the file that was being read."""


@dataclass
class Budget:
    """What is left for one input, shared by every report inside it."""

    unzipped_bytes: int = MAX_UNZIPPED_BYTES
    members: int = MAX_MEMBERS
    elements: int = MAX_ELEMENTS
    suites: int = MAX_SUITES
    diagnoses: int = MAX_DIAGNOSED
    # How much of each failure's text is kept.
    excerpt: int = MAX_EXCERPT
