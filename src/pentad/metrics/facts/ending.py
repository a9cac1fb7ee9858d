"""Why a run ended, and how long it took."""

import re

from pentad.model.run import Run, TerminatedBy
from pentad.model.settings import Settings

_STEPS = r"(?:messages?|turns?|rounds?|steps?|iterations?|iters?)"
_CAP = re.compile(
    rf"\bmax(?:imum)? ?(?:number of |num )?{_STEPS}|\b(?:{_STEPS}|recursion) (?:limit|cap)\b"
    r"|최대 ?(?:메시지|턴|라운드|단계|반복)"
)
_ERROR = re.compile(
    r"^(?:\w+ )?(?:error|exception|crash(?:ed)?)(?:$|:)|too many errors|^\w+error\b"
)
_OTHER_LIMIT = re.compile(
    r"\b(?:tokens?|time|usage|cost|working|context)(?: window)? (?:limit|budget|exceeded)"
    r"|\bmax(?:imum)? tokens|^time ?out\b|, timeout of|\btimed out\b|^length$"
    r"|external termination|^cancell?ed\b|^operator\b"
)
_LONGEST_REASON = 2000


def terminated_by(run: Run, settings: Settings, *, approved: bool) -> TerminatedBy | None:
    """The first kind that fits. `approved`: the critic's last word was an approval."""
    if approved:
        return "approve"
    reason = (run.stop_reason or "")[:_LONGEST_REASON].lower().replace("_", " ").strip()
    if reason:
        if _CAP.search(reason):
            return "max_messages"
    elif run.max_messages and (run.total_turns or 0) >= run.max_messages:
        return "max_messages"
    if run.status == "crashed":
        return "error"
    if run.status == "timeout":
        return "other"
    if not reason:  # a bare answer does not show how its run ended
        return "finished" if run.has_steps or run.total_turns is not None else None
    if _ERROR.search(reason):
        return "error"
    word = settings.critic.approval_word.lower().replace("_", " ")
    word_fired = reason == word or f"'{word}' mentioned" in reason
    return "other" if word_fired or _OTHER_LIMIT.search(reason) else "finished"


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
