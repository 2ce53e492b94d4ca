"""Turns a report's bytes, as tools really write them, into UTF-8 that an XML parser accepts."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO

from charset_normalizer import from_bytes
from charset_normalizer.utils import any_specified_encoding

from analyzers.reports.limits import MB

HEAD_BYTES = 64 * 1024

_DECLARATION = re.compile(r"[\s\ufeff]*(?:<\?xml\s[^>]{0,200}>)?")
# The longest declaration of an encoding ends within this many bytes.
_OPENING_BYTES = 64
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
# Line ends and quotes are nearly all the references in a report, and are legal.
_REFERENCE = re.compile(rb"&#(?!10;|x0?A;|13;|34;|39;)(x[0-9a-fA-F]{1,8}|\d{1,10});")
_LONGEST_REFERENCE = 13
_ESCAPE = b"#x1B"


def decode_head(head: bytes) -> str:
    return head.decode(encoding_of(head), "replace").lstrip("\ufeff")


def utf8_chunks(head: bytes, rest: IO[bytes]) -> Iterator[bytes]:
    """The document without its declaration, and without the characters that XML forbids."""
    decoder = codecs.getincrementaldecoder(encoding_of(head))("replace")
    text = decoder.decode(head)
    prolog = _DECLARATION.match(text)
    assert prolog
    # Its line ends stay, so that an error's line number is right.
    pending = ("\n" * prolog[0].count("\n") + text[prolog.end() :]).encode(errors="replace")
    while raw := rest.read(MB):
        cut = pending.rfind(b"&", -_LONGEST_REFERENCE)
        cut = len(pending) if cut < 0 else cut
        yield _scrub(pending[:cut])
        pending = pending[cut:] + decoder.decode(raw).encode(errors="replace")
    yield _scrub(pending + decoder.decode(b"", final=True).encode(errors="replace"))


def encoding_of(head: bytes) -> str:
    """The one that the file declares, if its first bytes fit that; otherwise the UTF that they show.

    Nothing else is a candidate: left to guess, a detector takes UTF-8 with one stray byte for a code page.
    """
    opening, utf = head[:_OPENING_BYTES], json.detect_encoding(head)
    fitting = from_bytes(opening, cp_isolation=[any_specified_encoding(opening) or utf]).best()
    # Writers that declare ASCII still print UTF-8.
    return fitting.encoding if fitting and fitting.encoding not in ("ascii", "utf_8") else utf


def _scrub(data: bytes) -> bytes:
    # ESC is spelt out as pytest does, so that whole colour codes can be dropped later.
    data = data.replace(b"\x1b", _ESCAPE).translate(None, _CONTROLS)
    if not data.isascii():
        data = data.replace("\ufffe".encode(), b"").replace("\uffff".encode(), b"")
    return _REFERENCE.sub(_legal_reference, data)


def _legal_reference(match: re.Match[bytes]) -> bytes:
    code = int(match[1][1:], 16) if match[1].startswith(b"x") else int(match[1])
    if code in (9, 10, 13) or 32 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0xFFFF < code <= 0x10FFFF:
        return match[0]
    return _ESCAPE if code == 0x1B else b""
