"""Dates and times, as people, spreadsheets and programs write them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from time import tzname


class AmbiguousDate(ValueError):
    """Day and month could be either way round, or one of them is missing."""


def in_utc(time: datetime) -> datetime:
    """A time with no zone is taken as UTC."""
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def read_time(spelt: str) -> datetime:
    """In UTC. Raises ValueError for what is no time, or not one between 1900 and 9000."""
    try:
        time = in_utc(_as_written(spelt))
    except (ArithmeticError, OSError) as error:
        raise ValueError(spelt) from error
    if not 1900 <= time.year <= 9000:
        raise ValueError(spelt)
    return time


def _as_written(spelt: str) -> datetime:
    if re.fullmatch(r"\d{5}(\.\d+)?", spelt):  # a spreadsheet's day number
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(spelt) * 86400))
    if re.fullmatch(r"\d{9,19}(\.\d+)?", spelt) and not re.fullmatch(r"20\d{12}", spelt):
        seconds = float(spelt)  # or milliseconds, microseconds or nanoseconds
        while seconds > 1e11:
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    if re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?", spelt):
        return datetime.fromisoformat(spelt)
    return _free_form(spelt)


def _free_form(spelt: str) -> datetime:
    from dateutil import parser

    if len(spelt) > 100:
        raise ValueError(spelt)
    plain = re.sub(r"^(\d{4}) ?[.년年] ?(\d+) ?[.월月] ?(\d+) ?[.일日]?", r"\1-\2-\3 ", spelt)
    plain = re.sub(r"오전 ?([\d:]+)", r"\1 AM", re.sub(r"오후 ?([\d:]+)", r"\1 PM", plain))
    plain = re.sub(r"\b(?:GMT|UTC)(?=[+-]\d)", "", plain)  # dateutil reads GMT+9 as nine behind
    day_first = not re.match(r"\d{4}", plain)
    readings = {
        parser.parse(plain, default=default, dayfirst=order, tzinfos=_zone)
        for default, order in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 3), day_first))
    }
    if len(readings) > 1:
        raise AmbiguousDate(spelt)
    return readings.pop()


def _zone(name: str | None, seconds_east: int | None) -> tzinfo | int | None:
    """dateutil drops a zone that it does not know. It only warns, and no thread can catch a
    warning without changing what the others do with theirs.
    """
    from dateutil import tz

    if name in ("KST", "JST"):
        return 9 * 3600
    if name is None or seconds_east is not None:
        return seconds_east
    if name not in tzname:
        raise ValueError(name)
    return tz.tzlocal()
