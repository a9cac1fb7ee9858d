"""A model client whose replies come from a function, so the examples need no key and no network."""

from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage


class ScriptedClient(ChatCompletionClient):
    """`script` is given the prompt's messages, and returns text or a list of FunctionCalls.

    A token is a word.
    """

    model = "scripted"
    temperature = 0.0

    def __init__(self, script):
        self._script = script
        self._last = self._total = RequestUsage(0, 0)

    async def create(self, messages, **options):
        reply = self._script(messages)
        self._last = RequestUsage(self.count_tokens(messages), len(str(reply).split()))
        self._total = RequestUsage(
            self._total.prompt_tokens + self._last.prompt_tokens,
            self._total.completion_tokens + self._last.completion_tokens,
        )
        reason = "stop" if isinstance(reply, str) else "function_calls"
        return CreateResult(finish_reason=reason, content=reply, usage=self._last, cached=False)

    async def create_stream(self, messages, **options):
        result = await self.create(messages)
        if isinstance(result.content, str):
            yield result.content
        yield result

    def count_tokens(self, messages, **options):
        return sum(len(str(message.content).split()) for message in messages)

    def remaining_tokens(self, messages, **options):
        return 100_000 - self.count_tokens(messages)

    def actual_usage(self):
        return self._last

    def total_usage(self):
        return self._total

    async def close(self):
        pass

    @property
    def model_info(self):
        can = {"function_calling": True, "json_output": True, "structured_output": False}
        return {"family": "unknown", "vision": False, **can}

    capabilities = model_info
