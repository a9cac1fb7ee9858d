"""Rows as runs, whichever tool wrote them, with the scores that they bring."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, get_args

from pentad.formats import values as v
from pentad.formats.runs import column_names as names
from pentad.formats.runs.checks_apart import ChecksApart
from pentad.formats.runs.conversation import CHAT_COLUMNS, conversation_in, last_reply
from pentad.formats.runs.either_answer import EitherAnswer
from pentad.formats.runs.envelopes import ANSWER_KEYS, QUESTION_KEYS, is_envelope, text_paths
from pentad.formats.runs.failure_columns import failure_told, is_crash
from pentad.formats.runs.left_out import UnreadColumns
from pentad.formats.runs.run_file import run_from_mapping
from pentad.formats.runs.source_names import only_names_sources
from pentad.formats.runs.translated import Translated, number_in
from pentad.formats.shapes import shape_of
from pentad.model.errors import InputError
from pentad.model.run import NO_ANSWER, NO_QUESTION, Located, Run, Status
from pentad.model.score import Score, reported_score
from pentad.text.wording import counted, listed

_HELD = {"input": QUESTION_KEYS, "output": ANSWER_KEYS, "expected": ANSWER_KEYS}
_STATUSES = get_args(Status)
_PARENTS = {"parentid", "parentspanid", "parentspanids", "spanparents", "parentrunid"}
_STEP_IDS = {"spanid", "traceid", "rootspanid", "contextspanid", "contexttraceid"}


def prepared(
    rows: Iterable[tuple[str, Any]], hold: Callable[[], None] = lambda: None
) -> Iterator[tuple[str, Any]]:
    """By the shape of the first, which may join several rows into one."""
    rows = iter(rows)
    first = list(islice(rows, 1))
    prepare = getattr(shape_of(first[0][1]), "prepared", None) if first else None
    yield from prepare(chain(first, rows), hold) if prepare else chain(first, rows)


@dataclass(kw_only=True)
class RowReader:
    """`unread` is given for a file, where `--map` can say what a doubtful column holds."""

    task: bool
    mapped: Mapping[str, str] = field(default_factory=dict)
    score_columns: list[str] = field(default_factory=list)
    folder: Path | None = None
    trusted: bool = True
    unread: UnreadColumns | None = None
    either: EitherAnswer | None = None

    def __post_init__(self) -> None:
        self._pairs = tuple(self.mapped.items())
        self._chosen = {names.FIELDS.get(v.folded(name), ("",))[0] for name in self.mapped}
        self._read = self._unanswered = 0
        self._first_unanswered = ""
        self._failures = Counter[tuple[str, bool]]()  # by column, and whether a crash
        self._as_json: dict[str, tuple[str, Any]] = {}
        self._checks = ChecksApart()
        self._only_names = Counter[str]()  # rows, by their column of sources
        self._against_objects: dict[bool, InputError] = {}  # by whether the output is prose

    def read(self, where: str, given: Any) -> Located | None:
        """None for a dataset's item among runs. A trace that holds no answer is marked."""
        if not isinstance(given, Mapping):
            return Located(run_from_mapping(given, where, task=self.task), where)
        if not self.mapped and not self.score_columns and _is_plain(given, self.task):
            made = Translated(given)
        else:
            with v.reading(where):
                made = self._translated({str(key): cell for key, cell in given.items()})
        plan = names.plan_for(tuple(made.row), self._pairs, self.task) if self.unread else None
        source_names = plan and self._set_names_aside(made, plan)
        missing = plan and self._missing_output(where, made, plan)
        if is_unanswered := missing or (
            made.unanswered and not self.task and "output" not in self._chosen
        ):
            why = f"{where}: {made.unanswered}. {_where_text_is(given, 'output')}"
            if self.unread is None:
                raise InputError(why)
            self._unanswered += 1
            self._first_unanswered = self._first_unanswered or why
            if made.is_task:
                return None
        run = run_from_mapping(
            made.row,
            where,
            columns=self.mapped,
            folder=self.folder,
            trusted=self.trusted,
            task=self.task,
        )
        run.spans = run.spans or made.spans
        if source_names:
            run.metadata = source_names | (run.metadata or {})
        if self.unread and run.expected and run.output and run.success is None and not run.grader:
            self._note_expected_object(where, run)
        if run.metadata and run.status == "completed" and not self.task:
            self._read_failure(made.row, run)
        if plan and plan.unknown and not self.task:
            self._checks.refuse_repeat(where, made.row, tuple(plan.unknown), run)
        if self.unread:
            scored = {v.folded(score.metric) for score in made.scores}
            self.unread.note(where, made.row, run, scored)
        if self.unread and run.metadata and not self.task and _only_asks_for_tools(run):
            is_unanswered, run.output = True, None
            self._unanswered += 1
            self._first_unanswered = self._first_unanswered or f"{where}: it only asks for tools."
        if is_unanswered:
            run.marks = [NO_ANSWER]
        else:
            self._read += 1
        if run.marks and self._chosen:  # what --map names has been found
            found = {NO_QUESTION: run.input, NO_ANSWER: run.output}
            run.marks = [mark for mark in run.marks if found.get(mark) is None] or None
        return Located(run, where, scores=() if self.task else made.scores)

    def _set_names_aside(self, made: Translated, plan: names.ColumnPlan) -> dict[str, Any]:
        """Takes them out of the row, so that another column may give the passages."""
        aside: dict[str, Any] = {}
        while "sources" not in self._chosen:
            found = {c: made.row[c] for c in plan.of_sources if only_names_sources(c, made.row[c])}
            if not found:
                break
            aside |= found
            self._only_names.update(list(found))
            made.row = {name: cell for name, cell in made.row.items() if name not in found}
            plan = names.plan_for(tuple(made.row), self._pairs, self.task)
        return aside

    def _note_expected_object(self, where: str, run: Run) -> None:
        if isinstance(run.expected, str) and not run.expected.startswith("{"):
            return
        if "expected" in self._chosen or not isinstance(wanted := v.structure(run.expected), dict):
            return
        if (is_prose := "{" not in str(run.output)) not in self._against_objects:
            self._against_objects[is_prose] = InputError(
                f"{where}: the expected answer is an object, with the keys {list(wanted)[:8]}, and "
                "no answer is one, so every run would fail. Name the reference within it with "
                "--map expected=PATH, or your own verdicts with --map success=COLUMN. If the "
                "answers should have been such objects, name its column with --map expected=COLUMN."
            )

    def _missing_output(self, where: str, made: Translated, plan: names.ColumnPlan) -> bool:
        if self.either is None:
            return False
        try:
            column = self.either.missing_output(where, made.row, plan)
        except v.Unreadable as error:
            raise error.at(where) from None
        if column:
            made.row, made.unanswered = {**made.row, column: None}, f"it has no '{column}'"
        return bool(column)

    def _read_failure(self, row: Mapping[str, Any], run: Run) -> None:
        plan = names.plan_for(tuple(map(str, row)), self._pairs, self.task)
        if told := failure_told(run, plan.unknown):
            is_stated = "status" in plan.fields and row[plan.fields["status"][0]]
            if crashed := not is_stated and is_crash(run, *told):
                run.status = "crashed"
            self._failures[told[0], crashed] += 1

    def notices(self, name: str) -> Iterator[str]:
        """Raises where no row has an answer, or none of the kind that is expected."""
        if self._against_objects.keys() == {True}:
            raise self._against_objects[True]
        if self._unanswered and not self._read:
            raise InputError(self._first_unanswered)
        if self._unanswered:
            rows, first = counted(self._unanswered, "row"), self._first_unanswered
            yield f"Not scored, with no answer to read: {rows}. The first is {first}"
        for (column, crashed), count in self._failures.items():
            read_as = "crashed" if crashed else "completed, as it may be a verdict on the answer"
            yield (
                f"{name}: '{column}' tells of a failure in {counted(count, 'row')}, read as "
                f"{read_as}. To say otherwise, add a 'status' column of completed or crashed."
            )
        for column, count in self._only_names.items():
            yield (
                f"{name}: in {counted(count, 'row')}, '{column}' only names its sources and has "
                "no passage's text, so it is kept as metadata and no claim is checked against it. "
                "Give each source's passage as text, or under the key 'text'. If these are the "
                f"passages, add --map sources={column}."
            )
        for field_name, (column, value) in self._as_json.items():
            yield (
                f"{name}: '{column}' holds objects or lists, which are read whole, as JSON. "
                f"If a part is meant: {_where_text_is({column: value}, field_name)}"
            )

    def _translated(self, given: Mapping[str, Any]) -> Translated:
        shape = shape_of(given)
        made: Translated = shape.read(given) if shape else Translated(given)
        if self.mapped or self.score_columns:
            self._add_mapped(made, given)
        made.scores += _exported_scores(made.row.get("scores"))
        if shape is None and _is_own(given):
            return made
        plan = names.plan_for(tuple(made.row), self._pairs, self.task)
        if chat := conversation_in(made.row, plan, task=self.task):
            made.row, made.spans = chat[0], made.spans or chat[1]
            plan = names.plan_for(tuple(made.row), self._pairs, self.task)
        if "expected" in plan.fields and "grader" not in plan.fields:
            column = plan.fields["expected"][0]
            if reply := v.within(column, last_reply, v.structure(made.row[column])):
                made.row = {**made.row, column: reply}
        if self.unread and not made.unanswered:
            self._refuse_unknown_shape(made.row, plan)
        return made

    def _add_mapped(self, made: Translated, given: Mapping[str, Any]) -> None:
        """`--map` names the file's own columns, and not those that they were translated to."""
        wanted = [one.strip() for c in self.mapped.values() for one in (c, *c.split(","))]
        cells = names.with_nested(given, [*wanted, *self.score_columns])
        found = filter(None, (names.find_column(name, cells) for name in wanted))
        made.row = {**made.row, **{name: cells[name] for name in found}}
        known = {score.metric for score in made.scores}
        for name in filter(None, (names.find_column(one, cells) for one in self.score_columns)):
            cell = cells[name]
            is_percent = isinstance(cell, str) and cell.endswith("%")
            if (value := number_in(cell[:-1] if is_percent else cell)) is None:
                v.take(cells, name, v.real(-1e12, 1e12))  # to say what is wrong with it
            elif name not in known:
                made.scores.append(reported_score(name, value / 100 if is_percent else value))

    def _refuse_unknown_shape(self, row: Mapping[str, Any], plan: names.ColumnPlan) -> None:
        if "output" not in self._chosen and plan.unknown and _is_step(row):
            raise v.Unreadable(
                "it is a step of a trace, with a parent, and pentad does not know this tool's "
                f"steps. It has {listed([repr(name[:40]) for name in row], 12)}. Keep one row for "
                "each trace, or send the traces as OTLP."
            )
        cells = {name: row[plan.fields[name][0]] for name in _HELD if name in plan.fields}
        for name, cell in cells.items():
            value, column = v.structure(cell), plan.fields[name][0]
            is_compared = name != "input" and "grader" in plan.fields
            if not isinstance(value, dict | list) or name in self._chosen or is_compared:
                continue
            if _is_doubtful(name, cells):
                raise v.Unreadable(
                    f"it holds {'a list' if isinstance(value, list) else 'an object'} that pentad "
                    f"does not know, and no text. {_where_text_is({column: value}, name)} To read "
                    f"all of it as JSON, give --map {name}={column}.",
                    column,
                )
            if name != "expected" and (value is cell or is_envelope(value, _HELD[name])):
                self._as_json.setdefault(name, (column, value))


