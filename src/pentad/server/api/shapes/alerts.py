"""Alerts, and what they have sent."""

from datetime import datetime
from typing import Any, Literal

from typing_extensions import TypedDict

from pentad.alerts.alert import Kind


class Sentence(TypedDict):
    template: str
    values: dict[str, str]


class _Watched(TypedDict):
    kind: Kind
    figure: str | None
    below: float | None
    above: float | None
    where: list[str]
    window: str | None


class _State(TypedDict):
    status: str
    said: list[Sentence]


class AlertRow(_Watched, _State):
    name: str
    notify: list[str]
    created_at: datetime
    checked_at: datetime | None
    undelivered: list[str]


class Alerts(TypedDict):
    alerts: list[AlertRow]
    channels: list[str]


class _Numbers(TypedDict, total=False):
    """Each kind of alert has some."""

    since: str
    jobs: int
    is_metric: bool
    unit: str
    before: float | None
    after: float | None
    after_low: float | None
    after_high: float | None
    difference: float | None
    low: float | None
    high: float | None
    n_before: int
    n_after: int
    explained_by: list[dict[str, Any]]


class _Report(_Numbers):
    text: str
    said: list[Sentence]
    page: str


class AlertMessage(_Watched, _Report):
    id: str
    event: Literal["fired", "cleared"]
    alert: str
    project: str
    at: str
    title: str


class Delivery(TypedDict):
    channel: str
    created_at: datetime
    attempts: int
    delivered_at: datetime | None
    error: str | None
    delivery: Literal["delivered", "owed", "given up"]
    message: AlertMessage


class Alert(AlertRow):
    messages: list[Delivery]


class Episode(_Report):
    fired: str
    cleared: str | None


class Rehearsal(_State):
    count: int
    episodes: list[Episode]
