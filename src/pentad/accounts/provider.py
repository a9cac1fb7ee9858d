"""Ask an OpenID Connect provider who someone is. Authlib speaks the protocol and checks tokens."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from pentad.model.errors import InputError, PentadError
from pentad.model.settings import Settings

log = logging.getLogger("pentad.server")

CALLBACK = "/sign-on/callback"
TIMEOUT_SECONDS = 10
_LOOPBACK = ("127.0.0.1", "::1", "localhost")

UNREACHABLE = "The sign-on provider could not be asked. Try again, or see the server's log."
UNTRUSTED = "The provider's answer does not belong to this sign-on, or is not valid. Start again."


class ProviderDown(PentadError):
    """It does not answer, or not as a provider."""


class Provider:
    def __init__(self, settings: Settings) -> None:
        self._own, address = settings.sign_on, settings.server.url
        issuer = urlsplit(self._own.issuer or "")
        if not address or not self._own.client_id:
            raise InputError(
                "Single sign-on needs `client_id` under [sign_on], and under [server] the `url` at "
                "which people reach pentad."
            )
        if issuer.scheme != "https" and issuer.hostname not in _LOOPBACK:
            raise InputError("`issuer` under [sign_on] must be an https:// address.")
        secret = os.environ.get(self._own.client_secret_env, "").strip()
        if not secret:
            raise InputError(f"Put the sign-on client's secret in {self._own.client_secret_env}.")
        from authlib.integrations.starlette_client import OAuth

        self._callback = address.rstrip("/") + CALLBACK  # never from a request's Host
        self._issuer = str(self._own.issuer).rstrip("/")
        self._client: Any = OAuth().register(
            "provider",
            client_id=self._own.client_id,
            client_secret=secret,
            server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *self._own.scopes])),
                "code_challenge_method": "S256",
                "timeout": TIMEOUT_SECONDS,
            },
        )

    async def begin(self) -> dict[str, str]:
        """The `url` to go to, and the `state`, `nonce` and `code_verifier` to keep meanwhile."""
        with _explained():
            await self._check_issuer()
            return dict(await self._client.create_authorization_url(self._callback))

    async def claims(self, code: str, nonce: str, verifier: str) -> Mapping[str, Any]:
        with _explained():
            await self._check_issuer()
            token = await self._client.fetch_access_token(
                self._callback, code=code, code_verifier=verifier
            )
            if not nonce or not (claims := await self._client.parse_id_token(token, nonce)):
                raise InputError(UNTRUSTED)
            wanted = ["email", "email_verified"] + [self._own.groups_claim] * bool(self._own.groups)
            lacks = any(name not in claims for name in wanted)
            if lacks and "userinfo_endpoint" in self._client.server_metadata:
                more = await self._client.userinfo(token={**token, "userinfo": claims})
                if more.get("email") != claims.get("email", more.get("email")):
                    more.pop("email_verified", None)  # it is about another address
                return {**more, **claims}
            return dict(claims)

    async def _check_issuer(self) -> None:
        named = (await self._client.load_server_metadata()).get("issuer")
        if str(named).rstrip("/") != self._issuer:
            raise ValueError(f"its issuer is {named!r}, not the one under [sign_on]")


@contextmanager
def _explained() -> Iterator[None]:
    import httpx2
    from authlib.common.errors import AuthlibBaseError
    from joserfc.errors import JoseError

    try:
        yield
    except (AuthlibBaseError, JoseError) as error:
        log.warning("A sign-on was refused: %.300s", error)
        raise InputError(UNTRUSTED) from None
    except (httpx2.HTTPError, ValueError, RuntimeError) as error:
        log.warning("The sign-on provider failed: %s: %.300s", type(error).__name__, error)
        raise ProviderDown(UNREACHABLE) from None
