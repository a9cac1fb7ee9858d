"""Users' text, made safe to print."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Replace what a terminal would obey: escape sequences and changes of direction."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))
