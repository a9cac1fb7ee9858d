"""A loopback server that stands in for a paid LLM, in OpenAI's and Anthropic's wire formats.

By default it answers any request with a value that fits the request's JSON schema: the first of
each choice, true, the highest rating, and lists of the length asked for, or else of three.

    judge.script({"score": 7}, "not JSON", Answer(status=429, retry_after=1))  # the next calls
    judge.respond = lambda call: {"score": 0} if "rude" in call.prompt else None  # every call

As a process: `python -m tests.support.fake_judge [--port N] [--latency S]` prints its address,
and `GET /stats` gives its counts.
"""

import argparse
import asyncio
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

MODEL = "gpt-4o-mini"  # one with a known price
_FENCE = re.compile(r"<([^<>\n]+ #[0-9a-f]{8})>\n(.*?)\n</\1>", re.DOTALL)


@dataclass
class Answer:
    """What to send. With no content, a valid reply is made from the schema."""

    content: object = None  # text as it is; anything else as JSON
    status: int = 200
    retry_after: object = None
    should_retry: str | None = None  # "true" or "false", which overrules the status
    finish: str = "stop"  # or "length" or "refusal", in the words of either format
    latency: float | None = None
    error: dict = field(default_factory=dict)  # added to the error object of a bad status
    body: bytes | None = None  # in place of the whole HTTP body
    hang_up: bool = False


@dataclass
class Call:
    path: str
    headers: dict
    raw: bytes
    at: float  # time.monotonic()

    @cached_property
    def body(self):
        return json.loads(self.raw)

    @cached_property
    def prompt(self):
        """The text of all its messages."""
        contents = [self.body.get("system", ""), *(m["content"] for m in self.body["messages"])]
        texts = [c if isinstance(c, str) else "".join(p["text"] for p in c) for c in contents]
        return "\n".join(text for text in texts if text)

    @property
    def is_probe(self):
        """Whether it only asks if the judge is there."""
        return "This checks that you can be reached" in self.prompt

    @property
    def data(self):
        """The fenced texts, by name."""
        return {tag.rpartition(" ")[0]: text for tag, text in _FENCE.findall(self.prompt)}

    @cached_property
    def sent_schema(self):
        """The schema that came beside the messages, if one did."""
        openai = self.body.get("response_format", {}).get("json_schema", {})
        return (openai or self.body.get("output_config", {}).get("format", {})).get("schema")

    @property
    def schema(self):
        return self.sent_schema or schema_in(self.prompt)

    def valid(self, **fields):
        """The default reply, with these values wherever a field has that name."""
        return example(self.schema, fields=fields)


def schema_in(prompt):
    _, found, rest = prompt.partition("JSON Schema:\n")
    return json.JSONDecoder().raw_decode(rest)[0] if found else {"type": "object"}


def example(schema, *, fields=None, root=None, name="text", index=0):
    root, fields = root or schema, fields or {}

    def inner(part, name=name, index=index):
        return example(part, fields=fields, root=root, name=name, index=index)

    # Anthropic's SDK moves the limits that its API does not take into the description.
    limits = re.findall(r"(m(?:in|ax)(?:Items|imum)): (-?[\d.]+)", schema.get("description", ""))
    schema = {key: json.loads(value) for key, value in limits} | schema
    if "$ref" in schema:
        return inner(root["$defs"][schema["$ref"].rpartition("/")[2]])
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return inner(schema["anyOf"][0])
    match schema.get("type"):
        case "object":
            parts = schema.get("properties", {}).items()
            return {k: fields[k] if k in fields else inner(part, name=k) for k, part in parts}
        case "array":
            length = min(max(3, schema.get("minItems", 0)), schema.get("maxItems", 10**6))
            return [inner(schema.get("items", {}), index=i) for i in range(length)]
        case "boolean":
            return True
        case "integer" | "number":
            return schema.get("maximum", max(1, schema.get("minimum", 1)))
        case "null":
            return None
    return f"The judge's {name} {index + 1}."


