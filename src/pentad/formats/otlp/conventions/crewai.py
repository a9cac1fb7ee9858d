"""A CrewAI crew, as OpenInference traces it. Its inputs are only the blanks of its tasks."""

import re
from contextlib import suppress

from pentad.formats.otlp import values as v
from pentad.formats.otlp.raw import RawSpan

TASKS = "crew_tasks"
_BLANK = re.compile(r"\{(\w+)\}")
_MOST_FILLED = 1 << 20  # characters


def mend(raw: RawSpan) -> None:
    """The crew is asked what its tasks say, unless an input is a question in itself."""
    attributes = raw.attributes
    with suppress(AttributeError, LookupError, TypeError):
        given = v.parsed(attributes.get("crew_inputs")) or {}
        if not given.keys().isdisjoint(("question", "query", "user_input", "user_message")):
            return
        asked = "\n\n".join(task["description"] for task in v.records(attributes[TASKS]))
        room = _MOST_FILLED  # a long input in many blanks would multiply

        def filled(blank: re.Match[str]) -> str:
            nonlocal room
            value = v.text(given.get(blank[1], blank[0])) if room > 0 else blank[0]
            room -= len(value)
            return value

        if asked := _BLANK.sub(filled, asked):
            attributes["input.value"] = asked
