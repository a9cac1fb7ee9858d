"""The causes of failure that a trace proves, with no judge."""

from pentad.metrics.facts.calls import repeated_call
from pentad.model.cause import Blame, find_cause
from pentad.model.facts import RunFacts
from pentad.model.run import FailureStage, Run, Span

REPEATS = 3  # twice may be a retry

_WRONG_CHECK = find_cause("3.3").name
_REPETITION, _NO_END = find_cause("1.3").name, find_cause("1.5").name


def proven_cause(run: Run, calls: list[Span], facts: RunFacts) -> Blame | None:
    """The first rule that fits a failed run."""
    if facts.success is not False:
        return None
    if facts.false_approval:
        return _blame(_WRONG_CHECK, "verification", "The critic approved a wrong answer.")
    if repeated := repeated_call(calls, REPEATS):
        return _blame(_REPETITION, "tool_use", repeated)
    turns = [span for span in run.spans if span.kind != "final_answer" and span.is_turn]
    if repeated := _repeated_message(turns):
        return _blame(_REPETITION, "reasoning", repeated)
    if facts.looped:
        return _blame(_NO_END, "termination", "The run went on until its cap on messages.")
    return None


def _blame(cause: str, stage: FailureStage, proof: str) -> Blame:
    return Blame(cause, stage, "rule", proof)


def _repeated_message(turns: list[Span]) -> str | None:
    """In a row, and word for word."""
    last: dict[str | None, tuple[str | None, int]] = {}
    for span in turns:
        said, times = last.get(span.agent_name, (None, 0))
        times = times + 1 if span.content and span.content == said else 1
        if times >= REPEATS:
            return f"{span.agent_name or 'The agent'} said the same thing {times} times in a row."
        last[span.agent_name] = (span.content, times)
    return None
