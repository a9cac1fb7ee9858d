"""How frameworks say that a run waits for a person, or has run out of steps."""

import re
from typing import Any

from pentad.formats.otlp import values
from pentad.formats.otlp.conventions import agentscope, semantic_kernel
from pentad.formats.otlp.conventions.google_adk import AWAITS_CONFIRMATION
from pentad.formats.otlp.raw import RawSpan
from pentad.model.run import Span

STEP_LIMIT = "Step limit reached"  # as a run's `stop_reason`
# smolagents' and DSPy's. They return what they are given, so the answer would be its own evidence.
ANSWERING_TOOLS = frozenset({"final_answer", "submit.__call__"})

_PAUSE = re.compile(
    r"(?:[\w.]+\.)?(?:(?:Graph|Node)Interrupt|InterruptException|ApprovalRequired|CallDeferred)\b"
    r"|ToolInterruptError\b|[(\[]Interrupt\(value="
)
_HAND_OVER = re.compile(r"(?:[\w.]+\.)?ParentCommand\b|Command\((?:graph|update|goto)=")
# LangGraph and LangChain put these in the model's mouth.
_GAVE_UP = (
    *("Sorry, need more steps to process this request.", "Agent stopped due to iteration limit"),
    *("Agent stopped due to max iterations", "Model call limits exceeded"),
)
# CrewAI ends a prompt so at an agent's `max_iter`.
_LAST_CALL = "Now it's time you MUST give your absolute best final answer"
# smolagents starts one so at its `max_steps`.
_STUCK = '[{"role":"system","content":"An agent tried to answer a user query but it got stuck'
# Agno's result for a call past its `tool_call_limit`.
REFUSED_CALL = "Tool call limit reached. Tool call "
_OUT_OF_TURNS = re.compile(r'"termination_reason": ?"(?:forced_submit|max_iters)"')  # DSPy's state
_END = 400  # characters
_WAITING = "I have tools to execute, but "  # Agno's output, as it waits for a person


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
    if prompt is None:
        return False
    end = prompt[-_END:]
    is_refused = REFUSED_CALL in end.rpartition('{"role":')[2]  # and not in an earlier turn
    return _LAST_CALL in end or is_refused or prompt.startswith(_STUCK)


def was_denied_tools(models: list[Span], spans: list[Span]) -> bool:
    """Whether a framework took the tools away at its limit, so that the model had to answer.

    An application's own code does that too, at no limit, so only these frameworks' loops count.
    """
    if len(models) < 2:
        return False
    loop = next((span for span in spans if span.span_id == models[-1].parent_id), models[-1])
    calls = [span for span in models if span.parent_id == loop.span_id]
    return semantic_kernel.is_at_limit(loop, calls) or agentscope.is_at_limit(loop, calls)


def ran_out(state: str | None) -> bool:
    return state is not None and _OUT_OF_TURNS.search(state[-_END:]) is not None


def is_waiting(output: str) -> bool:
    return output.startswith(_WAITING)
