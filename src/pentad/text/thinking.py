"""The thinking that a reasoning model writes into its reply, which is no part of its answer."""

import re

_TAG = re.compile(r"<(?P<closes>/?)(?:think|thinking|thought|reasoning|scratchpad)>", re.IGNORECASE)


def without_thinking(reply: str) -> str:
    """Spaces take its place, so that the rest keeps its positions.

    Thinking that is never closed was cut off, and runs to the end. Where the opening tag was part
    of the prompt, the reply has only the closing one.
    """
    kept, place, thinking = [], 0, False
    for tag in _TAG.finditer(reply):
        opens_line = not reply[max(tag.start() - 8, 0) : tag.start()].rpartition("\n")[2].strip()
        if tag["closes"] and (thinking or (not place and reply[tag.end() :][:1] in "\r\n")):
            kept.append(" " * (tag.end() - place))
            place, thinking = tag.end(), False
        elif not tag["closes"] and not thinking and opens_line:  # elsewhere it is only mentioned
            kept.append(reply[place : tag.start()])
            place, thinking = tag.start(), True
        elif not thinking and not place:
            return reply
    return "".join(kept) + (" " * (len(reply) - place) if thinking else reply[place:])
