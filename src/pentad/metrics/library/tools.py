"""Tool calls held against a list, with no judge."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator
from pydantic.alias_generators import to_snake

from pentad.metrics.registry import metric
from pentad.metrics.shapes.verdicts import share
from pentad.model.run import ToolCall
from pentad.model.score import Result, Scored

Fits = Callable[[ToolCall, ToolCall], bool]


def _parts_of_a_call(names: list[str]) -> list[str]:
    parts = [to_snake(name) for name in names]
    if not set(parts) <= {"input_parameters", "output"}:
        raise ValueError("it may hold input_parameters and output")
    return parts


@metric("Tool Correctness")
def tool_correctness(
    tools_called: list[ToolCall],
    expected_tools: list[ToolCall],
    *,
    evaluation_params: Annotated[
        Annotated[list[str], AfterValidator(_parts_of_a_call)] | None,
        "What must match besides the name: input_parameters, output or both.",
    ] = None,
    should_consider_ordering: Annotated[bool, "Count only calls in the expected order."] = False,
    should_exact_match: Annotated[
        bool, "Require the expected calls, in order, and no more."
    ] = False,
) -> Result:
    """The share of the expected tool calls that were made."""
    parts = evaluation_params or ()

    def fits(wanted: ToolCall, made: ToolCall) -> bool:
        pairs = ((getattr(wanted, part), getattr(made, part)) for part in parts)
        return wanted.name == made.name and all(a is None or _same(a, b) for a, b in pairs)

    if not expected_tools:
        return Scored(not tools_called, f"No call was expected; {len(tools_called)} were made.")
    in_order = should_consider_ordering or should_exact_match
    made = (_in_order if in_order else _in_any_order)(expected_tools, tools_called, fits)
    rows = [
        {"item": call.name, "verdict": "made" if place in made else "missed"}
        for place, call in enumerate(expected_tools)
    ]
    missed = dict.fromkeys(row["item"] for row in rows if row["verdict"] == "missed")
    reason = f"{len(made)} of {len(expected_tools)} expected calls are among the "
    reason += f"{len(tools_called)} made." + (f" Missed: {', '.join(missed)}." if missed else "")
    if should_exact_match:
        return Scored(len(made) == len(expected_tools) == len(tools_called), reason, rows)
    return Scored(len(made) / len(expected_tools), reason, rows)


def _same(one: Any, other: Any) -> bool:
    return bool(one == other or _parsed(one) == _parsed(other))


def _parsed(value: Any) -> Any:
    """Logs keep arguments and results as JSON text, and test cases as objects."""
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        return value


def _in_any_order(wanted: Sequence[ToolCall], made: Sequence[ToolCall], fits: Fits) -> set[int]:
    """The places of the wanted calls that were made. One call stands for one of them only."""

    def vagueness(place: int) -> int:
        return (wanted[place].input_parameters is None) + (wanted[place].output is None)

    unused, found = list(made), set()
    for place in sorted(range(len(wanted)), key=vagueness):
        match = next((at for at, call in enumerate(unused) if fits(wanted[place], call)), None)
        if match is not None:
            del unused[match]
            found.add(place)
    return found


def _in_order(wanted: Sequence[ToolCall], made: Sequence[ToolCall], fits: Fits) -> set[int]:
    """The longest common subsequence. Each cell holds the places that it matched, as bits."""
    best = [0] * (len(made) + 1)
    for place, call in enumerate(wanted):
        above, best = best, [0]
        for at, other in enumerate(made):
            if fits(call, other):
                best.append(above[at] | 1 << place)
            else:
                best.append(max(above[at + 1], best[at], key=int.bit_count))
    return {place for place in range(len(wanted)) if best[-1] >> place & 1}


def _has_a_list(arguments: Mapping[str, Any]) -> None:
    if arguments["allowed_tools"] is None and not arguments["denied_tools"]:
        raise ValueError("it needs the argument 'allowed_tools' or 'denied_tools'.")


@metric("Tool Permission", threshold=1.0, check=_has_a_list)
def tool_permission(
    tools_called: list[ToolCall],
    *,
    allowed_tools: Annotated[list[str] | None, "The only tools that may be called."] = None,
    denied_tools: Annotated[list[str] | None, "Tools that must never be called."] = None,
) -> Result:
    """The share of tool calls that were permitted."""

    def row(name: str) -> dict[str, str]:
        if name in (denied_tools or ()) or (
            allowed_tools is not None and name not in allowed_tools
        ):
            return {"item": name, "verdict": "forbidden", "reason": f"{name} is not permitted."}
        return {"item": name, "verdict": "permitted"}

    return share([row(call.name) for call in tools_called], "tool calls", ("permitted",))