class FakeJudge:
    def __init__(self, latency=0.0, port=0, keep_calls=True):
        self.latency = latency
        self.respond = None  # a function of a Call; it may return None for the default
        self.gathers = 0  # nothing is answered before this many calls have been in flight at once
        self.calls = []
        self.in_flight = 0
        self.stats = {"calls": 0, "most_in_flight": 0, "prompt_chars": 0, "schema_chars": 0}
        self._keep_calls = keep_calls
        self._script = deque()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        starting = asyncio.start_server(self._serve, "127.0.0.1", port, backlog=1024)
        self._server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    @property
    def environment(self):
        """The variables that make this the default judge."""
        return {
            "PENTAD_JUDGE": f"openai:{MODEL}",
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "test-key",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "test-key",
        }

    @property
    def prompts(self):
        return [call.prompt for call in self.calls]

    @property
    def most_in_flight(self):
        return self.stats["most_in_flight"]

    def script(self, *answers):
        """Answers for the next calls, in order of arrival: an Answer, text, or a JSON value."""
        self._script.extend(answers)

    def close(self):
        async def stop():
            self._server.close()
            handlers = asyncio.all_tasks() - {asyncio.current_task()}
            for handler in handlers:
                handler.cancel()
            await asyncio.gather(*handlers, return_exceptions=True)

        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(stop(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    async def _serve(self, reader, writer):
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {k.lower(): v for k, _, v in (line.partition(": ") for line in lines)}
                raw = await reader.readexactly(int(headers.get("content-length", 0)))
                call = Call(first.split()[1], headers, raw, time.monotonic())
                if call.path == "/stats":
                    answer = Answer(body=json.dumps(self.stats).encode())
                else:
                    answer = await self._answer(call)
                if answer.hang_up:
                    return
                writer.write(_http(call, answer))
        except (asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            pass
        finally:
            writer.close()

    async def _answer(self, call):
        if self._keep_calls:
            self.calls.append(call)
        self.in_flight += 1
        self.stats["calls"] += 1
        self.stats["most_in_flight"] = max(self.most_in_flight, self.in_flight)
        self.stats["prompt_chars"] += len(call.prompt)
        if call.sent_schema:
            self.stats["schema_chars"] += len(json.dumps(call.sent_schema, separators=",:"))
        try:
            while self.most_in_flight < self.gathers and time.monotonic() < call.at + 30:
                await asyncio.sleep(0.01)
            answer = self._script.popleft() if self._script else None
            if answer is None and self.respond:
                answer = self.respond(call)
            answer = answer if isinstance(answer, Answer) else Answer(answer)
            await asyncio.sleep(self.latency if answer.latency is None else answer.latency)
            return answer
        finally:
            self.in_flight -= 1


def _http(call, answer):
    body = answer.body or json.dumps(_body(call, answer)).encode()
    head = [f"HTTP/1.1 {answer.status} Fake", "Content-Type: application/json"]
    if answer.retry_after is not None:
        head.append(f"Retry-After: {answer.retry_after}")
    if answer.should_retry:
        head.append(f"X-Should-Retry: {answer.should_retry}")
    return "\r\n".join([*head, f"Content-Length: {len(body)}", "", ""]).encode() + body


def _body(call, answer):
    if answer.status != 200:
        message = answer.content or f"The fake judge was told to answer {answer.status}."
        return {"type": "error", "error": {"type": "fake", "message": message} | answer.error}
    content = call.valid() if answer.content is None else answer.content
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    read, written = len(call.prompt) // 4, len(text) // 4
    reply = {"id": "fake", "model": call.body["model"]}
    if call.path.endswith("/messages"):
        stops = {"stop": "end_turn", "length": "max_tokens"}
        return reply | {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
            "stop_reason": stops.get(answer.finish, answer.finish),
            "usage": {"input_tokens": read, "output_tokens": written},
        }
    refused = answer.finish == "refusal"
    message = {"role": "assistant", "content": None} | {"refusal" if refused else "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop" if refused else answer.finish}
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return reply | {"object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds")
    arguments = parser.parse_args()
    print(FakeJudge(arguments.latency, arguments.port, keep_calls=False).url, flush=True)
    threading.Event().wait()
