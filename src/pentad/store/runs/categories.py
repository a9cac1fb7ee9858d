"""What a condition can name. A new category is one entry of `CATEGORIES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import sqlalchemy as sa

from pentad.figures.figure import all_figures
from pentad.model.annotation import FROM_CLIENTS
from pentad.model.run import CALL_KINDS, EXTRAS, NOT_AGENT_ROLES, SpanType
from pentad.store.engine.expressions import Elements, Sql, kind_at, list_at
from pentad.store.schema.annotations import annotations
from pentad.store.schema.figure_sql import of_one_run
from pentad.store.schema.runs import run_facts, run_tools, runs, spans
from pentad.store.schema.scores import scores


@dataclass(frozen=True)
class Values:
    """One for each of the `rows` where `given` holds; with no rows, just one."""

    text: Sql  # null or empty where there is no value
    number: Sql | None = None  # null where it is no number
    rows: Sequence[sa.FromClause] = ()
    given: Sql = field(default_factory=sa.true)

    def where(self, given: Sql, *rows: sa.FromClause) -> "Values":
        return replace(self, rows=(*rows, *self.rows), given=sa.and_(given, self.given))


# From the columns of a run or a span, and the condition's key.
Read = Callable[[Any, str], list[Values]]


@dataclass(frozen=True, kw_only=True)
class Category:
    """With both `of_trace` and `of_span`, it is about the span only where spans are chosen."""

    of_trace: Read | None = None
    of_span: Read | None = None
    of_thread: Callable[[sa.Select[Any]], list[Values]] | None = None  # given its traces
    is_number: bool = False
    has_key: bool = False  # then its values are of any type
    words: tuple[str, ...] = ()  # all that its value can be, if those are few
    column: str = ""  # the only one that it reads, so that any table with that one will do
    member: str | None = None  # likewise, of a trace's metadata; "" for the one that its key names
    groups: bool = True  # a board can be split by it
    is_late: bool = False  # its values may come after the trace has


def is_set(id_: Sql) -> Sql:
    return sa.func.length(id_) > 0  # IS NOT NULL would draw SQLite to the wrong index


def of_spans(read: Read | None, run: Any, key: str) -> list[Values]:
    """A trace has the values of all its spans. pentad's own steps have no id."""
    assert read, "a thread's category is refused for anything else"
    span = spans.alias()
    its = (span.c.run_pk == run.pk) & is_set(span.c.span_id)
    return [each.where(its, span) for each in read(span.c, key)]


def _text(*names: str) -> Read:
    return lambda columns, _: [Values(columns[name]) for name in names]


def _column(name: str) -> Category:
    return Category(of_trace=_text(name), column=name)


def _word(choose: Callable[[Any], Sql]) -> Read:
    return lambda columns, _: [Values(choose(columns))]


def _number(number: Sql) -> list[Values]:
    return [Values(sa.cast(number, sa.Text), sa.cast(number, sa.Double))]


def _latency(columns: Any, _: str) -> list[Values]:
    return _number(columns.latency_ms)


def _elements(listed: Sql) -> Values:
    each = Elements(listed)
    return Values(each.text, each.number, [each.rows])


def _in_json(column: str, *above: str, key: str = "") -> Read:
    """A dot in the key goes one level down, unless it is part of a name."""

    def read(columns: Any, own_key: str) -> list[Values]:
        document, path, rest = columns[column], above, key or own_key
        whole_names = []
        while "." in rest[:-1]:
            is_there = kind_at(document, *path, rest).is_not(None)
            whole_names.append((is_there, list_at(document, *path, rest)))
            first, _, rest = rest.partition(".")
            path = (*path, first)
        deepest = list_at(document, *path, rest)
        return [_elements(sa.case(*whole_names, else_=deepest) if whole_names else deepest)]

    return read


def _attribute(name: str, *, is_number: bool = False) -> Category:
    return Category(of_span=_in_json("details", "attributes", key=name), is_number=is_number)


