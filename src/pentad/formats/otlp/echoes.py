"""A call that has two spans counts once: two tracers or layers saw it, or one books it again."""

from collections import Counter
from itertools import accumulate

from pentad.formats.otlp.conventions.anthropic import RESPONSE_ID
from pentad.formats.otlp.notes import change, end_of, fill, notes_of, start_of
from pentad.model.run import USAGE_FIELDS, Span

_INSTANT_MS = 5
_LOOKED_BACK = 16  # model calls, so that the work stays linear


def drop_wrapper(model: Span, children: list[Span]) -> None:
    """A span that names a model is no call if agents run under it, or calls that add up to it."""
    calls = [span.tokens or 0 for span in children if span.kind == "llm"]
    is_sum = len(calls) > 1 and all(calls) and sum(calls) == model.tokens
    if is_sum or any(span.kind == "agent" for span in children):
        # What it gives as a reply may be the whole talk.
        change(model, kind="other", content=model.content if is_sum else None)


def drop_layer(outer: Span, within: list[Span]) -> None:
    """A framework may trace each layer that a call passes through, under the call's name.

    `within` are the spans of its kind that have at most plain steps between it and them.
    """
    inner = within[0]
    if outer.kind == "llm":
        is_echo = len(within) == 1 and inner.kind == "llm" and inner.parent_id == outer.span_id
        is_sum = not outer.tokens or outer.tokens == sum(span.tokens or 0 for span in within)
        has_prompt = any(span.input or span.kind == "other" for span in within)  # or is a layer
        tells_less = outer.input is None and (has_prompt or not any(_fullness(outer)))
        if is_sum and tells_less and not is_echo and inner.overhead == outer.overhead:
            fill(inner, model_name=outer.model_name if len(within) == 1 else None)
            change(outer, kind="other", content=None)
    elif outer.kind == "tool" and len(within) == 1 and _is_one_tool_call(outer, inner):
        fill(outer, tool_args=inner.tool_args)
        if outer.tool_result is None and outer.tool_error is None:
            fill(outer, tool_result=inner.tool_result, tool_error=inner.tool_error)
        change(inner, kind="other", error=inner.tool_error, tool_error=None, tool_result=None)
    elif outer.kind == "retriever" and len(within) == 1 and _is_one_search(outer, inner):
        change(inner, kind="other", tool_result=None)


def _is_one_search(outer: Span, inner: Span) -> bool:
    """A retriever that filters or reranks another's documents has others than it."""
    is_same = outer.documents is not None and inner.documents in (None, outer.documents)
    return is_same and inner.tool_error is None and inner.metric_collection is None


def _is_one_tool_call(outer: Span, inner: Span) -> bool:
    """A tool that calls itself does so with other arguments."""
    ids = {span.call_id for span in (outer, inner) if span.call_id != span.span_id}
    is_alike = outer.tool_args is None or inner.tool_args in (None, outer.tool_args)
    is_same = outer.tool_name == inner.tool_name and len(ids) < 2 and is_alike
    return is_same and inner.metric_collection is None


def drop_events(parent: Span, children: list[Span]) -> None:
    """Some tracers send each event of a call, such as a stream's chunk, as a span of its kind."""
    for span in children:
        if span.latency_ms == 0 and span.kind == parent.kind and parent.latency_ms:
            has_outcome = span.tokens or span.content or span.tool_result or span.documents
            if not has_outcome and span.kind != "other":
                change(span, kind="other")


def drop_echoes(models: list[Span]) -> list[Span]:
    """Of `models`, in order of starting, those that remain. An echo becomes a plain step."""
    by_id = {span.span_id: span for span in models}
    for span in models:
        if span.name != models[0].name or span.parent_id in by_id:
            break
    else:
        return models  # as is usual, one tracer saw them all
    children = Counter(span.parent_id for span in models)
    kept: dict[str | None, Span] = {}  # for each span, the one that stands for its call
    matched: set[tuple[str | None, str | None]] = set()  # a tracer sees a call only once
    calls: list[Span] = []
    for span in models:
        earlier = calls[: -_LOOKED_BACK - 1 : -1]
        if _is_tally(span, earlier):
            _drop_tally(span, [one for one in earlier if one.kind == "llm"])
            continue
        calls.append(span)
        if outer := by_id.get(span.parent_id):
            is_same = children[outer.span_id] == 1 and outer is not span
            both_failed = bool(outer.error and span.error)  # each may count a broken stream its way
            is_same = is_same and (both_failed or _agree(outer, span) or _have_one_id(outer, span))
            outer = outer if is_same else None
        else:
            free = (one for one in earlier if (one.span_id, span.name) not in matched)
            outer = next((one for one in free if _is_beside(one, span)), None)
        if outer is None or span.span_id in kept:  # the latter in a cycle of parents
            continue
        matched.add((outer.span_id, span.name))
        other = kept.get(outer.span_id, outer)
        fuller, echo = (span, other) if _fullness(span) > _fullness(other) else (other, span)
        if echo.metric_collection is None:
            kept[span.span_id] = kept[outer.span_id] = fuller
            if echo is span and _usage(span) and _have_one_id(fuller, span):
                _correct(fuller, by=span)
            _fold(echo, fuller)
    return [span for span in models if span.kind == "llm"]


