"""A query whose values are masked, with those put back that its database holds."""

from functools import lru_cache

from pentad.metrics.graders.grade import CannotGrade
from pentad.metrics.graders.masked import OTHER_KEY
from pentad.store.sandbox.read_only import QueryError
from pentad.store.sandbox.task_database import TaskDatabase
from pentad.text.masking import current_masker
from pentad.text.masking.masks import MASKS, Key, key_ids_in, tags_in


def runnable(query: str, database: TaskDatabase) -> str:
    """A value that the database lacks equals nothing there, and neither does what stands for it."""
    if not tags_in(query):
        return query
    key = current_masker().key
    if key_ids_in(query) != {key.id}:
        raise CannotGrade(OTHER_KEY)
    try:
        values = _values_by_tag(database, key)
    except QueryError as error:
        raise CannotGrade(
            f"A masked value could not be looked up in the database. {error}"
        ) from None
    return MASKS.sub(
        lambda mask: values.get(mask["tag"], mask["shape"] or mask["tag"]).replace("'", "''"), query
    )


@lru_cache(maxsize=2)
def _values_by_tag(database: TaskDatabase, key: Key) -> dict[str, str]:
    values: dict[str, str] = {}
    for (table,) in database.query("SELECT name FROM sqlite_master WHERE type = 'table'").rows:
        for column in database.query(f"SELECT * FROM {_quoted(table)} LIMIT 0").columns:
            cell = _quoted(column)
            short = f"typeof({cell}) IN ('text', 'integer') AND length({cell}) <= 300"
            query = f"SELECT DISTINCT {cell} FROM {_quoted(table)} WHERE {short}"
            values |= {key.tag(str(value)): str(value) for (value,) in database.query(query).rows}
    return values


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
