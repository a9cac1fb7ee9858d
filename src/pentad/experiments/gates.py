"""Whether a cheap agent's answer may stand. A gate knows only what the agent's user would."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pentad.evaluation.arguments import collection_of
from pentad.judges.budget import CapReached
from pentad.judges.judge import JudgeError
from pentad.metric_collections.plan import plan
from pentad.metric_collections.stored import resolve_collection
from pentad.metrics.facts.cascade import GATE
from pentad.metrics.graders.default import stated
from pentad.metrics.grounding.scores import claim_verdicts, is_supported
from pentad.model.case import case_from_run
from pentad.model.collection import Collection
from pentad.model.errors import InputError
from pentad.model.progress import Progress
from pentad.model.run import Run, Span, Verdict
from pentad.model.score import Score
from pentad.model.usage import Usage
from pentad.scoring.apply import score_cases
from pentad.text.thinking import without_thinking
from pentad.verification.cross_examine import examine_run
from pentad.verification.examiner import verifier_for
from pentad.workspace import Workspace

_ANSWER_KEY = frozenset({"expected", "context", "expected_tools", "expected_outcome"})
_FAULTS = {"scored": "failed", "error": "errored", "skipped": "lacked a field that it needs"}


@dataclass(frozen=True)
class GateCheck:
    passed: bool
    reason: str
    margin: float | None = None  # its worst score less the threshold; None if no threshold matters
    threshold: float | None = None  # where there is only one


@dataclass(frozen=True)
class GateRuling:
    verdict: Span
    usage: Usage  # of its judges
    latency_ms: float
    check: GateCheck

    @property
    def passed(self) -> bool:
        return bool(self.verdict.eval_meta and self.verdict.eval_meta.ok)


@dataclass(frozen=True)
class Gate:
    name: str
    workspace: Workspace
    check: Callable[[Workspace, Run], Awaitable[GateCheck]]

    async def ruling(self, run: Run) -> GateRuling:
        """`run` is the agent's work before the task's answer key is joined to it."""
        started, usage = time.perf_counter(), Usage()
        if run.status != "completed":
            finding = GateCheck(False, run.stop_reason or run.status)
        else:
            finding = await self.check(replace(self.workspace, meter=usage), run)
        latency_ms = (time.perf_counter() - started) * 1000
        verdict = Verdict(ok=finding.passed, verifier=GATE + self.name)
        if run.status == "completed" and self.check is not _format:
            verdict.cost_usd, verdict.verify_latency_ms = usage.cost_usd, latency_ms
        span = Span(
            kind="verdict",
            agent_name="pentad",
            agent_role="examiner",
            content=finding.reason,
            eval_meta=verdict,
        )
        return GateRuling(span, usage, latency_ms, finding)


def open_gate(workspace: Workspace, given: Any) -> Gate:
    """Refuses a gate that cannot work, before anything is run."""
    if given in (None, "format"):
        return Gate("format", workspace, _format)
    quiet = replace(workspace, progress=_Notices(workspace.progress))
    if given == "verifier":
        if verifier_for(workspace) is None:
            raise InputError("--gate verifier needs a verifier. Give --verifier local, or a judge.")
        return Gate("verifier", quiet, _claims)
    collection = _without_answer_key(workspace, collection_of(given, None) or "")
    return Gate(collection.name, quiet, partial(_metrics, collection))


class _Notices(Progress):
    """Draws no bar of its own for each answer."""

    def __init__(self, outer: Progress) -> None:
        self.say = outer.say  # type: ignore[method-assign]


async def _format(workspace: Workspace, run: Run) -> GateCheck:
    """Any way of marking an answer that the default grader reads."""
    said = without_thinking(run.output or "").strip()
    if stated(said) in (said, ""):
        return GateCheck(False, "No answer is marked, as by FINAL ANSWER:.")
    return GateCheck(True, "An answer is marked.")


async def _claims(workspace: Workspace, run: Run) -> GateCheck:
    # An agent's verdicts on its own claims would otherwise stand in for the verifier's.
    unjudged = replace(run, spans=[span for span in run.spans if span.kind != "verdict"])
    try:
        claims = claim_verdicts(await examine_run(workspace, unjudged))
    except CapReached:
        raise
    except JudgeError as error:
        return GateCheck(False, f"The verifier failed: {error}")
    if not claims:
        return GateCheck(False, "There was no claim with sources to check.")
    supported = sum(map(is_supported, claims))
    reason = f"{supported} of {len(claims)} claims are supported."
    return GateCheck(supported == len(claims), reason, supported / len(claims) - 1, 1.0)


def _without_answer_key(workspace: Workspace, given: str | Collection) -> Collection:
    collection, steps = plan(workspace, resolve_collection(workspace, given))
    blind = [step for step in steps if _ANSWER_KEY.isdisjoint(step.metric.needs)]
    if not blind:
        raise InputError(
            f"A gate never sees the expected answer, and '{collection.name}' has no active metric "
            "that works without it. Choose another --gate."
        )
    if left_out := [step.metric.name for step in steps if step not in blind]:
        workspace.progress.say(
            f"A gate never sees the expected answer, so it leaves out {', '.join(left_out)}."
        )
    return replace(collection, metrics=tuple(step.setting for step in blind))


async def _metrics(collection: Collection, workspace: Workspace, run: Run) -> GateCheck:
    scores = await score_cases(workspace, [case_from_run(run)], collection)
    if faults := [f"{_named(s)} {_FAULTS[s.status]}." for s in scores if s.is_fault]:
        return GateCheck(False, " ".join(faults), *_margin(scores))
    if not (passed := [_named(score) for score in scores if score.passed]):
        return GateCheck(False, "Every metric was skipped, so nothing was checked.")
    return GateCheck(True, f"Passed {', '.join(passed)}.", *_margin(scores))


def _named(score: Score) -> str:
    return score.metric if score.value is None else f"{score.metric} ({score.value:.2f})"


def _margin(scores: list[Score]) -> tuple[float | None, float | None]:
    """No threshold would pass an error, and a strict metric keeps no score to hold against one."""
    movable = [s for s in scores if s.value is not None and not s.strict_mode]
    if not movable or any(s.is_fault and s not in movable for s in scores):
        return None, None
    margins = [(s.value or 0) - (s.threshold or 0) for s in movable]
    worst = min(max(m, 0) if s.passed else m for m, s in zip(margins, movable, strict=True))
    return worst, movable[0].threshold if len({s.threshold for s in scores}) == 1 else None
