"""Agno under OpenLLMetry, which prints the object that holds a tool's result or its error."""

from pentad.formats.otlp import values as v
from pentad.formats.otlp.raw import RawSpan
from pentad.formats.printed import printed_or_text

OUTPUT = "traceloop.entity.output"
_STARTS = ("status='success' result=", "status='failure' result=")


def mend(raw: RawSpan) -> None:
    printed = raw.attributes[OUTPUT]
    if type(printed) is not str or not printed.startswith(_STARTS):
        return
    found = printed_or_text(f"[Result({printed})]")
    fields = found[0] if type(found) is list else {}
    if printed.startswith(_STARTS[1]):
        raw.failed, raw.status_message = True, v.text(fields.get("error") or printed)
        del raw.attributes[OUTPUT]
    elif "result" in fields:
        raw.attributes[OUTPUT] = v.text(fields["result"])
