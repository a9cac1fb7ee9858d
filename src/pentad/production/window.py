"""The ends of a stretch of time, as people type them."""

import re
from datetime import UTC, datetime, timedelta

from pentad.model.errors import InputError
from pentad.text.times import in_utc

_AGO = re.compile(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d|w)", re.IGNORECASE)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_window(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    """Each end is a time ago, such as 24h, or an ISO 8601 date or time: UTC if it has no zone."""
    now = datetime.now(UTC)
    start, end = parse_time("since", since, now), parse_time("until", until, now)
    if start and end and start >= end:
        raise InputError(f"'since' ({since}) must come before 'until' ({until}).")
    return start, end


def parse_length(text: str) -> timedelta | None:
    """From 30m, 24h and the like. None for anything else."""
    found = _AGO.fullmatch(text.strip())
    if found is None or float(found[1]) > 10**8:
        return None
    return timedelta(**{_UNITS[found[2][0].lower()]: float(found[1])})


def parse_time(end: str, text: str | None, now: datetime | None = None) -> datetime | None:
    if text is None:
        return None
    try:
        if (ago := parse_length(text)) is not None:
            return (now or datetime.now(UTC)) - ago
        return in_utc(datetime.fromisoformat(text.strip()))
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"'{end}' takes a time ago (30m, 24h, 7d, 2w) or a time such as 2025-03-01 or "
            f"2025-03-01T09:00+09:00, not '{text}'."
        ) from error
