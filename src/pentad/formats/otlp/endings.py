"""How frameworks say that a run waits for a person, or has run out of steps."""

import re
from typing import Any

from pentad.formats.otlp import values
from pentad.formats.otlp.conventions.google_adk import AWAITS_CONFIRMATION
from pentad.formats.otlp.raw import RawSpan

STEP_LIMIT = "Step limit reached"  # as a run's `stop_reason`

_PAUSE = re.compile(
    r"(?:[\w.]+\.)?(?:(?:Graph|Node)Interrupt|InterruptException|ApprovalRequired|CallDeferred)\b"
    r"|[(\[]Interrupt\(value="
)
_HAND_OVER = re.compile(r"(?:[\w.]+\.)?ParentCommand\b|Command\((?:graph|update|goto)=")
# LangGraph and LangChain put these in the model's mouth.
_GAVE_UP = (
    *("Sorry, need more steps to process this request.", "Agent stopped due to iteration limit"),
    *("Agent stopped due to max iterations", "Model call limits exceeded"),
)
# CrewAI ends a prompt so at an agent's `max_iter`.
_LAST_CALL = "Now it's time you MUST give your absolute best final answer"
_END_OF_PROMPT = 400  # characters


def error_of(raw: RawSpan, notes: dict[str, Any]) -> str | None:
    """Of a span with the status ERROR. None if what was raised only steers the run."""
    raised = [details for name, details in raw.events if name == "exception"]
    told = [
        raw.status_message,
        *(details.get(f"exception.{key}") for key in ("message", "type") for details in raised),
        raw.attributes.get("error.type"),
    ]
    accounts = [values.text(each) for each in told if each]
    if any(map(_PAUSE.match, accounts)):
        notes["paused"] = True
    elif not any(map(_HAND_OVER.match, accounts)):
        return accounts[0] if accounts else "The span has the status ERROR."
    return None


def is_request_for_approval(tool_result: str) -> bool:
    return AWAITS_CONFIRMATION in tool_result[:100]


def gave_up(answer: str | None) -> bool:
    return answer is not None and answer.startswith(_GAVE_UP)


def was_told_to_stop(prompt: str | None) -> bool:
    return prompt is not None and _LAST_CALL in prompt[-_END_OF_PROMPT:]
