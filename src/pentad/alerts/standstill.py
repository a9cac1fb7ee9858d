"""Alerts for what has stopped: traffic, or its scoring."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from pentad.alerts.alert import Alert
from pentad.alerts.figures import HISTORY, Traffic
from pentad.alerts.outcome import Outcome, Report, production_page
from pentad.alerts.words import at, sentence
from pentad.board.series import iso_time
from pentad.model.selection import Selection
from pentad.production.choice import as_checked
from pentad.stats.shift import DAY
from pentad.store.queue.state import owed_jobs, waits_of
from pentad.store.runs.bulk import chunked_columns, selected_pks
from pentad.store.runs.lookups import latest_time

_CLOCKS_DIFFER = timedelta(minutes=5)  # a trace from further ahead must not hide a silence


def _chosen(traffic: Traffic, alert: Alert) -> Selection:
    chosen = as_checked(traffic.workspace.traces, alert.where)
    return replace(chosen, until=traffic.now + _CLOCKS_DIFFER)


def check_silence(
    traffic: Traffic, alert: Alert, memory: dict[str, Any], created_at: datetime
) -> Outcome:
    """Where no trace has ever come, the silence began with the alert."""
    chosen = _chosen(traffic, alert)
    with traffic.workspace.store.read() as tx:
        latest = latest_time(tx, chosen)
    since = int((latest or created_at).timestamp())
    is_silent = traffic.seconds - since > (alert.seconds or 0)
    said = [sentence("silent" if is_silent else "heard" if latest else "never", since=at(since))]
    page = production_page(alert, min(since, memory.get("since", since)) - DAY, traffic.seconds)
    return _outcome(is_silent, since, Report(said, page, {"since": iso_time(since)}), memory)


def check_stall(traffic: Traffic, alert: Alert, memory: dict[str, Any]) -> Outcome:
    project_id = traffic.workspace.project_id
    with traffic.workspace.store.read() as tx:
        count, first = owed_jobs(tx, project_id, by_age=bool(memory))
        causes = sorted({wait.cause for wait in waits_of(tx, project_id)})
    since = int((first or traffic.now).timestamp())
    is_stalled = traffic.seconds - since > (alert.seconds or 0)
    said = [sentence("stalled", since=at(since), n=count) if is_stalled else sentence("moving")]
    if is_stalled and causes:
        said.append(sentence("waiting", cause=", ".join(causes)))
    report = Report(said, "/jobs", {"since": iso_time(since), "jobs": count})
    return _outcome(is_stalled, since, report, memory)


def _outcome(is_firing: bool, since: int, report: Report, memory: dict[str, Any]) -> Outcome:
    status, kept = ("firing", {"since": since}) if is_firing else ("ok", {})
    return Outcome(status, report.said, kept, report if is_firing != bool(memory) else None)


def past_silences(traffic: Traffic, alert: Alert) -> list[tuple[int, int | None, Report]]:
    """When each would have fired and cleared."""
    chosen, now = replace(_chosen(traffic, alert), since=traffic.now - HISTORY), traffic.seconds
    with traffic.workspace.store.read() as tx:
        chunks = chunked_columns(tx, selected_pks(tx, chosen), ["listed_at"])
        times = np.unique([time for _, (some,) in chunks for time in some]).tolist()
    window = alert.seconds or 0
    return [
        (
            last + window,
            back,
            Report([sentence("silent", since=at(last))], production_page(alert, last - DAY, end)),
        )
        for last, back in zip(times, [*times[1:], None], strict=False)
        if (end := back or now) - last > window
    ]
