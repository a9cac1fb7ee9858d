"""Annotations. /v1 says `rating` and `type`, and /v2 `value` and `fieldType`."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import AliasChoices, Field

from pentad.model.annotation import Annotation, FieldType
from pentad.model.errors import InputError
from pentad.model.records import stated
from pentad.production.wanted import queue_rated
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.once import Once
from pentad.server.api.parts import Text
from pentad.server.api.queries import ListQuery
from pentad.server.api.replies import annotation_reply
from pentad.server.api.wire import BOTH, Id, Ok, Wire, api_router, ok
from pentad.store.engine.database import Tx
from pentad.store.review import annotations
from pentad.store.runs.listing import run_id_of_span

router = api_router("Annotations")

ONE = f"{BOTH}/annotations/{{annotation_id}}"


class Remark(Wire):
    value: Any = Field(None, validation_alias=AliasChoices("value", "rating"))
    field_type: FieldType | None = Field(None, validation_alias=AliasChoices("fieldType", "type"))
    name: Id | None = None
    explanation: str | None = None
    expected_output: Text | None = None
    expected_outcome: Text | None = None

    def applied_to(self, annotation: Annotation) -> Annotation:
        on_thread = annotation.thread_id is not None
        if (self.expected_output if on_thread else self.expected_outcome) is not None:
            raise InputError(
                "`expectedOutput` is for a trace or a span, and `expectedOutcome` for a thread."
            )
        changed = stated(
            value=self.value,
            field_type=self.field_type,
            name=self.name,
            explanation=self.explanation,
            expected=self.expected_outcome if on_thread else self.expected_output,
        )
        return replace(annotation, **changed)


class NewRemark(Remark):
    trace_uuid: Id | None = None
    span_uuid: Id | None = None
    thread_id: Id | None = None
    user_id: Id | None = None


@router.post(f"{BOTH}/annotations")
def create_annotation(body: NewRemark, workspace: CallerWorkspace, once: Once) -> Ok[shapes.Id]:
    """On one stored trace, span or thread. A test case's id serves as `traceUuid`."""
    if [body.trace_uuid, body.span_uuid, body.thread_id].count(None) != 2:
        raise InputError("Name one target: `traceUuid`, `spanUuid` or `threadId`.")
    project_id, span_id = workspace.project_id, body.span_uuid

    def create(tx: Tx) -> Ok[Any]:
        blank = Annotation(
            value=None,
            run_id=run_id_of_span(tx, project_id, span_id) if span_id else body.trace_uuid,
            span_id=span_id,
            thread_id=body.thread_id,
            user_id=body.user_id,
            author=workspace.author,
        )
        (made,) = annotations.add_annotations(tx, project_id, [body.applied_to(blank)])
        queue_rated(tx, project_id, [blank.run_id])
        return ok({"id": made})

    return once.write(create)


class AnnotationQuery(ListQuery):
    sort_by: Literal["createdAt"] = "createdAt"
    ascending: bool = False
    trace_uuid: str | None = None
    span_uuid: str | None = None
    thread_id: str | None = None
    field_type: FieldType | None = None
    type: FieldType | None = None


@router.get(f"{BOTH}/annotations")
def list_annotations(
    query: Annotated[AnnotationQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.traces.Annotations]:
    """Those of one target may be of any age."""
    target = stated(run_id=query.trace_uuid, span_id=query.span_uuid, thread_id=query.thread_id)
    not_its_spans = {"span_id": None} if query.trace_uuid else {}
    equal = not_its_spans | target | stated(field_type=query.field_type or query.type)
    period = (query.start, query.end) if target else query.period
    with workspace.store.read() as tx:
        page = annotations.list_annotations(tx, workspace.project_id, query.paging, period, equal)
    return ok(query.reply("annotations", page.of(annotation_reply)) | {"total": page.total})


@router.get(ONE)
def get_annotation(annotation_id: str, workspace: CallerWorkspace) -> Ok[shapes.traces.Annotation]:
    with workspace.store.read() as tx:
        found = annotations.find_annotation(tx, workspace.project_id, annotation_id)
    return ok(annotation_reply(found))


@router.put(ONE)
def update_annotation(
    annotation_id: str, body: Remark, workspace: CallerWorkspace
) -> Ok[shapes.Id]:
    """What is left out stays."""
    with workspace.store.write() as tx:
        found = annotations.find_annotation(tx, workspace.project_id, annotation_id)
        changed = replace(body.applied_to(found), author=workspace.author)
        annotations.update_annotation(tx, workspace.project_id, changed)
        queue_rated(tx, workspace.project_id, [found.run_id])
    return ok({"id": found.id})


@router.delete(ONE)
def delete_annotation(annotation_id: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    with workspace.store.write() as tx:
        annotations.delete_annotation(tx, workspace.project_id, annotation_id)
    return ok({"id": annotation_id})
