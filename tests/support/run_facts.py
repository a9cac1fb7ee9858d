"""Short ways to write a run's log and get its facts."""

from pentad.metrics.facts.completion import complete
from pentad.metrics.facts.derivation import derive
from pentad.metrics.graders import grade_text
from pentad.model.run import Run, Span
from pentad.model.settings import Settings


def say(agent, text, **more):
    if agent == "user":
        more["agent_role"] = "user"
    return Span(kind="message", agent_name=agent, content=text, **more)


def call(tool, result, **more):
    return Span(kind="tool", tool_name=tool, tool_result=result, **more)


def evaluated(*spans, settings=None, require_final_answer=False, **fields):
    """The completed run and what is derived from it."""
    run, settings = Run(spans=list(spans), **fields), settings or Settings()
    complete(run, settings, require_final_answer=require_final_answer)
    return run, derive(run, settings)


def facts_of(*spans, **fields):
    return evaluated(*spans, **fields)[1].facts


def graded(output, expected=None, grader=None, settings=None, **fields):
    run = Run(expected=expected, grader=grader, **fields)
    return grade_text(output, run, settings or Settings())
