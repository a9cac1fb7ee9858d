"""One completed run as numbers."""

from pentad.metrics.facts.agents import agent_use
from pentad.metrics.facts.calls import add_search_facts, calls_of, tool_use
from pentad.metrics.facts.cascade import add_cascade_facts
from pentad.metrics.facts.causes import proven_cause
from pentad.metrics.facts.critics import read_dialogue
from pentad.metrics.facts.examiner import add_verification_facts
from pentad.metrics.facts.text_proxies import facts_used, recency
from pentad.metrics.graders import kept_grade
from pentad.metrics.graders.grade import Grade
from pentad.metrics.grounding.facts import add_citation_facts
from pentad.model.facts import Derived, RunFacts, stated_facts
from pentad.model.run import Run
from pentad.model.settings import Settings


def derive(run: Run, settings: Settings) -> Derived:
    """The facts of a run that `complete` has seen. The run is not changed."""
    facts = stated_facts(run)
    if run.may_have_crashed:
        facts.errored = None
    grade = kept_grade(run.output, run, settings)
    _add_outcome(run, grade, facts)
    add_verification_facts(run, settings, read_dialogue(run, settings), grade, facts)
    add_cascade_facts(run, settings, facts)

    calls = calls_of(run)
    add_search_facts(run, settings, calls, facts)
    if run.facts:
        facts.n_facts = len(run.facts)
        facts.n_grounded = facts_used(run.facts, run.output or "")
        facts.ground_ratio = facts.n_grounded / facts.n_facts
    if run.started_at is not None:
        facts.recency = recency(run.output or "", run.started_at.year)

    derived = Derived(facts, tool_use(calls), agent_use(run, settings, calls))
    if facts.has_steps or run.tools_called is not None:  # else a 0 would pass any maximum
        facts.tool_calls, facts.tool_errors = len(calls), sum(use.errors for use in derived.tools)
    add_citation_facts(run, settings, derived)
    derived.cause = proven_cause(run, calls, facts)
    return derived


def _add_outcome(run: Run, grade: Grade, facts: RunFacts) -> None:
    facts.success = False if facts.errored else run.success
    if facts.success is not None and (run.expected is not None or grade.success is not None):
        facts.success_ws_robust = facts.success or (grade.only_spacing and not facts.errored)

    for name in ("exec_correct", "sql_valid", "objective_correct", "structure_pass"):
        if (passed := getattr(grade, name)) is not None:
            setattr(facts, name, passed and not facts.errored)
    if grade.field_accuracy is not None:
        facts.field_accuracy = 0.0 if facts.errored else grade.field_accuracy
    if run.graded_by == "sql" and grade.error and facts.success is not None:
        # The database has gone since 0.1.0 graded the run.
        facts.exec_correct = facts.success
