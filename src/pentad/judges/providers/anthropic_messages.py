"""Anthropic's messages."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import anthropic

from pentad.judges.prompts import Request
from pentad.judges.providers import Completion, Ending
from pentad.judges.providers.sdk import SdkProvider, count

_OUTPUT_TOKENS = 8192  # the API requires a limit
_ENDINGS: dict[str, Ending] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
    "schema_enforcement_failed": "off_schema",
}


class AnthropicMessages(SdkProvider):
    sdk = anthropic
    # Or the judge's calls would show up in the traces of the application being judged.
    new_client = staticmethod(partial(anthropic.AsyncAnthropic, open_telemetry=False))
    path = "/v1/messages"
    key_header = "x-api-key", "{}"
    joined = ("output_config",)  # it holds the effort as well as the schema
    optional: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "output_config": ("output_config", "output format", "structured output", "schema"),
    }

    def body(self, request: Request) -> dict[str, Any]:
        structured = "output_config" not in self.refused
        in_text = request.spell_out or not structured
        body: dict[str, Any] = {
            "model": self.config.model,
            "max_tokens": self.config.max_output_tokens or _OUTPUT_TOKENS,
            "system": request.instructions_with_schema if in_text else request.instructions,
            "messages": [{"role": "user", "content": request.material}],
        }
        if structured:
            schema = anthropic.transform_schema(request.schema)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return body

    def completion(self, reply: dict[str, Any]) -> Completion:
        usage, stop = reply.get("usage") or {}, reply.get("stop_reason")
        fresh, cached = (
            count(usage.get("input_tokens")),
            count(usage.get("cache_read_input_tokens")),
        )
        written = count(usage.get("cache_creation_input_tokens"))
        return Completion(
            "".join(block["text"] for block in reply["content"] if block["type"] == "text"),
            _ENDINGS.get(str(stop), "whole"),
            None if fresh is None else fresh + (cached or 0) + (written or 0) or None,
            count(usage.get("output_tokens")),
            cached,
            written,
        )
