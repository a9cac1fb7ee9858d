"""What a check of any kind of alert comes to."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from pentad.alerts.alert import Alert
from pentad.alerts.words import Sentence
from pentad.board.series import iso_time


@dataclass(frozen=True)
class Report:
    """That an alert fired or cleared."""

    said: list[Sentence]
    page: str  # the path that shows it
    numbers: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    status: str  # ok, firing, too few or error
    said: list[Sentence]
    memory: dict[str, Any]  # for the next check
    report: Report | None = None


def production_page(alert: Alert, since: int, until: int) -> str:
    query = {"since": iso_time(since), "until": iso_time(until + 1), "where": alert.where}
    return f"/production?{urlencode(query, doseq=True)}"
