"""What the frame of a page knows about whoever asked for it."""

import base64
import hmac
import secrets
from functools import cached_property
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response

from pentad.model.errors import PentadError
from pentad.server.access import SESSION_COOKIE, Caller
from pentad.server.permissions import EDIT, OPEN
from pentad.server.web import words
from pentad.server.web.links import local, url
from pentad.store.projects.names import project_names

LANGUAGE_COOKIE = "pentad_language"
FLASH_COOKIE = "pentad_flash"
# Before there is a session, the sign-in form's token is tied to this cookie.
GUEST_COOKIE = "pentad_guest"
LONGEST_FLASH = 600


class Visitor:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.caller: Caller | None = request.scope.get("caller")
        self.read_only = bool(self.caller and self.caller.refusal(EDIT))
        self.form_refusal: str | None = None  # why they may not send the form that is being written
        chosen = request.cookies.get(LANGUAGE_COOKIE, "")
        accepted = words.preferred(request.headers.get("accept-language", ""))
        self.language = chosen if chosen in words.LANGUAGES else accepted
        cookie = request.cookies.get(SESSION_COOKIE if self.caller else GUEST_COOKIE)
        self.secret = cookie or secrets.token_urlsafe(32)

    def _signed(self, text: str) -> str:
        return hmac.new(self.secret.encode(), text.encode(), "sha256").hexdigest()

    @property
    def csrf(self) -> str:
        """It names the project, so that a form from before a switch changes nothing in another."""
        return self._signed(f"form {self.caller and self.caller.workspace.project_id}")

    def _refusal(self, address: str, method: str) -> str | None:
        path = unquote(address.partition("?")[0])
        right = self.request.app.state.access.rights.needed(method, path)
        return self.caller.refusal(right) if self.caller and right and right is not OPEN else None

    def may(self, address: str, method: str = "GET") -> bool:
        return self._refusal(address, method) is None

    def begin_form(self, action: str) -> str:
        self.form_refusal = self._refusal(action, "POST")
        return action

    @cached_property
    def project(self) -> str:
        if self.caller is None:
            return ""
        try:
            with self.caller.workspace.store.read() as tx:
                return project_names(tx).get(self.caller.workspace.project_id, "pentad")
        except PentadError:  # the page that says the store is away has a frame too
            return "pentad"

    @property
    def here(self) -> str:
        """Where to come back to. After a POST, that is the page that held the form."""
        scope = self.request.scope
        if scope["method"] != "GET":
            referrer = self.request.headers.get("referer", "")
            return local("/" + "".join(referrer.split("/", 3)[3:]))
        query = b"?" + scope["query_string"] if scope["query_string"] else b""
        return local((scope["raw_path"].partition(b"?")[0] + query).decode("latin-1"))

    def here_with(self, **changes: object) -> str:
        """This page's address with some query values changed, or dropped where they are None."""
        return url(self.here.partition("?")[0], **self.query | changes)

    @property
    def query(self) -> dict[str, object]:
        given = self.request.query_params
        return {name: given.getlist(name) for name in given}

    @property
    def flash(self) -> str:
        """The message left by the last change. It is signed, so no other site can plant one."""
        packed, _, signature = self.request.cookies.get(FLASH_COOKIE, "").partition(".")
        if not hmac.compare_digest(signature.encode(), self._signed(f"flash {packed}").encode()):
            return ""
        return base64.urlsafe_b64decode(packed + "==").decode()

    def leave_flash(self, response: Response, message: str) -> None:
        text = message[:LONGEST_FLASH].encode(errors="replace")
        packed = base64.urlsafe_b64encode(text).decode().rstrip("=")
        self.set_cookie(response, FLASH_COOKIE, f"{packed}.{self._signed(f'flash {packed}')}", 60)

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None) -> None:
        # A proxy that ends TLS says so in this header. Believing a false one harms only its sender.
        forwarded = self.request.headers.get("x-forwarded-proto")
        secure = "https" in (self.request.scope["scheme"], forwarded)
        response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
