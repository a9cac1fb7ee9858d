"""Loopback receivers of alerts' messages."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.support.ports import reserved_port

PRIVATE_PATH = "/hook/quietword"


@contextmanager
def webhook():
    """It answers with `statuses`, and then with 200; and not at all while `open` is clear."""
    hook = SimpleNamespace(requests=[], taken=[], statuses=[], open=threading.Event())
    hook.open.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            is_open = hook.open.is_set()  # first: a test may open it as soon as it sees the request
            hook.requests.append((self.path, dict(self.headers), body))
            if not is_open:
                return hook.open.wait(60)
            status = hook.statuses.pop(0) if hook.statuses else 200
            if status == 200:
                hook.taken.append(json.loads(body))
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}{PRIVATE_PATH}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hook
        finally:
            hook.open.set()
            server.shutdown()


@contextmanager
def mail_server(password):
    from aiosmtpd.controller import Controller
    from aiosmtpd.smtp import AuthResult

    class Box:
        async def handle_DATA(self, server, session, envelope):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.taken.append((envelope.rcpt_tos, mail))
            return "250 OK"

    def knows(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == password.encode(), handled=False)

    with reserved_port() as port:
        box = Box()
        box.taken, box.url = [], f"smtp://127.0.0.1:{port}"
        server = Controller(box, "127.0.0.1", port, authenticator=knows, auth_require_tls=False)
        server.start()
    try:
        yield box
    finally:
        server.stop()
