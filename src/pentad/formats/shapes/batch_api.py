"""The requests and results of OpenAI's and Anthropic's batch APIs, joined by `custom_id`."""

from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.conversation import last_reply
from pentad.formats.runs.translated import Translated

_OWN = {"id", "customid", "method", "url", "body", "params", "response", "result", "error"}


def recognises(columns: Mapping[str, str]) -> bool:
    return columns.get("customid") == "custom_id" and columns.keys() <= _OWN


def read(row: Mapping[str, Any]) -> Translated:
    request, response, result = (
        found if isinstance(found := v.structure(cell), dict) else {}
        for cell in (row.get("body") or row.get("params"), row.get("response"), row.get("result"))
    )
    task = {"task_id": row["custom_id"]}
    if asked := request.get("messages") or request.get("input"):
        return Translated(task | {"input": asked})
    if not ("status_code" in response or "type" in result or row.get("error")):
        return Translated(row)  # a team's own file, with some of the same names
    reply = response.get("body") or result.get("message")
    failed = (v.take(response, "status_code", v.count) or 200) != 200 or result.get(
        "type", "succeeded"
    ) != "succeeded"
    if row.get("error") or failed:
        why = row.get("error") or response or result
        return Translated(
            task | {"status": "crashed", "terminated_by": "error", "stop_reason": why}
        )
    if last_reply(reply) is None:
        return Translated(task | {"output": None}, unanswered="its result holds no chat reply")
    # With its model named, a run would be priced at the full rate, which a batch does not pay.
    model = {"model": None, "metadata": {"model": v.part({"body": reply}, "body").get("model")}}
    return Translated(task | model | {"output": reply})
