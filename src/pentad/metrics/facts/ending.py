"""Why a run ended, and how long it took."""

import re

from pentad.metrics.facts.approval import approves
from pentad.model.run import Run, TerminatedBy
from pentad.model.settings import Settings

_STEPS = r"(?:messages?|turns?|rounds?|steps?|iterations?|iters?)"
_STEPS_IN_KOREAN = "(?:메시지|턴|라운드|단계|스텝|반복|대화)"
_CAP = re.compile(
    rf"\bmax(?:imum)? ?(?:number of |num |tool call )?{_STEPS}"
    rf"|\b(?:{_STEPS}|recursion) (?:limit|cap)\b"
    r"|graphrecursionerror|maxturnsexceeded|exceed the (?:request|tool calls) limit of"
    r"|\b(?:llm|model) calls? limits?\b"
    rf"|최대 ?{_STEPS_IN_KOREAN}|{_STEPS_IN_KOREAN} ?(?:수|횟수)? ?(?:한도|제한|상한|초과)"
)
_ERROR = re.compile(
    r"^(?:\w+ )?(?:error|exception|crash(?:ed)?)(?:$|:)|too many errors|^\w+error\b"
    r"|^(?:\w+ )?(?:오류|에러|예외)(?:$|:|[가이]? ?발생|로 )|오류가 너무 많"
)
_OTHER_LIMIT = re.compile(
    r"\b(?:tokens?|time|usage|cost|working|context)(?: window)? (?:limit|budget|exceeded)"
    r"|\bmax(?:imum)? tokens|^time ?out\b|, timeout of|\btimed out\b|^length$"
    r"|external termination|^cancell?ed\b|^operator\b"
    r"|(?:토큰|시간|사용량|비용|예산|컨텍스트) ?(?:한도|제한|초과)|최대 ?토큰"
    r"|타임아웃|^(?:\w+ )?취소"
)
_LONGEST_REASON = 2000


def terminated_by(run: Run, settings: Settings, *, approved: bool) -> TerminatedBy | None:
    """The first kind that fits. `approved`: the critic's last word was an approval."""
    reason = _reason(run)
    if _CAP.search(reason) and not (approved and _ends_with_approval(run, settings)):
        return "max_messages"
    if run.status == "crashed" and _raised_at_cap(run):
        return "max_messages"
    if approved:
        return "approve"
    if not reason and run.max_messages and (run.total_turns or 0) >= run.max_messages:
        return "max_messages"
    if run.status == "crashed":
        return "error"
    if run.is_paused or run.status == "timeout":
        return "other"
    if not reason:  # a bare answer does not show how its run ended
        is_shown = run.has_steps or run.total_turns is not None
        return "finished" if is_shown and not run.may_have_crashed else None
    if _ERROR.search(reason):
        return "error"
    return "other" if word_ended(run, settings) or _OTHER_LIMIT.search(reason) else "finished"


def _ends_with_approval(run: Run, settings: Settings) -> bool:
    """An approval after which the talk went on did not end it."""
    last = next((s.content for s in reversed(run.spans) if s.is_turn and s.content), "")
    return word_ended(run, settings) or bool(approves(last, settings.critic.approval_word))


def _raised_at_cap(run: Run) -> bool:
    """Frameworks end at a cap with an exception, which the outermost step that failed tells."""
    error = next((span.error for span in run.spans if span.error and span.kind != "llm"), "")
    return bool(_CAP.search(_plain(error)))


def hit_its_cap(run: Run) -> bool:
    """As the source states it."""
    return run.terminated_by == "max_messages" or bool(_CAP.search(_reason(run)))


def word_ended(run: Run, settings: Settings) -> bool:
    """Whether the framework stopped at the approval word, which it does at any mention."""
    word, reason = settings.critic.approval_word.lower().replace("_", " "), _reason(run)
    return (
        reason in (word, "승인") or f"'{word}' mentioned" in reason or "'승인' mentioned" in reason
    )


def _reason(run: Run) -> str:
    return _plain(run.stop_reason or "")


def _plain(reason: str) -> str:
    return reason[:_LONGEST_REASON].lower().replace("_", " ").strip()


def complete_times(run: Run) -> None:
    """From the first start to the last end. pentad's own later checks are no part of the run."""
    if run.started_at is not None and run.latency_ms is not None:
        return
    steps = [span for span in run.spans if not (span.eval_meta and span.eval_meta.verifier)]
    timed = [(span.started_at, span.latency_ms) for span in steps if span.started_at]
    if not timed:
        roots = [span for span in steps if span.span_id and not span.parent_id]
        if run.latency_ms is None and len(roots) == 1:
            run.latency_ms = roots[0].latency_ms
        return
    first = min(start for start, _ in timed)
    run.started_at = run.started_at or first
    if run.latency_ms is None and (len(timed) > 1 or timed[0][1] is not None):
        run.latency_ms = max(
            (start - first).total_seconds() * 1000 + (latency or 0) for start, latency in timed
        )
