"""A `Selection` as SQL, with its filters. Everything that chooses runs, spans or threads asks here.

A trace has the values of all its spans, and a thread those of all its traces.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from pentad.model.filter import NEGATIONS, ORDERS, Condition, Filter, number_of
from pentad.model.score import Target
from pentad.model.selection import Selection
from pentad.store.engine.expressions import Sql, among, contains, number_in
from pentad.store.runs.categories import CATEGORIES, Category, Values, is_set, of_spans
from pentad.store.schema.columns import Text
from pentad.store.schema.runs import runs, spans

Period = tuple[datetime | None, datetime | None]  # its start, and the time before which it ends
Test = Callable[[Values], Sql]

_COMPARED = dict(zip(ORDERS, (operator.lt, operator.le, operator.gt, operator.ge), strict=True))
_JOINS: dict[str, Callable[..., Sql]] = {"AND": sa.and_, "OR": sa.or_}


def selected(selection: Selection, table: sa.FromClause, target: Target = "run") -> Sql:
    """For `runs` or `run_facts`. The filters are about the `target`: the run, or the row of
    `spans` that it is joined with.
    """
    column = table.c
    if selection.pks is not None:
        mine = column.project_id + 0 == selection.project_id  # the sum keeps it off that index
        return among(column.pk if "pk" in column else column.run_pk, selection.pks) & mine
    equal = {"batch_id": selection.batch, "thread_id": selection.thread_id}
    conditions = [column.project_id == selection.project_id]
    conditions += [column[name] == value for name, value in equal.items() if value is not None]
    if selection.production:
        conditions.append(column.batch_id.is_(None))
    if selection.run_ids is not None:
        conditions.append(column.run_id.in_(selection.run_ids))
    conditions += between(column.listed_at, selection.since, selection.until)
    named = (one for each in selection.filters for one in each.conditions)
    if "pk" in column or all(CATEGORIES[one.category].column in column for one in named):
        conditions += [met(each, column, target) for each in selection.filters]
    else:
        whole = runs.alias()
        conditions.append(
            column.run_pk.in_(sa.select(whole.c.pk).where(selected(selection, whole)))
        )
    return sa.and_(*conditions)


def between(time: Sql, since: datetime | None, until: datetime | None) -> list[Sql]:
    return [*([time >= since] if since else []), *([time < until] if until else [])]


@lru_cache(maxsize=1000)  # building a rule's query takes ten times as long as running it
def selected_among(selection: Selection, target: Target) -> sa.Select[Any, Any]:
    """Of the runs or threads in the parameter `ids`: each one's id, and a span's or else null."""
    owner = runs.c.thread_id if target == "thread" else runs.c.run_id
    named = owner.in_(sa.bindparam("ids", expanding=True))
    if target == "run":
        return sa.select(owner, sa.null()).where(named, selected(selection, runs))
    if target == "span":
        query = sa.select(owner, spans.c.span_id).select_from(runs.join(spans))
        return query.where(named, selected(selection, runs, "span"), is_set(spans.c.span_id))
    # First the threads, so that the filters look at each once, and not once for each of its traces.
    threads = sa.select(*runs.c["project_id", "thread_id", "batch_id"]).distinct()
    thread = threads.where(named, selected(replace(selection, filters=()), runs)).subquery().c
    filters = (met(each, thread, "thread") for each in selection.filters)
    return sa.select(thread.thread_id, sa.null()).where(*filters)


def met(filter: Filter, run: Any, target: Target) -> Sql:
    """`run` holds the columns of the item's run, or of any run of its thread."""
    return _JOINS[filter.operator](
        *(
            _JOINS[group.operator](*(_holds(one, run, target) for one in group.filters))
            for group in filter.groups
        )
    )


def _holds(one: Condition, run: Any, target: Target) -> Sql:
    some = partial(_some, CATEGORIES[one.category], one.key or "", run, target)
    if one.condition == "Contains only":
        others = some(lambda values: (values.text != "") & _not(_meets(values, "Is", one.texts)))
        return some(lambda values: values.text != "") & _not(others)
    condition = NEGATIONS.get(one.condition, one.condition)
    holds = some(lambda values: _meets(values, condition, one.texts))
    return _not(holds) if one.condition in NEGATIONS else holds


def _not(test: Sql) -> Sql:
    """A test of a missing value is null, and has not held."""
    return sa.case((test, 1), else_=0) == 0


def _some(category: Category, key: str, run: Any, target: Target, test: Test) -> Sql:
    """Whether any of the item's values passes the test."""

    def any_of(found: list[Values]) -> Sql:
        """Values of the very same rows are tested in one pass over them."""
        alike = groupby(found, lambda each: (id(each.given), *map(id, each.rows)))
        passes = (list(some) for _, some in alike)
        return sa.or_(*(_exists(p[0].rows, p[0].given, sa.or_(*map(test, p))) for p in passes))

    if target == "thread":
        trace = runs.alias()
        its = sa.and_(*(trace.c[name] == run[name] for name in ("project_id", "thread_id")))
        its &= trace.c.batch_id.is_not_distinct_from(run.batch_id)
        if category.of_thread:
            return any_of(category.of_thread(sa.select(trace).where(its).correlate_except(trace)))
        return _exists([trace], its, _some(category, key, trace.c, "run", test))
    if category.of_span and target == "span":
        return any_of(category.of_span(spans.c, key))
    if category.of_trace:
        return any_of(category.of_trace(run, key))
    return any_of(of_spans(category.of_span, run, key))


def _exists(rows: Sequence[sa.FromClause], *conditions: Sql) -> Sql:
    if not rows:
        return sa.and_(*conditions)
    return sa.exists().select_from(*rows).where(*conditions).correlate_except(*rows)


def _meets(values: Values, condition: str, texts: list[str]) -> Sql:
    text, number = sa.type_coerce(values.text, Text()), values.number  # `Text` masks what it meets
    limits = [limit for limit in map(number_of, texts) if limit is not None]
    if condition == "Is not empty":
        return text != ""
    if condition == "Contains":
        tests = [contains(text, part) for part in texts]
        # A list, since SQLite nests a long OR too deeply.
        return sa.case(*((test, 1) for test in tests)) == 1 if tests[1:] else tests[0]
    if condition == "Is between" or condition in ORDERS:
        amount = sa.func.coalesce(number, number_in(text), type_=sa.Double)
        if condition == "Is between":
            return amount.between(min(limits), max(limits))
        compared: Sql = _COMPARED[condition](amount, limits[0])
        return compared
    # The text "007" is not the text "7", but the number 7 is 7.0.
    return text.in_(texts) | number.in_(limits) if number is not None else text.in_(texts)
