"""mcp-agent. It follows the GenAI conventions, but spells a tool's result out part by part."""

import re

from pentad.formats.otlp.raw import RawSpan

RESULT = "result.content.0.text"
_PART = re.compile(r"result\.content\.\d+\.text")


def mend(raw: RawSpan) -> None:
    attributes = raw.attributes
    if "gen_ai.tool.name" not in attributes or "gen_ai.tool.call.result" in attributes:
        return
    parts = [key for key in attributes if _PART.fullmatch(key)]
    attributes["gen_ai.tool.call.result"] = "\n".join(str(attributes.pop(key)) for key in parts)