def _prompt(span: Any, _: str) -> list[Values]:
    """Both from one span, since a trace may use several prompts."""
    alias, version = (
        _elements(list_at(span.details, "attributes", f"prompt_{key}"))
        for key in ("alias", "version")
    )
    return [Values(alias.text.concat("@").concat(version.text), rows=[*alias.rows, *version.rows])]


def _trace_status(run: Any) -> Sql:
    return sa.case((run.status.in_(["crashed", "timeout"]), "ERRORED"), else_="SUCCESS")


def _span_status(span: Any) -> Sql:
    return sa.case(((span.error != "") | (span.tool_error != ""), "ERRORED"), else_="SUCCESS")


def _span_type(span: Any) -> Sql:
    kind = sa.func.upper(span.kind)
    return sa.case((kind.in_(get_args(SpanType)), kind), else_="SPAN")


def _own_call(span: Any) -> Values:
    """As `model.case` tells the tools that were called."""
    names = (sa.func.nullif(name, "") for name in (span.tool_name, span.name))
    is_call = (span.kind == "tool") | (span.kind.in_(CALL_KINDS) & (span.tool_name != ""))
    is_agents = sa.func.coalesce(span.agent_role, "").not_in(sorted(NOT_AGENT_ROLES))
    return Values(sa.func.coalesce(*names, span.kind), given=is_call & is_agents)


def _names_in(listed: Sql) -> list[Values]:
    """Of calls, each of which is an object or a bare name."""
    call = Elements(listed)
    named = _elements(list_at(call.object, "name")).where(sa.true(), call.rows)
    return [named, Values(call.text, rows=[call.rows], given=call.object.is_(None))]


def _tools_of_trace(run: Any, _: str) -> list[Values]:
    """Those that it states; or else those of its steps; or, with no steps, those of its turns."""
    step, turn = spans.alias(), Elements(list_at(run.details, "turns"))
    unstated, its_step = kind_at(run.details, "tools_called").is_(None), step.c.run_pk == run.pk
    no_steps = ~sa.exists().where(its_step).correlate_except(step)
    of_turns = _names_in(list_at(turn.object, "tools_called"))
    return [
        *_names_in(list_at(run.details, "tools_called")),
        _own_call(step.c).where(unstated & its_step, step),
        *(each.where(unstated & no_steps, turn.rows) for each in of_turns),
    ]


def _tools_of_span(span: Any, _: str) -> list[Values]:
    """Those that it states, or else its own call; not those of the spans inside it."""
    place = (span.details, "attributes", "tools_called")
    stated = sa.func.coalesce(kind_at(*place), "") == "array"
    return [
        *(each.where(stated) for each in _names_in(list_at(*place))),
        _own_call(span).where(~stated),
    ]


def _current_scores(run: Any) -> tuple[sa.FromClause, Sql]:
    """Of a trace and of its spans."""
    score = scores.alias()
    return score, (score.c.run_pk == run.pk) & score.c.is_current.is_(True)


def _score(run: Any, metric: str) -> list[Values]:
    score, its = _current_scores(run)
    named = sa.func.lower(score.c.metric) == sa.func.lower(sa.literal(metric, score.c.metric.type))
    return [each.where(its & named, score) for each in _number(score.c.value)]


def _visit_scores(run: Any) -> tuple[sa.FromClause, Sql]:
    """A thread's go with the trace that opened their visit, as on a board."""
    score, other = scores.alias(), runs.alias()

    def in_visit(trace: Any) -> Sql:
        same = (trace[name] == score.c[name] for name in ("project_id", "thread_id"))
        since = score.c.visit_at.is_(None) | (trace.listed_at >= score.c.visit_at)
        return sa.and_(*same, since, trace.batch_id.is_(None))

    first = sa.select(other.c.pk).where(in_visit(other.c)).order_by(other.c.listed_at, other.c.pk)
    opened = run.pk == first.limit(1).correlate_except(other).scalar_subquery()
    return score, score.c.run_pk.is_(None) & in_visit(run) & score.c.is_current.is_(True) & opened


def judged(run: Any, *, passed: bool) -> list[tuple[sa.FromClause, Sql]]:
    """The scores of a run, its spans and its thread that passed, or that failed."""
    found = (_current_scores(run), _visit_scores(run))
    return [(score, its & score.c.passed.is_(passed)) for score, its in found]


