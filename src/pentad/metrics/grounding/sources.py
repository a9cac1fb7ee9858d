"""What a run had to rest on, and what its answer cites of that."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import orjson

from pentad.metrics.graders.embedded_data import python_literal
from pentad.model.run import Run, Source, Span, ToolCall
from pentad.model.settings import Settings
from pentad.text.asides import is_question
from pentad.text.citations import Citations, distinct_urls, read_citations
from pentad.text.masking import masked_json
from pentad.text.sentences import split_sentences
from pentad.text.source_ids import SourceIds, is_url

_ID_KEYS = ("id", "doc_id", "docid", "document_id", "source_id", "chunk_id", "_id")
_URL_KEYS = ("url", "link", "href", "uri", "source")
_NAMING_KEYS = frozenset({*_ID_KEYS, *_URL_KEYS, "title", "score", "rank", "position"})
_DEEPEST_ITEM = 4
_ARGUMENTS = 300  # characters of them stand beside a result
_LONGEST_ECHO = 6  # times the arguments' length, as when each character is escaped
_WORDS_OF_RECEIPT = 3  # such as "Final answer recorded"
_LABELLED = re.compile(r"^\[([^\[\]\s]{1,80})\]:?[ \t]", re.MULTILINE)


def given_sources(run: Run) -> list[Source]:
    """The run's own sources and its retrievers' documents."""
    retrieved = [doc for span in run.spans if span.is_agents for doc in span.documents or ()]
    return _merged([*(run.sources or ()), *retrieved])


def citable_sources(run: Run, settings: Settings) -> list[Source]:
    """The given sources, the search results that have an id or URL, and the pages fetched."""
    found = given_sources(run)
    for span in run.spans:
        if span.is_call and span.is_agents and not span.documents and not span.call_failed:
            found += _results(span) if is_search(span, settings) else _fetched(span)
    return _merged(found)


def tool_results(run: Run, settings: Settings) -> list[Source]:
    """Each call with what it returned or raised, but for those whose results can be cited."""
    calls = [
        (span.tool_name or span.name, span.tool_args, span.tool_error or span.tool_result)
        for span in _answered_calls(run)
        if span.call_failed or not (_results(span) if is_search(span, settings) else _fetched(span))
    ]
    if not any(span.is_call for span in run.spans):
        calls = [(c.name, c.input_parameters, c.output) for c in _listed_calls(run)]
    said = dict.fromkeys(
        (name or "tool", _as_text(given or ""), _as_text(result))
        for name, given, result in (calls if _answers_in_words(run) else ())
        if result not in (None, "")
    )
    counts = Counter[str]()
    sources = []
    for name, given, result in said:
        counts[name] += 1
        arguments = " ".join(given.replace('"', "").strip("{}").split())[:_ARGUMENTS]
        sources.append(Source(f"{name} #{counts[name]}", result, f"{name}({arguments}) ->"))
    return sources


def what_it_was_told(run: Run) -> list[Source]:
    """The system prompt and the user's words, less questions: to ask is not to say so."""
    told: dict[str, list[str]] = {"system": [], "user": []}
    for span in run.spans:
        if span.kind == "message" and span.agent_role in told and span.content:
            told[span.agent_role].append(span.content)
    told["user"] += [turn.content for turn in run.turns or () if turn.role == "user"]
    said = dict.fromkeys(
        s for text in (*told["user"], run.input or "") for s in split_sentences(text)
    )
    # A lone sentence is the request itself, which a verifier is given as the question.
    told["user"] = [s for s in said if not is_question(s)] if len(said) > 1 else []
    return [Source(role, "\n".join(dict.fromkeys(texts))) for role, texts in told.items() if texts]


def has_evidence(run: Run) -> bool:
    """Whether anything that starts a check is there. What it was told does not."""
    if run.sources or any(span.documents and not span.has_ids_alone for span in run.spans):
        return True
    return any(chain(_answered_calls(run), _listed_calls(run))) and _answers_in_words(run)


def _answered_calls(run: Run) -> Iterator[Span]:
    calls = (span for span in run.spans if span.is_call and span.is_agents and not span.documents)
    for span in calls:
        result = span.tool_error or span.tool_result
        if result and not _hands_in(run, span.tool_args, result):
            yield span


def _listed_calls(run: Run) -> Iterator[ToolCall]:
    for call in run.tools_called or ():
        if call.output not in (None, "") and not _hands_in(run, call.input_parameters, call.output):
            yield call


