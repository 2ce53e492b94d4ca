"""The consoles that every command prints through. They never read markup, so text stays text."""

import io
import re
import sys

from rich.console import Console
from rich.text import Text

from analyzers.words import INVISIBLE

# A test's name may hold characters that this terminal's encoding lacks.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="replace")

# Results go to `out`; progress and warnings go to `err`.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")


def plain(text: str, style: str = "") -> Text:
    """Text from a test or a user, with nothing left in it that a terminal would act on."""
    return Text(INVISIBLE.sub("", _ESCAPE_SEQUENCE.sub("", text)), style=style)