def _metrics(*, passed: bool) -> Read:
    return lambda run, _: [
        Values(score.c.metric).where(its, score) for score, its in judged(run, passed=passed)
    ]


def _used_tools(run: Any, *, failed: bool) -> list[Values]:
    tool = run_tools.alias()
    its = (tool.c.run_pk == run.pk) & (tool.c.failed > 0 if failed else sa.true())
    return [Values(tool.c.tool_name).where(its, tool)]


def _figure(run: Any, name: str) -> list[Values]:
    value = sa.select(sa.literal_column(of_one_run(all_figures()[name]), sa.Double))
    value = value.select_from(run_facts).where(run_facts.c.run_pk == run.pk)
    return _number(value.correlate_except(run_facts).scalar_subquery())


_OPINIONS = {False: ("PASSED", "FAILED"), True: ("POSITIVE", "NEGATIVE")}  # by `by_end_users`


def _said(run: Any, by_end_users: bool) -> list[Values]:
    """As `Annotation.passed` reads a thumb, a yes or no, or stars."""
    said, (good, bad) = annotations.alias(), _OPINIONS[by_end_users]
    value, kind = sa.cast(said.c.value, sa.Text), said.c.field_type
    is_stars, is_binary = kind == "FIVE_STAR_RATING", kind.in_(["THUMBS_RATING", "BOOLEAN"])
    word = sa.case(
        ((is_stars & value.in_(["4", "5"])) | (is_binary & value.in_(["1", "true"])), good),
        ((is_stars & value.in_(["1", "2"])) | is_binary, bad),
    )
    whose = (said.c.source == FROM_CLIENTS) if by_end_users else (said.c.source != FROM_CLIENTS)
    return [Values(word).where((said.c.run_pk == run.pk) & whose, said)]


def _opinion(*, by_end_users: bool) -> Category:
    return Category(
        of_trace=lambda run, _: _said(run, by_end_users),
        words=_OPINIONS[by_end_users],
        is_late=True,
    )


def _also_of_trace(of_span: Read, own: Read) -> Category:
    return Category(
        of_trace=lambda run, key: [*own(run, key), *of_spans(of_span, run, key)], of_span=of_span
    )


def _failures(run: Any, _: str) -> list[Values]:
    """Each way in which a run failed. A tool's failure is none: the agent may have got round it."""

    def word(name: str, holds: Sql) -> Values:
        return Values(sa.case((holds, name)))

    facts, (label,), (feedback,) = run_facts.alias(), _said(run, False), _said(run, True)
    errored = _trace_status(run) == "ERRORED"
    return [
        word("ERROR", errored),
        word("GRADE", ~run.success & ~errored),
        word("CLAIM", facts.c.n_supported < facts.c.n_claims).where(
            facts.c.run_pk == run.pk, facts
        ),
        *(word("METRIC", its).where(its, score) for score, its in judged(run, passed=False)),
        replace(label, text=sa.case((label.text == "FAILED", "LABEL"))),
        replace(feedback, text=sa.case((feedback.text == "NEGATIVE", "FEEDBACK"))),
    ]


def _searched(run: Any, _: str) -> list[Values]:
    step = spans.alias()
    own = ("input", "output", "name", "run_id", "task_id", "thread_id", "user_id")
    errors = (step.c.error, step.c.tool_error, sa.case((step.c.call_failed, step.c.tool_result)))
    its = (step.c.run_pk == run.pk) & sa.func.coalesce(*errors).is_not(None)
    return [
        *_text(*own, "stop_reason", "root_cause")(run, ""),
        _elements(run.tags),
        *_used_tools(run, failed=False),
        *(Values(error, rows=[step], given=its) for error in errors),
    ]


_STATUSES = ("SUCCESS", "ERRORED")
_TAGS = Category(of_trace=lambda run, _: [_elements(run.tags)], column="tags")
_TOOLS = Category(of_trace=_tools_of_trace, of_span=_tools_of_span)

