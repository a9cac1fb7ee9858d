"""promptfoo's results, as `promptfoo eval -o` writes them in JSON or JSON Lines."""

from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.conversation import messages_in
from pentad.formats.runs.envelopes import QUESTION_KEYS, passages_in
from pentad.formats.runs.translated import Translated, number_in
from pentad.model.records import stated
from pentad.model.score import Score, reported_score
from pentad.text.masking import digest

LISTS = ("results.results", "results")
_ERROR = 2  # as a `failureReason`; 1 is a failed assertion


def recognises(columns: Mapping[str, str]) -> bool:
    names = columns.keys()
    is_result = names >= {"prompt", "provider", "success"} and bool(names & {"vars", "testcase"})
    return is_result or names >= {"status", "graderreason"}


def read(row: Mapping[str, Any]) -> Translated:
    if "provider" not in row:
        raise v.Unreadable(
            "this is promptfoo's table, which lacks prompts and assertions. Save the results with "
            "`promptfoo eval -o results.json`."
        )
    test, prompt, response = (v.part(row, key) for key in ("testCase", "prompt", "response"))
    variables = v.part(row, "vars") or v.part(test, "vars")
    provider, usage = v.part(row, "provider"), v.part(response, "tokenUsage")
    asserted = v.parts(test, "assert")
    named = (variables[key] for key in QUESTION_KEYS if isinstance(variables.get(key), str))
    equal = [one.get("value") for one in asserted if one.get("type") == "equals"]
    team = (provider.get("label") or provider.get("id"), prompt.get("label"))
    fields = {
        "task_id": digest([variables, asserted])[:12],
        "name": test.get("description"),
        "team": " / ".join(v.text(part)[:150] for part in team if part),
        "model_name": provider.get("id"),
        "input": messages_in(v.structure(prompt.get("raw"))) or next(named, prompt.get("raw")),
        "output": response.get("output"),
        "expected": equal[0] if len(equal) == 1 else None,
        "sources": passages_in(variables),
        "metadata": v.part(test, "metadata") | stated(vars=variables or None) or None,
        # It writes 0 for what it does not know.
        "input_tokens": usage.get("prompt") or None,
        "output_tokens": usage.get("completion") or None,
        "total_tokens": usage.get("total") or None,
        "cost_usd": row.get("cost") or None,
        "latency_ms": (response if response.get("cached") else row).get("latencyMs"),
    }
    graded, error = v.part(row, "gradingResult"), response.get("error") or row.get("error")
    if response.get("error") or (error and response.get("output") is None and not graded):
        ending = {"status": "crashed", "terminated_by": "error", "stop_reason": error}
        return Translated(fields | ending | {"success": False})
    if row.get("failureReason") == _ERROR:
        return Translated(fields | {"expected": None, "grade_error": error or "Grading failed."})
    if graded.get("reason") == "No assertions":  # which promptfoo counts as a pass
        return Translated(fields)
    whole = {"score": row.get("score"), "pass": row.get("success"), "reason": graded.get("reason")}
    scores = [_score("promptfoo score", whole)]
    for result in v.parts(graded, "componentResults"):
        assertion = v.part(result, "assertion")
        name = v.take(assertion, "metric", v.label) or v.take(assertion, "type", v.label)
        scores += [_score(name, result)] if name else []
    known = {score.metric for score in scores}
    derived = v.part(row, "namedScores").items()
    scores += [_score(name, {"score": value}) for name, value in derived if name not in known]
    return Translated(fields | {"success": row.get("success")}, scores)


def _score(name: str, result: dict[str, Any]) -> Score:
    reason = v.take(result, "reason", v.text)
    return reported_score(
        name,
        number_in(result.get("score")),
        passed=v.take(result, "pass", v.boolean),
        reason=reason,
        error=reason if v.part(result, "metadata").get("graderError") else None,
    )
