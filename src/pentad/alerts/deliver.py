"""Send the messages that alerts owe, and try again those that fail."""

import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from pentad.alerts.channels import DeliveryError, send
from pentad.model.errors import BusyError
from pentad.model.settings import USUAL_ADDRESS, Settings
from pentad.store.projects.alerts import Message, end_attempt, lease_message, next_messages
from pentad.workspace import Workspace

_LONGEST_BACKOFF_SECONDS = 600.0
_GIVEN_UP_AFTER = timedelta(days=3)
_STEPS = 6  # timeouts, after which a receiver that answers byte by byte has failed too


def as_sent(settings: Settings, body: dict[str, Any], own_address: str) -> dict[str, Any]:
    link = (settings.server.url or own_address).rstrip("/") + body["page"]
    return {key: body[key] for key in body if key not in ("said", "page")} | {"link": link}


def deliver_project(workspace: Workspace) -> list[dict[str, Any]]:
    """One attempt at all that is owed, due or not. Returns how each went."""
    tried: dict[int, dict[str, Any]] = {}
    while True:
        with workspace.store.read() as tx:
            owed = [m for m in next_messages(tx, workspace.project_id) if m.pk not in tried]
        if not owed:
            return [each for each in tried.values() if each]
        tried |= {message.pk: deliver(workspace, message, USUAL_ADDRESS) for message in owed}


def deliver(workspace: Workspace, message: Message, own_address: str) -> dict[str, Any]:
    """How it went, or nothing if another process has the message."""
    store, settings, body = workspace.store, workspace.settings, message.body
    lease, sending = settings.jobs.lease_seconds, Future[str | None]()
    with store.write() as tx:
        if not lease_message(tx, message, lease):
            return {}

    def attempt() -> None:
        try:
            send(settings, message.channel, as_sent(settings, body, own_address))
        except DeliveryError as error:
            sending.set_result(str(error))
        else:
            sending.set_result(None)

    threading.Thread(target=attempt, name="alert", daemon=True).start()
    channel, waited = settings.channels.get(message.channel), 0.0
    patience = _STEPS * channel.timeout_seconds if channel else lease
    while not wait([sending], lease / 4).done and (waited := waited + lease / 4) < patience:
        with suppress(BusyError), store.write() as tx:
            lease_message(tx, message, lease, again=True)
    error = sending.result() if sending.done() else "The receiver took too long."
    backoff = settings.jobs.retry_seconds * 4 ** min(message.attempts, 20)
    is_stale = datetime.now(UTC) - message.created_at > _GIVEN_UP_AFTER
    retry_in = None if is_stale else min(backoff, _LONGEST_BACKOFF_SECONDS)
    with store.write() as tx:
        end_attempt(tx, message, error, retry_in)
    return {"alert": body["alert"], "event": body["event"], "channel": message.channel} | {
        "error": error
    }
