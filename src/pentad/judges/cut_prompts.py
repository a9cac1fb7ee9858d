"""Whether a server read all of a prompt. Ollama cuts one to its context, and answers as usual.

Only the number of tokens that it says it read can tell.
"""

import re
from dataclasses import replace

from pentad.judges.prompts import Request

_SMALLEST_CONTEXT = 1000  # tokens
_NEAR = 8  # a server keeps a few tokens of its context back
_WORD = re.compile(r"[^\W_]{1,16}")
_PADDING = "Take your time, and read all of what follows with care. " * 4


def may_be_cut(request: Request, read: int) -> bool:
    """Too few tokens for its words, or just as many as a context usually holds."""
    is_round = any((read + _NEAR) % step <= 2 * _NEAR for step in (1000, 1024))
    return (is_round and read >= _SMALLEST_CONTEXT) or _are_too_few(request, read)


def lengthened(request: Request) -> Request:
    """The padding goes first, so that no cache of prompts leaves any of it uncounted."""
    return replace(request, instructions=f"{_PADDING}\n{request.instructions}")


def was_cut(request: Request, read: int, read_of_lengthened: int) -> bool:
    return read == read_of_lengthened or _are_too_few(request, read_of_lengthened)


def _are_too_few(request: Request, read: int) -> bool:
    words = sum(_WORD.subn("", text)[1] for text in (request.instructions, request.material))
    return words > _SMALLEST_CONTEXT and read < 0.8 * words  # a word takes a token or more