def _only_asks_for_tools(run: Run) -> bool:
    """In a log with a row for each model call, such a row is a step and no empty answer."""
    if run.output or run.spans or run.expected or run.status != "completed":
        return False
    return bool(v.structure((run.metadata or {}).get("tool_calls")))


def _is_plain(row: Mapping[str, Any], task: bool) -> bool:
    """Most rows are, and need none of the work of translating."""
    columns = _plain_texts(tuple(row), task)
    return columns is not None and all(
        not cell[:40].lstrip().startswith(("[", "{", "(", "array("))
        if isinstance(cell := row[column], str)
        else cell is None or isinstance(cell, int | float)
        for column in columns
    )


@lru_cache(maxsize=256)
def _plain_texts(columns: tuple[Any, ...], task: bool) -> list[str] | None:
    """Those of the question and the answers. None where the columns alone call for more."""
    if not all(isinstance(name, str) for name in columns) or shape_of(dict.fromkeys(columns)):
        return None
    if not {*_PARENTS, *CHAT_COLUMNS, "turns", "scores"}.isdisjoint(map(v.folded, columns)):
        return None
    fields = names.plan_for(columns, (), task).fields
    return [fields[name][0] for name in _HELD if name in fields]


def _is_doubtful(name: str, cells: Mapping[str, Any]) -> bool:
    cell, output = cells[name], cells.get("output")
    if name == "output":  # as text, JSON may well be what the model wrote
        wanted = v.structure(cells.get("expected"))  # an object is held against one, by field
        return is_envelope(cell, ANSWER_KEYS) and not isinstance(wanted, dict)
    value = v.structure(cell)
    if name == "expected":
        is_prose = isinstance(output, str) and "{" not in output
        return is_prose and isinstance(value, dict) and is_envelope(value, ANSWER_KEYS, 1)
    return all(isinstance(one, list) and one for one in (value, output))  # these are columns


