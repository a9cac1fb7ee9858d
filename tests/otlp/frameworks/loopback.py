"""A scripted model (OpenAI, Anthropic, Gemini, Bedrock and Ollama), and a collector."""

import gzip
import json
import re
import struct
import threading
import time
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

ANSWER = "The ferry to Skerry leaves at noon. A ticket costs 12 euros."
THINKING = "Perhaps it leaves at midnight."
ARGUMENTS = '{"query": "Skerry"}'
TOKENS_IN, TOKENS_OUT = 100, 20  # of every call
_numbers = count(1)


def _tool_to_call(request):
    """With its arguments. Some frameworks take the answer through a tool."""
    said = json.dumps(request.get("messages") or request.get("input") or request.get("contents"))
    if not request.get("tools") or request.get("tool_choice") == "none":
        return None, None
    if "Refund my" in said:
        return "refund", ARGUMENTS
    tools = json.dumps(request["tools"])
    may_look = "timetable" in tools and "No turns remain" not in said
    if may_look and ("Keep looking" in said or "pier 4" not in said):
        return re.search(r"(?:\w+-)?timetable", tools)[0], ARGUMENTS  # perhaps under its plugin
    ending = re.search('"name": "(final_answer|submit|Reply)"', tools)
    field = "response" if '"response": {' in tools else "answer"
    return ending and ending[1], json.dumps({field: ANSWER})


def _in_the_form_asked_for(request):
    """smolagents' CodeAgent asks for code, and DSPy for fields between tags."""
    said = json.dumps(request)
    if "<code>" in said:
        code = f"final_answer({ANSWER!r})" if "pier 4" in said else "print(timetable('Skerry'))"
        return f"Thought: {THINKING}\n<code>\n{code}\n</code>"
    if "Was that polite?" in said:
        return "It was polite."
    asked = dict.fromkeys(re.findall(r"<(\w+)>\\n\{\1\}", said))
    fields = [f"<{name}>\n{ANSWER if name == 'answer' else 'Look.'}\n</{name}>" for name in asked]
    return "\n".join(fields) or ANSWER


def _chat(request):
    number, (tool, arguments) = next(_numbers), _tool_to_call(request)
    content = _in_the_form_asked_for(request)
    message = {"role": "assistant", "content": content, "reasoning_content": THINKING}
    if tool:
        function = {"name": tool, "arguments": arguments}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    end = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
    usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
    usage["total_tokens"] = TOKENS_IN + TOKENS_OUT
    head = {"id": f"chat_{number}", "created": 1, "model": request["model"]}
    if not request.get("stream"):
        choices = [end | {"message": message}]
        return head | {"object": "chat.completion", "choices": choices, "usage": usage}
    head["object"] = "chat.completion.chunk"
    pieces = [{"content": ANSWER[:20]}, {"content": ANSWER[20:]}]
    deltas = [message] if tool else [message | {"content": None}, *pieces]
    return [
        *(
            head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
            for delta in deltas
        ),
        head | {"choices": [end | {"delta": {}}]},
        head | {"choices": [], "usage": usage},
    ]


def _response(request):
    number, (tool, arguments) = next(_numbers), _tool_to_call(request)
    summary = [{"type": "summary_text", "text": THINKING}]
    said = _in_the_form_asked_for(request)
    text = [{"type": "output_text", "text": said, "annotations": []}]
    item = {"type": "message", "role": "assistant", "content": text}
    if tool:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": tool}
        item["arguments"] = arguments
    output = [
        {"type": "reasoning", "id": f"rs_{number}", "summary": summary},
        item | {"id": f"item_{number}", "status": "completed"},
    ]
    usage = {
        "input_tokens": TOKENS_IN,
        "output_tokens": TOKENS_OUT,
        "total_tokens": TOKENS_IN + TOKENS_OUT,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 5},
    }
    whole = {"id": f"resp_{number}", "object": "response", "created_at": 1, "usage": usage}
    whole |= {"model": request["model"], "status": "completed", "output": output}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    if not request.get("stream"):
        return whole
    events = [{"type": "response.created", "response": whole | {"output": [], "usage": None}}]
    for place, each in enumerate(output):
        at = {"output_index": place, "item_id": each["id"]}
        events.append({"type": "response.output_item.added", "item": each} | at)
        if each["type"] == "message":
            delta = {"delta": ANSWER, "content_index": 0, "logprobs": []}
            events.append({"type": "response.output_text.delta"} | delta | at)
        events.append({"type": "response.output_item.done", "item": each} | at)
    events.append({"type": "response.completed", "response": whole})
    return [event | {"sequence_number": place} for place, event in enumerate(events)]


