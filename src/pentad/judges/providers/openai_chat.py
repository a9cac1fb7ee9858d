"""OpenAI's chat completions, which most other servers offer as well."""

from collections.abc import Mapping
from typing import Any, ClassVar

import openai

from pentad.judges.prompts import Request
from pentad.judges.providers import Completion
from pentad.judges.providers.sdk import SdkProvider, count


class OpenAIChat(SdkProvider):
    sdk = openai
    new_client = openai.AsyncOpenAI
    path = "/chat/completions"
    key_header = "authorization", "Bearer {}"
    optional: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "response_format": ("response_format", "response format", "schema", "grammar", "guided"),
        "temperature": ("temperature",),  # reasoning models take none
        "max_tokens": ("max_tokens",),
    }

    def body(self, request: Request) -> dict[str, Any]:
        in_text = request.spell_out or "response_format" in self.refused
        instructions = request.instructions_with_schema if in_text else request.instructions
        body = {
            "model": self.config.model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": request.material},
            ],
            "temperature": 0,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": request.schema},
            },
        }
        if self.config.max_output_tokens:
            # A server that wants the newer name says so. Ollama ignores it and says nothing.
            newer = self.config.base_url is None or "max_tokens" in self.refused
            body["max_completion_tokens" if newer else "max_tokens"] = self.config.max_output_tokens
        return {key: value for key, value in body.items() if key not in self.refused}

    def completion(self, reply: dict[str, Any]) -> Completion:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message, finish = choice["message"], choice.get("finish_reason")
        text = message.get("refusal") or message.get("content") or ""
        if not isinstance(text, str):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        refused = message.get("refusal") or finish == "content_filter"
        read, details = count(usage.get("prompt_tokens")), usage.get("prompt_tokens_details") or {}
        return Completion(
            text,
            "refused" if refused else "cut_off" if finish == "length" else "whole",
            read or None,  # no prompt has 0 tokens
            _with_thinking(usage, read),
            count(details.get("cached_tokens")),
            count(details.get("cache_write_tokens")),
        )


def _with_thinking(usage: dict[str, Any], read: int | None) -> int | None:
    """OpenAI counts thinking among the reply's tokens, xAI beside them, and Gemini only in all."""
    written, total = count(usage.get("completion_tokens")), count(usage.get("total_tokens"))
    if read and total and total >= read:
        written = max(written or 0, total - read)
    thinking = count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens")) or 0
    return written + thinking if written is not None and thinking > written else written
