"""One metric on one case. Threshold, strict mode and pass or fail are applied here, once."""

from collections.abc import Sequence
from typing import NamedTuple

from pentad.judges.judge import JudgeBusyError, JudgeError
from pentad.metric_collections.plan import Step
from pentad.metrics.graders.masked import why_incomparable
from pentad.metrics.registry import run_metric
from pentad.model.case import Case
from pentad.model.collection import LOCAL_JUDGE
from pentad.model.errors import BusyError, PentadError, VerifierUnavailable
from pentad.model.score import Failed, Result, Score, Scored
from pentad.model.support import Pair, Support, Verifier
from pentad.model.usage import Usage

# A mean of tenths can fall a hair under the threshold that it equals on paper.
_ROUNDING = 1e-9


class ScoringTask(NamedTuple):
    case: Case
    step: Step
    fingerprint: str


class Outcome(NamedTuple):
    score: Score
    usage: Usage
    busy: JudgeBusyError | None  # the score is an error that a later try may mend


def tasks_for(case: Case, steps: Sequence[Step]) -> list[ScoringTask]:
    digests: dict[str, str] = {}
    return [ScoringTask(case, step, step.fingerprint(case, digests)) for step in steps]


async def perform(task: ScoringTask) -> Outcome:
    case, step, _ = task
    setting, metric = step.setting, step.metric
    judge = step.judge.metered(f"{metric.name} {metric.version}") if step.judge else None
    usage, busy = judge.usage if judge else Usage(), None
    try:
        result = await run_metric(
            metric,
            case,
            judge=judge,
            verifier=step.verifier and _Metered(step.verifier, usage, step.unavailable),
            settings=step.settings,
            arguments=setting.arguments,
            include_reason=setting.include_reason,
        )
    except BusyError:
        raise
    except PentadError as error:
        busy = error if isinstance(error, JudgeBusyError) else None
        result = Failed(str(error), error.raw if isinstance(error, JudgeError) else None)
    if isinstance(result, Scored) and case.run and "expected" in metric.needs:
        why = why_incomparable(case.run, matched=result.value == 1)
        result = Failed(why) if why else result
    score = _score(task, result, usage)
    if judge and judge.repaired and score.raw is None:
        score.raw = judge.repaired
    return Outcome(score, usage, busy)


def _score(task: ScoringTask, result: Result, usage: Usage) -> Score:
    case, step, fingerprint = task
    score = Score(
        target=case.target,
        run_id=case.run_id,
        span_id=case.span_id,
        thread_id=case.thread_id,
        visit_at=case.visit_at,
        metric=step.metric.name,
        axis=step.metric.axis,
        status="skipped",
        reason=result.reason,
        collection=step.collection,
        threshold=step.threshold,
        strict_mode=step.setting.strict_mode,
        settings=step.stored_setting,
        metric_version=step.metric.version or None,
        judge=step.judge_name,
        fingerprint=fingerprint,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost_usd=usage.cost_usd,
    )
    if isinstance(result, Failed):
        score.status, score.raw = "error", result.raw
    elif isinstance(result, Scored):
        score.status, score.verdicts = "scored", result.verdicts or None
        score.passed = result.value >= step.threshold - _ROUNDING
        score.value = float(score.passed) if step.setting.strict_mode else result.value
    else:
        score.missing_field = result.missing_field or None
    return score


class _Metered:
    """Adds up what a verifier's answers cost. Their tokens are not known here."""

    def __init__(
        self, verifier: Verifier, usage: Usage, unavailable: list[VerifierUnavailable]
    ) -> None:
        self._verifier = verifier
        self._unavailable = unavailable
        self._usage = usage

    @property
    def name(self) -> str:
        return self._verifier.name

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        if self._unavailable:
            raise VerifierUnavailable(str(self._unavailable[0]))
        try:
            answers = await self._verifier.check(pairs)
        except VerifierUnavailable as error:
            self._unavailable.append(error)
            raise
        for answer in answers:
            is_local = answer.verifier.startswith(LOCAL_JUDGE) and not answer.cost_usd
            if not is_local and answer.cost_usd != 0:
                self._usage.add(Usage(0, None, None, answer.cost_usd))
        return answers
