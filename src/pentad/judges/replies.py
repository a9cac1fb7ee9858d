"""Read a judge's text as a reply of the type asked for, or say why it is none."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from pentad.judges.judge import Reply
from pentad.model.problems import problems

_OPENING = re.compile(r"""\{\s*["']""")
# The tag may also be quoted in a reason, where it ends nothing.
_VALUE_OR_THINKING_END = re.compile(r'"\s*:\s*"(?:[^"\\\n]|\\.)*+"|(</think>)')


class NoObject(ValueError):
    """The text does not even resemble what was asked for."""


def read_reply(text: str, reply: type[Reply]) -> tuple[Reply, bool]:
    """The reply, and whether its JSON had to be repaired. Raises ValueError where there is none."""
    text = _after_thinking(text)
    fitting: list[tuple[Reply, bool]] = []
    problem: ValueError = NoObject("it holds no whole JSON object.")
    for found, repaired in _objects(text):
        try:
            fitting.append((validated(found, reply), repaired))
        except ValueError as error:
            problem = error
    if not fitting:
        raise problem
    # One of them may be quoted from the judged text, and nothing says which.
    if any(other != fitting[0][0] for other, _ in fitting[1:]):
        raise ValueError("it holds several different answers.")
    return fitting[0]


def _after_thinking(text: str) -> str:
    """Some chat templates open the thinking themselves, so that a reply has only its end."""
    ends = [found.end() for found in _VALUE_OR_THINKING_END.finditer(text) if found[1]]
    if ends:
        return text[ends[-1] :]
    return text.partition("</think>")[2] if text.lstrip().startswith("<think>") else text


def validated(value: Any, reply: type[Reply]) -> Reply:
    try:
        # Strictly, or `true` would be read as a rating of 1.
        return reply.model_validate_json(json.dumps(value, allow_nan=False), strict=True)
    except ValidationError as error:
        faults = error.errors(include_url=False)
        unlike = all(f["type"] == "missing" and len(f["loc"]) == 1 for f in faults)
        raise (NoObject if unlike else ValueError)(" ".join(problems(faults[:3]))) from error
    except ValueError as error:
        raise ValueError("it holds a number that is not finite.") from error


def _objects(text: str) -> Iterator[tuple[Any, bool]]:
    """The JSON objects among prose and Markdown fences, each with whether it was repaired."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while opening := _OPENING.search(text, position):
        try:
            found, position = decoder.raw_decode(text, opening.start())
        except RecursionError:
            return
        except ValueError:
            yield from _repaired(text[opening.start() : text.rfind("}") + 1])
            return
        yield found, False


def _repaired(text: str) -> Iterator[tuple[Any, bool]]:
    # Repair would also close a reply that was cut off, and so invent its ending.
    whole = text and text.count("{") == text.count("}") and text.count("[") == text.count("]")
    if whole and len(text) < 100_000:
        import json_repair

        try:
            yield json_repair.loads(text), True
        except (RecursionError, ValueError):
            return
