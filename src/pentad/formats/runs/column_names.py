"""Which column of a run file fills which field of a run, and how its value is read."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain
from typing import Any, get_args

from pentad.formats import values as v
from pentad.formats.runs import events, run_parts
from pentad.model.errors import InputError, did_you_mean
from pentad.model.run import CauseSource, FailureStage, Status, TerminatedBy


def _expected(value: Any) -> Any:
    if isinstance(value, dict | list):
        return value
    return text if (text := v.text(value)).strip() else None


def _attempt(value: Any) -> int | None:
    if (attempt := v.count(value)) == 0:
        raise v.Unreadable("attempts count from 1. Add 1 to each, or leave the column out.")
    return attempt


_status = v.one_of(
    *get_args(Status),
    **dict.fromkeys(("complete", "done", "finished", "ok", "success"), "completed"),
    **dict.fromkeys(("error", "errored", "crash"), "crashed"),
    timedout="timeout",
)

# Where a row has several of a field's names, the earliest here wins and the rest are metadata.
FIELDS = v.field_table(
    (v.label, "run_id batch_id task_id/id/question_id/qid/sample_id/case_id/번호/문항번호"),
    (v.label, "team/팀 level/난이도 model_name/model/모델/모델명"),
    (_attempt, "attempt/시도"),
    (v.text, "input/question/user_input/query/prompt/질문/질의/입력/사용자질문/문제"),
    (v.text, "output/actual_output/model_answer/model_output/generated_answer/response"),
    (v.text, "output/prediction/completion/답변/응답/출력/생성답변/모델답변/실제답변/챗봇답변"),
    (v.text, "output/predicted_answer/model_response/llm_answer/llm_response"),
    (_expected, "expected/expected_output/expected_answer/ground_truth/gold_answer/gold"),
    (_expected, "expected/reference_answer/correct_answer/reference/target"),
    (_expected, "expected/정답/기대답변/예상답변/모범답안/모범답변/기준답변"),
    (run_parts.sources, "sources/retrieval_context/retrieved_contexts/contexts/passages"),
    (run_parts.sources, "sources/documents/docs/passage/document/문서/참고문서/참조문서"),
    (run_parts.sources, "sources/검색문서/검색된문서/검색결과/근거문서/근거/지문/컨텍스트/문맥"),
    (run_parts.passages, "context"),
    (v.each(v.label, v.by_comma), "gold_source_ids/정답문서id tags/태그 marks"),
    (v.each(v.text, v.by_line), "facts"),
    (run_parts.claims, "claims"),
    (run_parts.tool_calls, "tools_called expected_tools"),
    (run_parts.turns, "turns"),
    (events.spans_from_events, "events"),
    (events.spans, "spans"),
    (_status, "status"),
    (v.one_of(*get_args(TerminatedBy)), "terminated_by"),
    (v.one_of(*get_args(FailureStage)), "failure_stage"),
    (v.label, "grader graded_by database root_cause environment thread_id user_id"),
    (v.one_of(*get_args(CauseSource)), "cause_source"),
    (v.label, "metric_collection"),
    (v.text, "name stop_reason grade_error cause_note scenario expected_outcome"),
    (v.text, "chatbot_role user_description"),
    (v.boolean, "success/성공여부/정답여부 format_valid escalated simulated needs_search"),
    (v.count, "hops max_messages total_turns total_tokens/tokens overhead_tokens"),
    (v.count, "input_tokens/prompt_tokens output_tokens/completion_tokens"),
    (v.integer, "seed"),
    (v.amount, "temperature cost_usd/token_cost"),
    (v.duration_ms, "latency_ms"),
    (v.moment, "started_at"),
    (v.mapping, "judge_meta metadata/additional_metadata"),
)
FIELDS["completiontime"] = ("latency_ms", v.milliseconds)  # DeepEval's, in seconds

SCORES = "scores"  # what `--map` calls the columns that hold them
ANSWER_FIELDS = frozenset({"output", "events", "spans", "turns"})
_FIELD_NAMES = sorted({name for name, _ in FIELDS.values()})
_RANK = {name: rank for rank, name in enumerate(FIELDS)}
EITHER_ANSWER = ("answer", "finalanswer", "답", "답안")  # the given answer, or the right one
_GAIA = {"question", "level", "finalanswer"}
_FROM_END = re.compile(r"[.\[]-\d")
_IN_SECONDS = re.compile(r"(?:(?i:(?<![a-z])(?:s|secs?|seconds?))|Sec(?:ond)?s?|(?<!리)초)\W*$")
_NUMBERED = re.compile(r"(\D+)(\d{1,4})")
_PASSAGE_STEMS = {name for name, entry in FIELDS.items() if entry[0] == "sources"}
_PASSAGE_STEMS |= {"source", "doc", "context", "chunk", "retrievedcontext", "청크"}


@dataclass(frozen=True, slots=True)
class ColumnPlan:
    """How to read rows that have one set of columns."""

    fields: dict[str, tuple[str, v.Convert]]  # by field: its column, and how that is read
    passages: list[tuple[str, str]]  # (id, column) where each passage has a column
    unknown: list[str]
    grader: str | None  # that the columns imply
    of_sources: list[str]  # every column that sources are read from


def parse_map(pairs: Iterable[str]) -> dict[str, str]:
    """From the `--map field=column` options, columns by field."""
    columns: dict[str, str] = {}
    for pair in pairs:
        name, _, column = (side.strip() for side in pair.partition("="))
        if not name or not column:
            raise InputError(f"--map {pair}: write FIELD=COLUMN, as in --map output=answer.")
        field = SCORES if name == SCORES else _mapped_field(name)[0]
        if field in columns and field not in ("sources", SCORES):
            raise InputError(f"--map names '{field}' twice. Keep one.")
        columns[name] = f"{columns[name]},{column}" if name in columns else column
    return columns


def _mapped_field(name: str) -> tuple[str, v.Convert]:
    if v.folded(name) not in FIELDS:
        raise InputError(
            f"--map: a run has no field '{name}'.{did_you_mean(name, _FIELD_NAMES)} "
            "The field comes first, as in --map output=answer."
        )
    return FIELDS[v.folded(name)]


def is_known(column: str, mapped: Iterable[str] = ()) -> bool:
    name = v.folded(column)
    is_mapped = bool(name) and any(name == v.folded(other) for other in mapped)
    return name in FIELDS or name in EITHER_ANSWER or is_mapped or bool(passage_number(column))


def passage_number(column: str) -> str | None:
    numbered = _NUMBERED.fullmatch(v.folded(column))
    return str(int(numbered[2])) if numbered and numbered[1] in _PASSAGE_STEMS else None


def find_column(wanted: str, columns: Iterable[str]) -> str | None:
    """By its exact name, or else by its folded one, in which index -1 would be index 1."""
    from_end = _FROM_END.findall(wanted)
    alike = [column for column in columns if v.folded(column) == v.folded(wanted)]
    alike = [column for column in alike if _FROM_END.findall(column) == from_end]
    return wanted if wanted in alike else next(iter(alike), None)


def mapped_columns(field: str, wanted: str, columns: Iterable[str]) -> list[str]:
    """Only `sources` and `scores` can be mapped to several columns, with commas between."""
    if (field == SCORES or _mapped_field(field)[0] == "sources") and find_column(
        wanted, columns
    ) is None:
        return [name.strip() for name in wanted.split(",")]
    return [wanted]


@lru_cache(maxsize=256)
def plan_for(
    columns: tuple[str, ...], mapped: tuple[tuple[str, str], ...], task: bool
) -> ColumnPlan:
    fields: dict[str, tuple[str, v.Convert]] = {}
    passages: list[tuple[str, str]] = []
    for name, wanted in mapped:
        field, convert = _mapped_field(name)
        found = [find_column(one, columns) for one in mapped_columns(name, wanted, columns)]
        if len(found) > 1:
            passages = [(str(number), one) for number, one in enumerate(found, 1) if one]
        elif found[0] is not None:
            in_seconds = field == "latency_ms" and _IN_SECONDS.search(found[0])
            fields[field] = (found[0], v.milliseconds if in_seconds else convert)
    settled = {*fields, *(["sources"] if passages else ())}
    taken = {column for column, _ in fields.values()} | {column for _, column in passages}
    free = [column for column in columns if column not in taken]

    for column in sorted(free, key=lambda column: _RANK.get(v.folded(column), 0)):
        entry = FIELDS.get(v.folded(column))
        if entry and entry[0] not in settled:
            fields.setdefault(entry[0], (column, entry[1]))
    if "sources" not in settled:
        passages = [(number, column) for column in free if (number := passage_number(column))]
    names = {v.folded(column): column for column in free}
    gaia = names.keys() >= _GAIA
    for name in EITHER_ANSWER:
        given = not (task or gaia or "output" in fields or "output" in settled)
        field = "output" if given else "expected"
        if name in names and field not in settled:
            fields.setdefault(field, (names[name], FIELDS[field][1]))
    # Beside DeepEval's `input`, `context` is the ideal context. Beside `question`, it is passages.
    deepeval = "input" not in fields or v.folded(fields["input"][0]) == "input"
    if "context" in fields and not (deepeval or passages or "sources" in fields):
        fields["sources"] = (fields["context"][0], run_parts.sources)

    used = {column for column, _ in fields.values()} | {column for _, column in passages}
    # GAIA's submissions hold the bare answer, which the `gaia` grader's format rule would fail.
    grader = "gaia" if gaia and "modelanswer" not in names else None
    unknown = [column for column in columns if column not in used]
    whole = [fields["sources"][0]] if "sources" in fields else []
    return ColumnPlan(fields, passages, unknown, grader, whole + [one for _, one in passages])


def with_nested(row: Mapping[str, Any], mapped: Iterable[str]) -> Mapping[str, Any]:
    """The row, with a column for each mapped path, such as `messages.-1.text`, that it holds."""
    for path in mapped:
        if ("." in path or "[" in path) and path not in row:
            value: Any = row
            steps = iter(re.sub(r"\[(-?\d+)\]", r".\1", path).split("."))
            for step in steps:
                value = v.structure(value)
                if isinstance(value, list) and re.fullmatch(r"-?\d{1,9}", step):
                    value = (
                        {step: value[int(step)]} if -len(value) <= int(step) < len(value) else {}
                    )
                keys = accumulate(chain([step], steps), "{}.{}".format)  # a key may have dots
                held = value if isinstance(value, Mapping) else {}
                if (key := next((key for key in keys if key in held), None)) is None:
                    break
                value = held[key]
            else:
                row = {**row, path: value}
    return row
