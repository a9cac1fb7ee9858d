"""AgentScope. It follows the GenAI conventions, but for cached tokens."""

from pentad.formats.otlp.raw import RawSpan
from pentad.model.run import Span

READS = "agentscope.usage.cache_input_tokens"
WRITES = "agentscope.usage.cache_creation_input_tokens"
_REPLY_ID = "agentscope.agent.reply_id"  # on an agent's span
_OFFERED = "gen_ai.tool.definitions"


def mend(raw: RawSpan) -> None:
    """It passes on the provider's count of input, which for Anthropic leaves the cache out."""
    attributes = raw.attributes
    is_apart = attributes.get("gen_ai.provider.name") == "anthropic"
    reads = "cache_read_input_tokens" if is_apart else "cache_read.input_tokens"
    for own, usual in ((READS, reads), (WRITES, "cache_creation_input_tokens")):
        if own in attributes:
            attributes[f"gen_ai.usage.{usual}"] = attributes.pop(own)


def is_at_limit(loop: Span, calls: list[Span]) -> bool:
    """There it offers the model no more tools."""
    had_tools = [_OFFERED in (call.attributes or ()) for call in calls[-2:]]
    return _REPLY_ID in (loop.attributes or ()) and had_tools == [True, False]
