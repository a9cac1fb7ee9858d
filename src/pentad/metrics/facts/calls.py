"""Tool calls: which failed, which came back empty, and which searches found something."""

import re
from collections import Counter
from typing import Any

import orjson

from pentad.metrics.facts.block_pages import is_block_page
from pentad.metrics.graders.embedded_data import python_literal
from pentad.metrics.grounding.sources import is_search
from pentad.model.case import as_text
from pentad.model.facts import RunFacts, ToolUse
from pentad.model.failures import tells_of_failure
from pentad.model.run import Run, Span
from pentad.model.settings import Settings

UNNAMED = "(unnamed)"

_EMPTY = frozenset({"", "[]", "{}", "()", "None", "null", '""', "''"})
_RESULT_LISTS = (
    *("results", "organic", "organic_results", "items", "hits"),
    *("documents", "docs", "matches", "data", "결과", "검색결과", "문서"),
)
_TEXT_FIELDS = (
    *("text", "content", "snippet", "body", "html", "page_content", "message", "title"),
    *("result", "내용", "본문", "메시지", "제목"),
)
_BAD_STATUS = re.compile(r"error|fail(?:ed|ure)?|오류|에러|실패|[45]\d\d")
_NOTHING_FOUND = re.compile(
    r"\W{0,3}(?:sorry\W{1,3})?(?:(?:found )?(?:no|0|zero) (?:\w+ ){0,3}"
    r"(?:results?|matches|hits|documents?)"
    r"(?:\W*$|\W{0,2}(?:were |was )?(?:found|for|matched|returned))"
    r"|nothing (?:was )?found|not found\W*$|search failed|your search .{0,100}did not match)"
    r"|.{0,60}(?:결과|문서|자료|항목)[가이을를]? ?"
    r"(?:없|찾을 수 없|찾지 못|존재하지 않|:? ?0 ?[건개])",
    re.I,
)
_QUERY = re.compile(
    r"^q$|quer|search|keyword|term|text|question|prompt|topic|input|name|title|pattern|검색|질|키워드",
    re.I,
)
_LONGEST_NOTICE = 200
_LONGEST_PRINTED = 2000  # AutoGen prints a result with str(); a longer one is not empty
_DEEPEST_RESULT = 4


def calls_of(run: Run) -> list[Span]:
    """The agents' tool calls. A test case with no such spans may list them in `tools_called`."""
    calls = [span for span in run.spans if span.is_call and span.is_agents]
    if run.is_paused:
        return _without_awaited(calls, run)
    if calls or not run.tools_called:
        return calls
    return [
        Span(
            kind="tool",
            span_id=str(place),
            tool_name=call.name,
            tool_result=None if call.output is None else as_text(call.output),
        )
        for place, call in enumerate(run.tools_called)
    ]


def _without_awaited(calls: list[Span], run: Run) -> list[Span]:
    """A call that a run waits for has not been made. It counts in the run that resumes."""
    asked_at = max((span.seq for span in run.spans if span.kind == "llm"), default=0)
    return [
        span
        for span in calls
        if span.seq < asked_at or span.call_failed or span.documents or span.tool_result is not None
    ]


def tool_name_of(span: Span) -> str:
    return span.tool_name or span.name or ("retriever" if span.kind == "retriever" else UNNAMED)


def call_is_empty(span: Span) -> bool:
    """Whether a call that did not fail returned nothing. An unrecorded result is not empty."""
    if span.documents:
        return False
    if span.tool_result is None:
        return span.documents is not None
    return span.tool_result.strip() in _EMPTY


def has_arguments(span: Span) -> bool:
    """A tracer may leave them out, and then two calls may have differed."""
    return span.tool_args is not None or span.input is not None