def _is_tally(span: Span, earlier: list[Span]) -> bool:
    """Whether it only books usage: it has no text, and is over far too soon to be a call."""
    took = span.latency_ms
    if took is None or took > _INSTANT_MS or span.input or span.content or not span.tokens:
        return False
    return any(one.name != span.name and (one.latency_ms or 0) > 10 * took for one in earlier)


def _drop_tally(tally: Span, latest_first: list[Span]) -> None:
    """Its usage stays only where it is not that of one traced call, or of the last few."""
    sizes = [one.tokens or 0 for one in latest_first]
    if tally.tokens in sizes:
        _fold(tally, latest_first[sizes.index(tally.tokens)])
    elif tally.tokens in [*accumulate(sizes)]:
        change(tally, kind="other", **dict.fromkeys(USAGE_FIELDS))
    elif sizes[:1] == [0] and latest_first[0].error is None:
        _fold(tally, latest_first[0])
    else:
        change(tally, kind="other")


def _fullness(span: Span) -> tuple[bool, ...]:
    notes = notes_of(span)
    dumps = notes.get("dump", ())
    has_reply = bool(span.content) and "output" not in dumps
    return "calls" in notes, has_reply, bool(span.input) and "input" not in dumps


def _fold(echo: Span, fuller: Span) -> None:
    usage = {name: getattr(echo, name) for name in USAGE_FIELDS}
    told = {"input": echo.input} if _fullness(echo)[2] else {}
    fill(fuller, model_name=echo.model_name, **told, **usage)
    change(echo, kind="other", **dict.fromkeys(usage))


def _correct(outer: Span, by: Span) -> None:
    """The inner span is the client's, which read the provider's own count."""
    if outer.output_tokens not in (None, by.output_tokens):
        tokens = (outer.input_tokens or 0) + (by.output_tokens or 0)
        change(outer, output_tokens=by.output_tokens, tokens=tokens)


def _have_one_id(outer: Span, inner: Span) -> bool:
    """A cache or a stand-in gives an id again, but not to another tracer at the same time."""
    if outer.name == inner.name:
        return False
    if "twin" in notes_of(outer) and "twin" in notes_of(inner):
        return True
    ids = [(span.attributes or {}).get(RESPONSE_ID) for span in (outer, inner)]
    return (
        bool(ids[0]) and ids[0] == ids[1] and start_of(inner) <= (end_of(outer) or start_of(outer))
    )


def _reply(span: Span) -> tuple[str, list[str]] | None:
    has_calls, has_reply, _ = _fullness(span)
    if has_calls:
        return "", [call["name"] for call in notes_of(span)["calls"]]
    return ((span.content or "").strip(), []) if has_reply else None


def _usage(span: Span) -> tuple[int | None, int | None] | None:
    return (span.input_tokens, span.output_tokens) if span.output_tokens else None


def _agree(one: Span, other: Span) -> bool:
    """Whether nothing that both tell differs."""
    if one.tokens and other.tokens and one.tokens != other.tokens:
        return False
    if (usage := _usage(one)) and _usage(other):
        return usage == _usage(other)
    return None in (_reply(one), _reply(other)) or _reply(one) == _reply(other)


def _is_beside(outer: Span, inner: Span) -> bool:
    """Calls that merely run at one time have one tracer's name, or differ in what came of them."""
    if _have_one_id(outer, inner):
        return True
    ends = end_of(outer), end_of(inner)
    if outer.name == inner.name or ends[0] is None or ends[1] is None or ends[0] < ends[1]:
        return False
    models = outer.model_name or "", inner.model_name or ""
    if min(models, key=len) not in max(models, key=len) or outer.agent_name != inner.agent_name:
        return False
    if outer.error and inner.error:
        return not (outer.input and inner.input) or outer.input == inner.input
    replies = _reply(outer), _reply(inner)
    if None not in replies:
        return replies[0] == replies[1] and _agree(outer, inner)
    return _usage(outer) is not None and _usage(outer) == _usage(inner)
