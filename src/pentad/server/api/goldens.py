"""A golden as it comes in, and as it goes out."""

from dataclasses import replace
from typing import Any, Self

from pydantic import model_validator

from pentad.model.constraint import Many
from pentad.model.dataset import Golden, is_conversation
from pentad.model.records import stated
from pentad.model.run import Run
from pentad.server.api import replies
from pentad.server.api.case_input import WireCase
from pentad.server.api.parts import with_extras

# What a file can say of a task, and the wire cannot.
_NOT_ON_THE_WIRE = (
    *("task_id", "level", "hops", "grader", "database"),
    *("gold_source_ids", "facts", "needs_search"),
)
# What the wire shows only in part: sources lose their ids and titles, an object becomes text.
_SHOWN_AS = {
    "input": "input",
    "scenario": "scenario",
    "expected": "expectedOutput",
    "sources": "retrievalContext",
}
_KEPT_UNLESS_SENT = (
    *("tags", "source_file", "source_files", "custom_column_key_values"),
    *("name", "chatbot_role"),
)


class WireGolden(WireCase):
    """Single-turn with an `input`, or multi-turn with a `scenario`."""

    id: str | None = None
    finalized: bool | None = None
    source_file: str | None = None
    source_files: Many[str] | None = None
    custom_column_key_values: dict[str, str] | None = None

    @model_validator(mode="after")
    def _is_of_a_kind(self) -> Self:
        if self.input is None and self.scenario is None and not self.turns:
            raise ValueError("A golden needs an `input`, or a `scenario` if it is a conversation")
        return self

    def task(self) -> Run:
        run = self.model_copy(update={"custom_column_key_values": None, "comments": None}).run()
        run.metadata = with_extras(
            run.metadata,
            comments=self.comments,
            source_file=self.source_file,
            source_files=self.source_files,
            custom_columns=self.custom_column_key_values,
        )
        return run

    def in_place_of(self, old: Golden, finalized: bool | None) -> Golden:
        """So that pulling an imported task, editing and sending it back loses nothing."""
        shown = golden_reply(old)
        unsent = {
            name: shown.get(WireGolden.model_fields[name].validation_alias)  # type: ignore[arg-type]
            for name in _KEPT_UNLESS_SENT
            if getattr(self, name) is None
        }
        task = self.model_copy(update=unsent).task()
        sent = golden_reply(Golden(task))
        untouched = (name for name, key in _SHOWN_AS.items() if sent.get(key) == shown.get(key))
        kept = {name: getattr(old.task, name) for name in (*_NOT_ON_THE_WIRE, *untouched)}
        state = old.finalized if finalized is None else finalized
        return Golden(replace(task, **kept), state, old.id)


def golden_reply(golden: Golden) -> dict[str, Any]:
    task = golden.task
    of_its_kind: dict[str, Any]
    if is_conversation(task):
        of_its_kind = {
            "scenario": task.scenario or "",
            "expectedOutcome": task.expected_outcome,
            "userDescription": task.user_description,
            "chatbotRole": task.chatbot_role,
            "context": task.context,
            "turns": task.turns and list(map(replies.turn_reply, task.turns)),
        }
    else:
        of_its_kind = replies.evaluation_fields(task) | {
            "input": task.input or "",
            "actualOutput": task.output,
            "tokenCost": task.cost_usd,
            "inputTokenCount": task.input_tokens,
            "outputTokenCount": task.output_tokens,
        }
    return stated(
        id=golden.id,
        **of_its_kind,
        name=task.name,
        tags=task.tags,
        finalized=golden.finalized,
        additionalMetadata=replies.own_metadata(task),
        comments=replies.extra(task, "comments", str),
        sourceFile=replies.extra(task, "source_file", str),
        sourceFiles=replies.extra(task, "source_files", list),
        customColumnKeyValues=replies.extra(task, "custom_columns", dict),
    )
