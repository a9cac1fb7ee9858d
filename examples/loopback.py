"""A scripted model behind OpenAI's chat API on 127.0.0.1, and an AutoGen client that calls it."""

import asyncio
import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

from autogen_core.models import CreateResult, RequestUsage
from scripted import ScriptedClient

_DIRECT = build_opener(ProxyHandler({}))


@cache
def serve(script):
    """`script` is given the model's name and the last message. Returns the server's address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            said = [message["content"] for message in asked["messages"]]
            text = script(asked["model"], said[-1])
            usage = {"prompt_tokens": len(" ".join(said)), "completion_tokens": len(text)}
            self.send_response(200)
            self.end_headers()
            reply = {"choices": [{"message": {"content": text}}], "usage": usage}
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *parts):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


class LoopbackClient(ScriptedClient):
    """A token is a character."""

    def __init__(self, model, script):
        super().__init__(script)
        self.model, self._url = model, f"{serve(script)}/chat/completions"

    async def create(self, messages, **options):
        sent = [{"role": "user", "content": message.content} for message in messages]
        body = json.dumps({"model": self.model, "messages": sent}).encode()
        reply = await asyncio.to_thread(lambda: json.load(_DIRECT.open(self._url, body)))
        text, usage = reply["choices"][0]["message"]["content"], RequestUsage(**reply["usage"])
        return CreateResult(finish_reason="stop", content=text, usage=usage, cached=False)
