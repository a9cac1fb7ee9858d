"""Send a message to a webhook, to Slack or by email.

An address may be a secret, and so may what a receiver answers. No error here holds either.
"""

import os
import smtplib
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import formatdate
from html import escape
from typing import Any
from urllib.parse import unquote, urlsplit

import orjson

from pentad.model.errors import InputError, PentadError, did_you_mean
from pentad.model.settings import ChannelSettings, Settings
from pentad.text.wording import listed

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_SLACK_TEXT = 3000  # characters in a block


class DeliveryError(PentadError):
    """A channel did not take a message."""


@dataclass(frozen=True, repr=False)
class Channel:
    kind: str
    url: str
    secret: str | None
    settings: ChannelSettings


def channel_named(settings: Settings, name: str) -> ChannelSettings:
    """A variable that it names need only be set where messages are sent."""
    known = settings.channels
    if name not in known:
        # What was typed is not repeated if it may be an address.
        said = f"There is no channel '{name[:100]}'.{did_you_mean(name, known)}"
        said = "Name a channel to notify." if not name or ":" in name or "@" in name else said
        there = f"There are {listed(sorted(known), 30)}." if known else "There is none yet."
        raise InputError(f"{said} {there} Each is a [channels.NAME] with a url, in pentad.toml.")
    if known[name].url_env is None:
        _kind(name, known[name], known[name].url or "")
    return known[name]


def _kind(name: str, channel: ChannelSettings, url: str) -> str:
    try:
        parts = urlsplit(url)
        scheme = parts.scheme if parts.hostname and parts.port != 0 else ""
    except ValueError:
        scheme = ""
    if scheme in ("smtp", "smtps") and channel.kind in (None, "email"):
        if not channel.to:
            raise InputError(f'[channels.{name}] needs its recipients: to = ["…"].')
        return "email"
    if scheme in ("http", "https") and channel.kind != "email":
        is_slack = parts.hostname == "hooks.slack.com" and parts.path.startswith("/services/")
        return channel.kind or ("slack" if is_slack else "webhook")
    raise InputError(
        f"[channels.{name}] needs a url: http:// or https://, or for email smtp:// or smtps://."
    )


def _opened(settings: Settings, name: str) -> Channel:
    def given(value: str | None, variable: str | None) -> str | None:
        if variable and not (value := os.environ.get(variable, "").strip()):
            raise InputError(f"A variable that [channels.{name}] names is not set.")
        return value

    channel = channel_named(settings, name)
    url = given(channel.url, channel.url_env) or ""
    return Channel(
        _kind(name, channel, url), url, given(channel.secret, channel.secret_env), channel
    )


def send(settings: Settings, name: str, message: dict[str, Any]) -> None:
    """The message has an `id`, a `title`, a `text` and a `link`."""
    try:
        channel = _opened(settings, name)
        if channel.kind == "email":
            _mail(channel, message)
        else:
            _post(
                channel, message["id"], _for_slack(message) if channel.kind == "slack" else message
            )
    except PentadError as error:
        raise DeliveryError(str(error)) from None
    except smtplib.SMTPResponseException as error:
        raise DeliveryError(f"The mail server answered {error.smtp_code}.") from None
    except Exception as error:
        raise DeliveryError(f"It could not be sent ({type(error).__name__}).") from None


def _post(channel: Channel, id_: str, payload: dict[str, Any]) -> None:
    import httpx2
    from standardwebhooks import Webhook

    body, now = orjson.dumps(payload), datetime.now(UTC)
    headers = {"content-type": "application/json", "webhook-id": id_}
    headers["webhook-timestamp"] = str(int(now.timestamp()))
    if secret := channel.secret:
        signer = Webhook(secret if secret.startswith("whsec_") else secret.encode())
        headers["webhook-signature"] = signer.sign(id_, now, body.decode())
    with (
        httpx2.Client(timeout=channel.settings.timeout_seconds, follow_redirects=False) as client,
        client.stream("POST", channel.url, content=body, headers=headers) as reply,
    ):
        if not reply.is_success:
            advice = " Redirects are not followed." if reply.is_redirect else ""
            raise DeliveryError(f"The receiver answered {reply.status_code}.{advice}")


def _for_slack(message: dict[str, Any]) -> dict[str, Any]:
    """Users' text is only ever plain, so that it can neither mention, link nor format."""

    def section(kind: str, text: str, **more: bool) -> dict[str, Any]:
        return {"type": "section", "text": {"type": kind, "text": text, **more}}

    title, text, link = (escape(message[part], quote=False) for part in ("title", "text", "link"))
    blocks = [section("plain_text", each[:_SLACK_TEXT], emoji=False) for each in (title, text)]
    if len(linked := f"<{link}|Open in pentad>") <= _SLACK_TEXT:
        blocks.append(section("mrkdwn", linked, verbatim=True))
    quiet = dict.fromkeys(("mrkdwn", "unfurl_links", "unfurl_media"), False)
    return {"text": f"{title}\n{text}", "blocks": blocks, **quiet}


def _mail(channel: Channel, message: dict[str, Any]) -> None:
    given, place, mail = channel.settings, urlsplit(channel.url), EmailMessage()
    host, user = str(place.hostname), given.username or unquote(place.username or "")
    mail["From"], mail["To"] = given.sender or given.to[0], ", ".join(given.to)
    # The library would decode what looks like an encoded word, line breaks and all.
    mail["Subject"] = " ".join(message["title"].replace("=?", "= ?").split())
    mail["Date"], mail["Message-ID"] = formatdate(), f"<{message['id']}@pentad.invalid>"
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(f"{message['text']}\n\n{message['link']}\n", cte="quoted-printable")
    tls, wait = ssl.create_default_context(), given.timeout_seconds
    server: smtplib.SMTP
    if place.scheme == "smtps":
        server = smtplib.SMTP_SSL(host, place.port or 465, timeout=wait, context=tls)
    else:
        server = smtplib.SMTP(host, place.port or 587, timeout=wait)
    with closing(server):
        wants_tls = host not in _LOOPBACK if given.starttls is None else given.starttls
        if place.scheme == "smtp" and wants_tls:
            server.starttls(context=tls)
        if user:
            server.login(user, channel.secret or unquote(place.password or ""))
        server.send_message(mail)
        with suppress(OSError):  # it is delivered, however the farewell goes
            server.quit()
