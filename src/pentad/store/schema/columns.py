"""Column types. Every text and JSON value passes through one of these on its way in, which
makes them the one point where secrets are masked.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.types import UserDefinedType

from pentad.text.masking import mask, mask_all, masked_json, masked_json_all
from pentad.text.times import in_utc

Processor = Callable[[Any], Any]

# SQLite numbers rows by itself only where the type is spelt INTEGER.
Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Text(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Processor:
        return lambda value: None if value is None else mask(value)

    def bind_all(self, values: Sequence[str], dialect: sa.Dialect) -> Sequence[str]:
        """For a whole column at once. None of the values is null."""
        return mask_all(values)


class Json(UserDefinedType[Any]):
    cache_ok = True

    def bind_processor(self, dialect: sa.Dialect) -> Processor:
        return lambda value: None if value is None else masked_json(value).decode()

    def bind_all(self, values: Sequence[Any], dialect: sa.Dialect) -> Sequence[str]:
        return masked_json_all(values)

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Processor | None:
        if dialect.name == "postgresql":
            return None  # the driver has parsed it
        return lambda value: None if value is None else orjson.loads(value)


@compiles(Json)
def _json_column(type_: Json, compiler: Any, **options: Any) -> str:
    # SQLite would store the text of a number in a column called JSON as a number.
    return "JSON" if compiler.dialect.name == "postgresql" else "TEXT"


class Time(sa.TypeDecorator[datetime]):
    """An instant, read back in UTC. A time with no zone is taken as UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else in_utc(value)

    def bind_all(self, values: Sequence[datetime], dialect: sa.Dialect) -> Sequence[Any]:
        if dialect.name != "sqlite":
            return list(map(in_utc, values))
        # As `isoformat(" ", "microseconds")` less the zone, in a fifth of the time.
        written = orjson.dumps(list(map(in_utc, values)), option=orjson.OPT_UTC_Z)
        texts = written.decode()[2:-3].replace("T", " ").split('Z","') if values else []
        return [text if len(text) > 19 else f"{text}.000000" for text in texts]

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else in_utc(value)


def now() -> datetime:
    return datetime.now(UTC)