CATEGORIES: dict[str, Category] = {
    "Environment": _column("environment"),
    "Model Name": _column("model_name"),
    "User Id": _column("user_id"),
    "Customer Id": Category(
        of_trace=_in_json("metadata", EXTRAS, key="customer_id"), member=EXTRAS
    ),
    "Customer Name": Category(
        of_trace=_in_json("metadata", EXTRAS, key="customer_name"), member=EXTRAS
    ),
    "Thread Id": _column("thread_id"),
    "Task Id": _column("task_id"),
    "Trace UUID": _column("run_id"),
    "Trace Name": _column("name"),
    "Trace Status": Category(of_trace=_word(_trace_status), words=_STATUSES, column="status"),
    "Progress": Category(
        of_trace=_word(lambda run: sa.case((run.status == "running", "RUNNING"), else_="ENDED")),
        words=("RUNNING", "ENDED"),
    ),
    "Grade": Category(
        of_trace=_word(lambda run: sa.case((run.success, "PASSED"), (~run.success, "FAILED"))),
        words=("PASSED", "FAILED"),
    ),
    "Failure": Category(
        of_trace=_failures,
        words=("ERROR", "GRADE", "METRIC", "CLAIM", "LABEL", "FEEDBACK"),
        is_late=True,
    ),
    "Cause": Category(of_trace=_text("root_cause"), is_late=True),
    "Text": Category(of_trace=_searched, groups=False),
    "Input": Category(of_trace=_text("input"), of_span=_text("input"), groups=False),
    "Output": Category(of_trace=_text("output"), of_span=_text("content"), groups=False),
    "Score": Category(of_trace=_score, is_number=True, has_key=True, groups=False, is_late=True),
    "Figure": Category(of_trace=_figure, is_number=True, has_key=True, groups=False, is_late=True),
    "Failed Metric": Category(of_trace=_metrics(passed=False), is_late=True),
    "Passed Metric": Category(of_trace=_metrics(passed=True), is_late=True),
    "Failed Tool": Category(of_trace=lambda run, _: _used_tools(run, failed=True)),
    "Label": _opinion(by_end_users=False),
    "Feedback": _opinion(by_end_users=True),
    "Release": Category(of_trace=_in_json("metadata", key="release"), member="release"),
    "Trace Tags": _TAGS,
    "Tags": _TAGS,
    "Mark": Category(of_trace=lambda run, _: [_elements(run.marks)], column="marks"),
    "Trace Count": Category(
        of_thread=lambda traces: _number(
            traces.with_only_columns(sa.func.count()).scalar_subquery()
        ),
        is_number=True,
        groups=False,
    ),
    "Span UUID": Category(of_span=_text("span_id")),
    "Span Name": Category(of_span=_text("name")),
    "Span Type": Category(of_span=_word(_span_type), words=get_args(SpanType)),
    "Span Status": Category(of_span=_word(_span_status), words=_STATUSES),
    "Model": Category(of_span=_text("model_name")),
    "Provider": _attribute("provider"),
    "Integration": _attribute("integration"),
    "Embedder": _attribute("embedder"),
    "Top-K": _attribute("top_k", is_number=True),
    "Chunk Size": _attribute("chunk_size", is_number=True),
    "Prompt": Category(of_span=_prompt),
    "Prompt Alias": _attribute("prompt_alias"),
    "Prompt Version": _also_of_trace(
        _in_json("details", "attributes", key="prompt_version"),
        _in_json("metadata", key="prompt_version"),
    ),
    "Prompt Label": _attribute("prompt_label"),
    "Prompt Commit Hash": _attribute("prompt_commit_hash"),
    "Name": Category(of_trace=_text("name"), of_span=_text("name")),
    "Status": Category(of_trace=_word(_trace_status), of_span=_word(_span_status), words=_STATUSES),
    "Latency": Category(of_trace=_latency, of_span=_latency, is_number=True, groups=False),
    "Metadata": Category(
        of_trace=_in_json("metadata"),
        of_span=_in_json("details", "attributes", "metadata"),
        has_key=True,
        member="",
    ),
    "Tools Called": _TOOLS,
    "Called tool": _TOOLS,
}
