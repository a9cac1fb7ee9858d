"""AgentScope. It follows the GenAI conventions, but for cached tokens."""

from typing import Any

REPLY_ID = "agentscope.agent.reply_id"  # on an agent's span
READS = "agentscope.usage.cache_input_tokens"
WRITES = "agentscope.usage.cache_creation_input_tokens"


def mend(attributes: dict[str, Any]) -> None:
    """It passes on the provider's count of input, which for Anthropic leaves the cache out."""
    is_apart = attributes.get("gen_ai.provider.name") == "anthropic"
    reads = "cache_read_input_tokens" if is_apart else "cache_read.input_tokens"
    for own, usual in ((READS, reads), (WRITES, "cache_creation_input_tokens")):
        if own in attributes:
            attributes[f"gen_ai.usage.{usual}"] = attributes.pop(own)