def _message(request):
    number, (tool, arguments) = next(_numbers), _tool_to_call(request)
    thought = {"type": "thinking", "thinking": THINKING, "signature": "signed"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": arguments}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
    end = {"stop_reason": "tool_use" if tool else "end_turn"}
    head = {"id": f"msg_{number:024}", "type": "message", "role": "assistant", "usage": usage}
    head["model"] = request["model"]
    if not request.get("stream"):
        whole = block | ({"input": json.loads(arguments)} if tool else {"text": ANSWER})
        return head | end | {"content": [thought, whole]}
    begun = head | {"content": [], "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": TOKENS_OUT}},
        {"type": "message_stop"},
    ]


def _content(request):
    tool, arguments = _tool_to_call(request)
    call = {"functionCall": {"name": tool, "args": json.loads(arguments)}} if tool else None
    parts = [call] if call else [{"text": THINKING, "thought": True}, {"text": ANSWER}]
    usage = {"promptTokenCount": TOKENS_IN, "totalTokenCount": TOKENS_IN + TOKENS_OUT}
    usage |= {"candidatesTokenCount": TOKENS_OUT - 5, "thoughtsTokenCount": 5}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage}


def _local_chat(request):
    tool, arguments = _tool_to_call(request)
    message = {"role": "assistant", "content": ANSWER, "thinking": THINKING}
    if tool:
        call = {"function": {"name": tool, "arguments": json.loads(arguments)}}
        message = {"role": "assistant", "content": "", "tool_calls": [call]}
    usage = {"prompt_eval_count": TOKENS_IN, "eval_count": TOKENS_OUT}
    return {"model": request["model"], "message": message, "done": True} | usage


def _converse(request):
    tool, arguments = _tool_to_call(request | {"tools": request.get("toolConfig")})
    block = {"text": ANSWER}
    if tool:
        call = {"toolUseId": f"tooluse_{next(_numbers)}", "name": tool}
        block = {"toolUse": call | {"input": json.loads(arguments)}}
    elif "citations" in json.dumps(request):
        block = {"citationsContent": {"content": [block], "citations": [{"title": "leaflet"}]}}
    usage = {"inputTokens": TOKENS_IN, "outputTokens": TOKENS_OUT}
    usage["totalTokens"] = TOKENS_IN + TOKENS_OUT
    message = {"role": "assistant", "content": [block]}
    end = "tool_use" if tool else "end_turn"
    return {"output": {"message": message}, "stopReason": end, "usage": usage}


def _converse_stream(request):
    """Thinking and then the answer, in AWS's binary frames."""
    events = [("messageStart", {"role": "assistant"})]
    for place, delta in enumerate([{"reasoningContent": {"text": THINKING}}, {"text": ANSWER}]):
        at = {"contentBlockIndex": place}
        events += [("contentBlockDelta", at | {"delta": delta}), ("contentBlockStop", at)]
    events += [("messageStop", {"stopReason": "end_turn"}), ("metadata", _converse(request))]
    return b"".join(_frame(kind, json.dumps(data).encode()) for kind, data in events)


def _frame(kind, payload):
    named = {b":event-type": kind.encode(), b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in named.items()
    )
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


_APIS = {"chat": _local_chat, "completions": _chat, "responses": _response, "messages": _message}
_APIS |= {"generateContent": _content, "streamGenerateContent": lambda asked: [_content(asked)]}
_APIS |= {"converse": _converse, "converse-stream": _converse_stream}


def _event(data, api):
    """Anthropic's client passes over one that has no name."""
    name = f"event: {data['type']}\n" if api is _message else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, kind, reply, status = self._body(), "application/json", "", 200
        api = _APIS.get(re.split("[/:]", self.path.partition("?")[0])[-1])
        id_ = f"req_{time.time_ns():024}"
        if api and b"Break down" in body:
            error = {"error": {"message": "The model broke down."}}
            error |= {"request_id": id_} if api is _message else {}
            status, reply = 400, json.dumps(error)
        elif api:
            answer = api(json.loads(body))
            reply = answer if isinstance(answer, bytes) else json.dumps(answer)
            if isinstance(answer, list):
                kind = "text/event-stream"
                reply = "".join(_event(event, api) for event in answer)
        else:
            kind = "application/x-protobuf"
            self.server.exports.append((self.path, body))
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("request-id", id_)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply if isinstance(reply, bytes) else reply.encode())

    def _body(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        while "transfer-encoding" in self.headers and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        return gzip.decompress(body) if self.headers.get("content-encoding") == "gzip" else body

    def log_message(self, *_):
        pass


@contextmanager
def loopback():
    """Yields a server with its `url`, and the `exports` that it got: each a path and a body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.exports = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
