"""The fields of a case that a G-Eval or a DAG node asks to see."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pydantic.alias_generators import to_snake

from pentad.metrics.shapes.shown import show_calls, show_turn
from pentad.model.case import FIELD_ALIASES, Case
from pentad.model.errors import did_you_mean
from pentad.model.score import Skipped

_SINGLE_TURN = (
    "input",
    "actual_output",
    "expected_output",
    "context",
    "retrieval_context",
    "tools_called",
    "expected_tools",
    "metadata",
    "tags",
)
_OF_A_CONVERSATION = ("scenario", "expected_outcome", "chatbot_role", "user_description", "context")
_OF_A_TURN = ("role", "content", "turns", "retrieval_context", "tools_called", "metadata")
_MULTI_TURN = (*_OF_A_TURN, *_OF_A_CONVERSATION, "tags")
WIRE_NAMES = {ours: theirs for theirs, ours in FIELD_ALIASES.items()}


@dataclass(frozen=True, slots=True)
class View:
    """Fields under DeepEval's names, since that is what people's criteria call them."""

    names: tuple[str, ...]
    multi_turn: bool
    turn_window: tuple[int, int] | None = None  # the first and last turn, counted from 0

    @property
    def needs(self) -> tuple[str, ...]:
        if self.multi_turn:
            return ("turns", *(name for name in self.names if name not in _OF_A_TURN))
        return tuple(FIELD_ALIASES.get(name, name) for name in self.names)

    def of(self, case: Case) -> dict[str, object]:
        shown: dict[str, object] = {}
        for name in self.needs:
            value = getattr(case, name)
            if name == "turns":
                first, last = self.turn_window or (0, len(value))
                value = [show_turn(turn, self.names) for turn in value[first : last + 1]]
            elif name in ("tools_called", "expected_tools"):
                value = show_calls(value)
            shown[WIRE_NAMES.get(name, name)] = value
        if "metadata" in self.names:
            shown["metadata"] = case.metadata
        return shown

    def lacks(self, case: Case) -> Skipped | None:
        """What a conversation lacks that its having turns does not show."""
        turns = case.turns or []
        if self.turn_window and self.turn_window[0] >= len(turns):
            first = self.turn_window[0]
            return Skipped(f"The conversation ends before turn {first}, counting from 0.")
        for name in ("retrieval_context", "tools_called") if self.multi_turn else ():
            if name in self.names and all(getattr(turn, name) is None for turn in turns):
                return Skipped(f"No turn of the conversation has {name}.", missing_field=True)
        return None


def view_of(
    params: Iterable[str], multi_turn: bool, turn_window: tuple[int, int] | None = None
) -> View:
    """From names in camel or snake case. Raises ValueError for one that is not a field."""
    known: Sequence[str] = _MULTI_TURN if multi_turn else _SINGLE_TURN
    names = []
    for param in params:
        name = to_snake(param.strip().replace(" ", "_"))
        name = WIRE_NAMES.get(name, name)
        if name not in known:
            kind = "multi-turn" if multi_turn else "single-turn"
            raise ValueError(
                f"'{param}' is no field of a {kind} case.{did_you_mean(name, known)} "
                f"The fields are {', '.join(known)}."
            )
        names.append(name)
    return View(tuple(dict.fromkeys(names)), multi_turn, turn_window)