def repeated_call(calls: list[Span], limit: int) -> str | None:
    """Tells of a call made `limit` times or more. Polling that gets news is no repetition."""
    alike: dict[tuple[str | None, ...], list[Span]] = {}
    for span in filter(has_arguments, calls):
        key = (span.tool_name or span.name, span.tool_result, span.content, span.tool_error)
        alike.setdefault(key, []).append(span)
    for (tool, *_), spans in alike.items():
        if len(spans) >= limit:
            given = (as_text([s.tool_args, s.input, s.documents], sort_keys=True) for s in spans)
            if (times := max(Counter(given).values())) >= limit:
                return f"{tool} was called {times} times with the same arguments and result."
    return None


def _is_real_text(text: str, *, is_whole: bool = True) -> bool | None:
    """One of a list of results is no notice of the search's own failure, whatever it is about."""
    text = text.strip()
    if text in _EMPTY or (len(text) <= _LONGEST_NOTICE and _NOTHING_FOUND.match(text)):
        return False
    if is_block_page(text):
        return False
    failed = tells_of_failure(text) if is_whole else False
    return None if failed is None else not failed


def _is_real(result: Any, depth: int = 0) -> bool | None:
    if isinstance(result, str):
        return _is_real_text(result, is_whole=depth == 0)
    if depth < _DEEPEST_RESULT and isinstance(result, list):
        return any(_is_real(item, depth + 1) for item in result)
    if depth < _DEEPEST_RESULT and isinstance(result, dict) and result:
        if lists := [result[key] for key in _RESULT_LISTS if key in result]:
            return bool(result.get("answer")) or any(_is_real(each, depth + 1) for each in lists)
        if result.get("error") or (depth == 0 and _has_bad_status(result)):
            return False
        texts = [text for key in _TEXT_FIELDS if isinstance(text := result.get(key), str)]
        return not texts or _is_real_text("\n".join(texts), is_whole=depth == 0)
    return bool(result)


def _has_bad_status(result: dict[Any, Any]) -> bool:
    stated = (str(result.get(key)).lower() for key in ("status", "status_code", "code", "상태"))
    return result.get("errorCode") is not None or any(map(_BAD_STATUS.fullmatch, stated))


def search_succeeded(span: Span) -> bool | None:
    """Whether it returned real results; None where a tracer left the result out, or where
    its wording may be a notice of failure.
    """
    if span.call_failed:
        return False
    if span.documents:
        # Some tracers record a document's id and leave out its text.
        return any(not found.text or not is_block_page(found.text) for found in span.documents)
    if (text := span.tool_result) is None:
        return None if span.span_id and span.documents is None else False
    if text.lstrip().startswith(("{", "[", '"')):
        try:
            return _is_real(orjson.loads(text))
        except orjson.JSONDecodeError:
            if len(text) <= _LONGEST_PRINTED and (printed := python_literal(text)):
                return _is_real(printed)
    return _is_real_text(text)


def tool_use(calls: list[Span]) -> list[ToolUse]:
    uses: dict[str, ToolUse] = {}
    for span in calls:
        name = tool_name_of(span)
        use = uses.get(name) or uses.setdefault(name, ToolUse(name))
        use.calls += 1
        if span.call_failed:
            use.failed += 1
        elif call_is_empty(span):
            use.empty += 1
        if span.latency_ms is not None:
            use.latency_ms = (use.latency_ms or 0.0) + span.latency_ms
            use.timed_calls += 1
    return list(uses.values())


def _looks_up_records(span: Span, settings: Settings) -> bool:
    """As `search_flights(origin, date)` does: it fills in fields, and asks nothing in words."""
    given = span.tool_args
    if span.kind == "retriever" or span.documents or span.tool_name in settings.search.tools:
        return False
    if not isinstance(given, dict) or len(given) < 2:
        return False
    return not any(_QUERY.search(str(key)) or " " in str(v).strip() for key, v in given.items())


def add_search_facts(run: Run, settings: Settings, calls: list[Span], facts: RunFacts) -> None:
    searches = (span for span in calls if is_search(span, settings))
    found = [search_succeeded(span) for span in searches if not _looks_up_records(span, settings)]
    facts.n_search = len(found)
    facts.n_search_ok = None if None in found else found.count(True)
    if run.simulated or True in found:
        facts.grounded = not run.simulated
    elif None not in found and not run.is_paused:
        facts.grounded = False
