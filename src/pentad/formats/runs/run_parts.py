"""The lists within a run, as the run file spells them: sources, claims, tool calls and turns."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.printed import STARTS_A_LIST
from pentad.model.run import Claim, Source, ToolCall, Turn
from pentad.text.citations import may_cite, read_citations

_SOURCE = v.field_table(
    (v.label, "id/doc_id/source_id/document_id/chunk_id"),
    (v.text, "text/content/page_content/passage/context/snippet/body/본문/내용"),
    (v.text, "title/제목 url/link"),
)
_CLAIM = v.field_table(
    (v.label, "claim_id/id"),
    (v.text, "claim_text/text/claim"),
    (v.each(v.label, v.by_comma), "cited_ids"),
)
_TOOL_CALL = v.field_table(
    (v.label, "name/tool_name"),
    (v.anything, "input_parameters/arguments/args/tool_args output/result"),
    (v.text, "description reasoning"),
)
_MARK = re.compile(r"^[ \t]*\[([^\[\]\s]{1,40})\][ \t:]*", re.MULTILINE)


def _as_record(item: Any, key: str) -> Mapping[str, Any]:
    """An item that is given as plain text is the record's main field."""
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return dataclasses.asdict(item)
    return item if isinstance(item, Mapping) else {key: item}


def _required(item: Any, key: str, table: Mapping[str, Any]) -> dict[str, Any]:
    known, _ = v.fields_of(_as_record(item, key), table)
    if key not in known:
        raise v.Unreadable(f"'{key}' is missing. It has {list(_as_record(item, key))[:8]}.")
    return known


def holds_a_passage(source: Mapping[Any, Any]) -> bool:
    return "text" in source or any(
        _SOURCE.get(v.folded(str(key)), ("",))[0] == "text" for key in source
    )


def one_passage(cell: Any) -> Any:
    """A cell that holds a single passage, with the id that its mark gives, if it has one."""
    mark = _MARK.match(cell) if isinstance(cell, str) else None
    if mark:
        return {"id": mark[1], "text": cell[mark.end() :]}
    return str(cell) if isinstance(cell, str) else cell


def is_unmarked_lines(cell: Any) -> bool:
    """Whether a cell could be one passage with line breaks, or a passage on each line."""
    text = cell.strip() if isinstance(cell, str) else ""
    if "\n" not in text or _MARK.match(text) or STARTS_A_LIST.match(text):
        return False
    return not re.match(r"""[\[{]\s*["'{\[]""", text)


def cites_a_later_source(answer: Any) -> bool | None:
    """None for an answer that cites no source by its number."""
    if not isinstance(answer, str) or not may_cite(answer):
        return None
    cited = (re.fullmatch(r"\D{0,12}(\d{1,2})", id_) for id_ in read_citations(answer).ids)
    numbers = [int(found[1]) for found in cited if found]
    return max(numbers) > 1 if numbers else None


def _by_passage(cell: str) -> list[Any]:
    """A cell whose lines start with marks, as in "[d1] …", is cut at those."""
    if _MARK.match(cell.strip()):
        pieces = _MARK.split(cell.strip())[1:]
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        return [{"id": mark, "text": passage.strip()} for mark, passage in pairs]
    if "\n" not in cell:
        return re.split(r"(?<=\S)\|(?=\S)", cell.strip())  # as DeepEval joins them in CSV
    return v.by_line(cell)


_source_fields = v.each(lambda item: _required(item, "text", _SOURCE), _by_passage)


def sources(value: Any) -> list[Source] | None:
    """Those with no id are numbered from 1. An object is read as texts by their ids."""
    value = v.structure(value)
    if isinstance(value, Mapping) and not any(v.folded(str(key)) in _SOURCE for key in value):
        value = [{**_as_record(item, "text"), "id": key} for key, item in value.items()]
    found = _source_fields(value)
    if found is None:
        return None
    return [Source(**{"id": str(number), **known}) for number, known in enumerate(found, 1)]


def passages(value: Any) -> list[str] | None:
    found = sources(value)
    return None if found is None else [source.text for source in found]


_claim_fields = v.each(lambda item: _required(item, "claim_text", _CLAIM), v.by_line)


def claims(value: Any) -> list[Claim] | None:
    found = _claim_fields(value)
    if found is None:
        return None
    return [Claim(**{"claim_id": f"c{number}", **known}) for number, known in enumerate(found, 1)]


tool_calls = v.each(lambda item: ToolCall(**_required(item, "name", _TOOL_CALL)), v.by_comma)

OTHER_ROLES = dict.fromkeys(("human", "사용자", "유저", "고객"), "user") | dict.fromkeys(
    ("ai", "agent", "어시스턴트", "챗봇", "상담원"), "assistant"
)
_TURN = v.field_table(
    (v.one_of("user", "assistant", **OTHER_ROLES), "role"),
    (v.text, "content/text"),
    (passages, "retrieval_context"),
    (tool_calls, "tools_called"),
    (v.label, "user_id"),
    (v.mapping, "metadata/additional_metadata"),
)

turns = v.each(lambda item: Turn(**{"content": "", **_required(item, "role", _TURN)}))