def _hands_in(run: Run, arguments: Any, result: Any) -> bool:
    """Whether the model gave the tool its answer, and got it back with a word or two at most."""
    longest = _LONGEST_ECHO * len(_as_text(arguments)) + 100 if arguments else -1
    if len(run.output or "") > longest or len(_as_text(result)) > longest:
        return False
    answer = _words(run.output)
    if not answer or not _holds(given := _words(arguments), answer):
        return False
    if not _holds(returned := _words(result), answer):
        return False
    if len(answer) <= _WORDS_OF_RECEIPT and given != answer:
        return False  # the tool chose among its arguments, as `max(3, 7)` does
    return len(set(returned) - set(given)) <= min(_WORDS_OF_RECEIPT, len(answer) // 2)


def _holds(words: list[str], part: list[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(words)} "


def _words(value: Any, depth: int = 0) -> list[str]:
    """Of its values, however JSON or Python wrote them."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            value = python_literal(value) or value
    if isinstance(value, dict | list) and depth <= _DEEPEST_ITEM:
        parts = value.values() if isinstance(value, dict) else value
        return [word for part in parts for word in _words(part, depth + 1)]
    return re.findall(r"\w+", str(value).casefold()) if isinstance(value, str | int | float) else []


def _answers_in_words(run: Run) -> bool:
    """A query or a record is made from tools' results, and says nothing about them."""
    answer = (run.output or "").lstrip()
    return bool(answer) and run.grader != "sql" and not answer.startswith(("{", "[{", '["'))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else masked_json(value).decode()


def is_search(span: Span, settings: Settings) -> bool:
    name = (span.tool_name or span.name or "").casefold()
    named = any(part.casefold() in name for part in settings.search.tools)
    return span.kind == "retriever" or (span.kind == "tool" and named)


def retrieved_nothing(run: Run, settings: Settings) -> bool:
    """Whether the run records that it had no sources, so that whatever it cites is invented."""
    searches = [span for span in run.spans if span.is_agents and is_search(span, settings)]
    return (run.sources == [] or bool(searches)) and all(
        span.documents == []
        or span.call_failed
        or (span.tool_result or "?").strip() in ("[]", "{}")
        for span in run.spans
        if span.is_call and span.is_agents
    )


def citations_of(run: Run, sources: list[Source]) -> tuple[Citations, SourceIds]:
    """The answer's citations, less the addresses that it only repeats from what it was given."""
    known = SourceIds(sources, run.gold_source_ids or ())
    citations = read_citations(run.output or "", known)
    strange = {id_ for id_ in citations.ids if is_url(id_) and not known.find(id_)}
    if strange:
        given = [run.input or "", *(source.text for source in sources)]
        repeated = set(filter(SourceIds((), distinct_urls(" ".join(given))).find, strange))
        citations.marks = [mark for mark in citations.marks if not repeated >= set(mark.ids)]
        citations.listed = [id_ for id_ in citations.listed if id_ not in repeated]
    return citations, known


def _merged(sources: list[Source]) -> list[Source]:
    """One source per id. Passages that share an id are parts of one document."""
    parts: dict[str, dict[str, Source]] = {}
    for source in sources:
        parts.setdefault(source.id, {}).setdefault(source.text, source)
    merged = []
    for by_text in parts.values():
        first = next(iter(by_text.values()))
        merged.append(Source(first.id, "\n".join(by_text), first.title, first.url))
    return merged


def _fetched(span: Span) -> list[Source]:
    url = span.tool_args.get("url") if isinstance(span.tool_args, dict) else None
    if span.tool_result and isinstance(url, str) and is_url(url):
        return [Source(url, span.tool_result, url=url)]
    return []


def _results(span: Span) -> list[Source]:
    result = span.tool_result or ""
    try:
        parsed = orjson.loads(result)
    except orjson.JSONDecodeError:
        printed = result.startswith(("[{'", "{'"))  # frameworks often log a result with `str`
        parsed = (printed and python_literal(result)) or result
    return list(_items_in_text(parsed) if isinstance(parsed, str) else _items(parsed, 0))


def _items(value: Any, depth: int) -> Iterator[Source]:
    if depth > _DEEPEST_ITEM or not isinstance(value, list | dict):
        return
    children = value.values() if isinstance(value, dict) else value
    item = _item(value) if isinstance(value, dict) else None
    if item is None or depth == 0:
        # A reply's envelope may have an id of its own, beside its list of results.
        lists = [child for child in children if item is None or isinstance(child, list)]
        if inner := [source for child in lists for source in _items(child, depth + 1)]:
            yield from inner
            return
    if item is not None:
        yield item


def _item(fields: dict[Any, Any]) -> Source | None:
    if isinstance(metadata := fields.get("metadata"), dict):
        fields = metadata | {key: value for key, value in fields.items() if key != "metadata"}
    id_ = next((str(fields[key]) for key in _ID_KEYS if fields.get(key) not in (None, "")), None)
    url = next((fields[key] for key in _URL_KEYS if is_url(str(fields.get(key)))), None)
    name = id_ or url
    if name is None:
        return None
    lines = [
        value if isinstance(value, str) and " " in value else f"{key}: {value}"
        for key, value in fields.items()
        if key not in _NAMING_KEYS and value not in (None, "")
    ]
    title = fields.get("title")
    return Source(name, "\n".join(lines), title if isinstance(title, str) else None, url)


def _items_in_text(text: str) -> Iterator[Source]:
    """Results as prose: passages that start with a [label], or paragraphs with an address."""
    _, *labelled = _LABELLED.split(text)
    for label, passage in zip(labelled[::2], labelled[1::2], strict=True):
        yield Source(label, passage.strip(), url=next(iter(distinct_urls(passage)), None))
    for paragraph in [] if labelled else text.split("\n\n"):
        several = len(distinct_urls(paragraph)) > 1
        yield from _by_address(paragraph.splitlines() if several else [paragraph])


def _by_address(lines: list[str]) -> Iterator[Source]:
    """Each address, with the lines from the address before it to the address after it."""
    places = [(at, urls[0]) for at, line in enumerate(lines) if (urls := distinct_urls(line))]
    bounds = [-1, *(at for at, _ in places), len(lines)]
    for index, (_, url) in enumerate(places):
        yield Source(url, "\n".join(lines[bounds[index] + 1 : bounds[index + 2]]), url=url)
