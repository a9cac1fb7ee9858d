"""What spans say of their whole trace: its thread, user, tags, metadata and test case."""

from typing import Any

from pentad.formats.otlp import values
from pentad.formats.otlp.notes import notes_of
from pentad.model.run import EXTRAS, Run, Span, ToolCall

_EXTRA_FIELDS = frozenset(
    {"customer_id", "customer_name", "user_name", "thread_metadata", "thread_tags"}
    | {"test_case_id", "turn_id", "test_run_id"}
)
_READ_ELSEWHERE = frozenset({"raw_input", "raw_output", "release"})
# Many frameworks have only their metadata for these.
_IN_METADATA = {
    "thread_id": (
        *("thread_id", "session_id", "conversation_id", "threadId", "sessionId"),
        *("conversationId", "langfuse_session_id"),
    ),
    "user_id": ("user_id", "userId", "langfuse_user_id"),
}
_OWN_VERSION = ("strands-agents", "mcp-agent")  # each states itself as the service


def stated_by(noted: list[Any]) -> dict[str, Any]:
    """Where spans disagree about their trace, the first of these notes is right."""
    stated: dict[str, Any] = {}
    for notes in reversed(noted):
        stated.update(notes.get("trace", ()))
    return stated


def add_labels(run: Run, root: Span, stated: dict[str, Any]) -> None:
    extras = {}
    for name, value in stated.items():
        if name in _EXTRA_FIELDS:
            extras[name] = value
        elif name == "retrieval_context":
            run.sources = [values.source(place, None, text) for place, text in enumerate(value, 1)]
        elif name in ("tools_called", "expected_tools"):
            setattr(run, name, [ToolCall(**call) for call in value])
        elif name not in _READ_ELSEWHERE:
            setattr(run, name, value)

    if run.metadata is None:
        run.metadata = _metadata(root, run.spans)
    if run.metadata:
        _add_from_metadata(run, run.metadata)
    if release := stated.get("release") or _service_version(root):
        run.metadata = {"release": release} | (run.metadata or {})
    for span in run.spans:
        if span.attributes and (version := span.attributes.get("prompt_version")):
            run.metadata = {"prompt_version": version} | (run.metadata or {})
            break
    if extras:
        run.metadata = (run.metadata or {}) | {EXTRAS: extras}


def _metadata(root: Span, spans: list[Span]) -> dict[str, Any] | None:
    """The root's, or else that of the framework's outermost span."""
    framework = (
        s for s in spans if s.kind == "agent" or (s.kind == "other" and "dump" in notes_of(s))
    )
    for span in (root, next(filter(_has_metadata, framework), root)):
        if _has_metadata(span):
            return dict((span.attributes or {})["metadata"])
    return None


def _has_metadata(span: Span) -> bool:
    return span.attributes is not None and isinstance(span.attributes.get("metadata"), dict)


def _add_from_metadata(run: Run, metadata: dict[str, Any]) -> None:
    for field, keys in _IN_METADATA.items():
        if getattr(run, field) is None:
            setattr(run, field, next(filter(None, (_label(metadata.get(k)) for k in keys)), None))
    if run.tags is None and isinstance(tags := metadata.get("tags"), list):
        run.tags = values.texts(tags) or None


def _label(value: Any) -> str | None:
    is_label = type(value) in (str, int) and len(str(value)) <= values.LONGEST_LABEL
    return str(value) if is_label else None


def _service_version(root: Span) -> str | None:
    attributes = root.attributes or {}
    resource = attributes.get("resource")
    if not isinstance(resource, dict) or attributes.get("provider") in _OWN_VERSION:
        return None
    is_own = resource.get("service.name") in _OWN_VERSION
    return None if is_own else _label(resource.get("service.version"))