def _is_own(row: Mapping[str, Any]) -> bool:
    """As pentad writes a run, whose texts may be any JSON."""
    if "output" not in row or row.get("status") not in _STATUSES or "messages" in row:
        return False
    are_text = all(isinstance(row.get(name), str | None) for name in ("input", "output"))
    return are_text and not _is_step(row)


def _is_step(row: Mapping[str, Any]) -> bool:
    filled = {v.folded(name) for name, cell in row.items() if cell and cell != "[]"}
    return not filled.isdisjoint(_PARENTS) and not filled.isdisjoint(_STEP_IDS)


def _where_text_is(row: Mapping[str, Any], name: str) -> str:
    paths = text_paths(row)
    likely = next((path for path in paths if path.startswith(name)), paths[0] if paths else "PATH")
    found = f"There is text at {', '.join(paths)}. " if paths else ""
    return f"{found}Name the {name}, as with --map {name}={likely}."


def _exported_scores(listed_scores: Any) -> list[Score]:
    """Those that came with a run go where it goes. pentad's own are made afresh."""
    return [
        reported_score(
            v.need(one, "metric", v.label),
            v.take(one, "value", v.real(-1e12, 1e12)),
            passed=v.take(one, "passed", v.boolean),
            threshold=v.take(one, "threshold", v.signed),
            error=v.take(one, "reason", v.text) if one.get("status") == "error" else None,
            reason=v.take(one, "reason", v.text),
            judge=v.take(one, "judge", v.label),
            cost_usd=v.take(one, "cost_usd", v.amount),
        )
        for one in (listed_scores if isinstance(listed_scores, list) else ())
        if isinstance(one, dict) and "metric" in one and one.get("target") == "run"
        if v.part(one, "settings").get("reported")
    ]
