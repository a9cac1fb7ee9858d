"""What each tier of a cascade did, from the record that its gate's verdict carries."""

from dataclasses import dataclass

from pentad.metrics.graders import kept_grade
from pentad.model.facts import RunFacts
from pentad.model.run import REPORTED, Run, Span
from pentad.model.settings import Settings

GATE = "gate:"  # begins the name of the verdict's verifier
TIERS = "cascade"  # an attribute of its span, which runs from 0.1.0 lack
_NUMBERS = ("cheap_cost_usd", "gate_cost_usd", "strong_cost_usd", "gate_margin", "gate_threshold")


def gate_of(run: Run) -> Span | None:
    """Its `content` is the gate's reason, and its `input` the cheap answer that was replaced."""
    for span in reversed(run.spans) if run.escalated is not None else ():
        if span.eval_meta and (span.eval_meta.verifier or "").startswith(GATE):
            return span
    return None


def replaced_answer(run: Run) -> str | None:
    gate = gate_of(run)
    return gate.input if gate and run.escalated else None


def add_cascade_facts(run: Run, settings: Settings, facts: RunFacts) -> None:
    gate = gate_of(run)
    if not gate or not isinstance(tiers := (gate.attributes or {}).get(TIERS), dict):
        return
    for name in _NUMBERS:  # an export may have been edited
        if isinstance(value := tiers.get(name), int | float) and abs(value) < 1e300:
            setattr(facts, name, float(value))
    facts.cheap_errored = tiers.get("cheap_errored") is True
    if not run.escalated:
        facts.cheap_success = facts.success
    elif facts.cheap_errored:
        facts.cheap_success = None if facts.success is None else False
    elif run.graded_by != REPORTED:  # whose rules are not known
        facts.cheap_success = kept_grade(gate.input, run, settings).success


@dataclass(frozen=True, kw_only=True)
class Passage:
    """One run's way through a cascade, to show."""

    gate: str
    reason: str | None
    escalated: bool
    cheap_answer: str | None
    strong_answer: str | None
    facts: RunFacts


def passage_of(run: Run, settings: Settings) -> Passage | None:
    if not (gate := gate_of(run)) or not gate.eval_meta:
        return None
    facts = RunFacts(success=run.success)
    add_cascade_facts(run, settings, facts)
    return Passage(
        gate=(gate.eval_meta.verifier or "").removeprefix(GATE),
        reason=gate.content,
        escalated=bool(run.escalated),
        cheap_answer=gate.input if run.escalated else run.output,
        strong_answer=run.output if run.escalated else None,
        facts=facts,
    )
