"""Terms and figures as SQL over `run_facts`. The same text runs on SQLite and PostgreSQL."""

from collections.abc import Callable, Sequence

from pentad.figures.figure import GRADE_FACTS, GRADED_ANSWER, PERCENTILES, Figure
from pentad.figures.terms import ALWAYS, Operation, Predicate, Term
from pentad.model.facts import FACT_TYPES

_TASK = "CASE WHEN run_facts.batch_id IS NULL THEN run_facts.run_id ELSE run_facts.task_id END"


def _fact(name: str) -> str:
    column = f"run_facts.{name}"
    return f"CAST({column} AS INTEGER)" if FACT_TYPES[name] is bool else column


_OPERATIONS: dict[Operation, Callable[..., str]] = {
    "fact": _fact,
    "minus": "({} - {})".format,
    "otherwise": "COALESCE({}, {})".format,
    "known": "({} IS NOT NULL)".format,
    "above": "(({} > {}) IS TRUE)".format,
    "at_least": "(({} >= {}) IS TRUE)".format,
    "equal": "(({} = {}) IS TRUE)".format,
    "and": "({} AND {})".format,
    "or": "({} OR {})".format,
    "not": "(NOT {})".format,
    "true": "TRUE".format,
}


def sql_of(term: Term) -> str:
    """For one row. A condition is never NULL."""
    return str(term.compiled(_OPERATIONS))


def count(condition: str, of: str = "*") -> str:
    return f"COUNT({of}) FILTER (WHERE {condition})"


def ratio(above: str, below: str) -> str:
    return f"{_real(above)} / NULLIF({_real(below)}, 0)"


def _real(number: str) -> str:
    return f"CAST({number} AS DOUBLE PRECISION)"


def _values(figure: Figure) -> str:
    """A run's numerator, and NULL for one that does not count."""
    values = figure.formula.values
    number = f"CAST({sql_of(values)} AS INTEGER)" if type(values) is Predicate else sql_of(values)
    return f"CASE WHEN {sql_of(figure.counted)} THEN {_real(number)} END"


def of_one_run(figure: Figure) -> str:
    """Its value in one row, and NULL for a run that does not count."""
    sizes = figure.formula.out_of
    return _values(figure) if sizes is None else ratio(_values(figure), sql_of(sizes))


def aggregate(figure: Figure) -> str:
    """Its value in a group of rows. A percentile needs the rows of `ranked`."""
    formula, pooled = figure.formula, _pooled(figure)
    guards = [] if formula.if_any is ALWAYS else [sql_of(formula.if_any)]
    if formula.facts & GRADE_FACTS:
        guards.append(f"run_facts.batch_id IS NOT NULL OR {sql_of(GRADED_ANSWER)}")
    tests = [f"{count(guard)} > 0" for guard in guards]
    if formula.if_none is not None:
        tests.append(f"{count(sql_of(formula.if_none))} = 0")
    return f"CASE WHEN {' AND '.join(tests)} THEN {pooled} END" if tests else pooled


def _pooled(figure: Figure) -> str:
    formula, values, counted = figure.formula, _values(figure), sql_of(figure.counted)
    if figure.method in PERCENTILES:
        return f"SUM({values} * (1 - {figure.name}_gap)) FILTER (WHERE {figure.name}_gap < 1)"
    if figure.method in ("count", "total"):
        is_whole = all(FACT_TYPES[name] is not float for name in formula.values.facts)
        return f"CAST(SUM({values}) AS BIGINT)" if is_whole else f"SUM({values})"
    if formula.by_task:
        tasks, hit, missed = (
            count(condition, f"DISTINCT {_TASK}")
            for condition in (counted, f"{values} > 0", f"{values} <= 0")
        )
        return ratio(hit if formula.by_task == "any" else f"{tasks} - {missed}", tasks)
    if formula.out_of is None:
        return f"AVG({values})"
    return ratio(f"SUM({values})", f"SUM({sql_of(formula.out_of)}) FILTER (WHERE {counted})")


def ranked(figures: Sequence[Figure], groups: str) -> str:
    """`run_facts`, with each run's distance from each percentile of its group.

    SQLite has no percentile_cont. A percentile stands at some place in the sorted values, and each
    of its two neighbours weighs one less its distance from there.
    """
    gaps = [
        f", ABS(ROW_NUMBER() OVER (PARTITION BY {groups} ORDER BY {_values(each)} NULLS LAST) - 1"
        f" - {_real(str(share))} * (COUNT({_values(each)}) OVER (PARTITION BY {groups}) - 1))"
        f" AS {each.name}_gap"
        for each in figures
        if (share := PERCENTILES.get(each.method))
    ]
    return f"(SELECT run_facts.*{''.join(gaps)} FROM run_facts) run_facts" if gaps else "run_facts"
