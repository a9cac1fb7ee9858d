"""`pentad metrics`: what a collection can name."""

from typing import Annotated

import typer

from pentad.cli.options import Json
from pentad.cli.terminal.output import TerminalProgress, console, print_json, print_table
from pentad.metrics.definition import Argument, Metric
from pentad.metrics.registry import all_metrics, broken_plugins, find_metric
from pentad.model.case import as_text
from pentad.text.terminal import printable


def metrics(
    name: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]", help="One metric, in full.")
    ] = None,
    json: Json = False,
) -> None:
    """List the metrics, or show what one needs and takes."""
    if name:
        found = find_metric(" ".join(name))  # so that a name of several words needs no quotes
        print_json(found.to_json()) if json else _show(found)
        return
    for why in broken_plugins().values():
        TerminalProgress().say(f"The plugin {why}")
    if json:
        print_json([each.to_json() for each in all_metrics()])
        return
    rows = [(each.name, each.axis, _turns(each), _judge(each)) for each in all_metrics()]
    print_table(("metric", "axis", "turns", "judge"), rows)
    TerminalProgress().say("`pentad metrics NAME` shows what one needs and takes.")


def _turns(metric: Metric) -> str:
    return "multi" if metric.multi_turn else "single"


def _judge(metric: Metric) -> str:
    if metric.judged:
        return "LLM or local" if metric.verified else "LLM"
    return "verifier" if metric.verified else "none"


def _show(metric: Metric) -> None:
    facts = {
        "axis": metric.axis,
        "turns": _turns(metric),
        "judge": _judge(metric),
        "needs": ", ".join(metric.needs),
        "also reads": ", ".join(metric.uses),
        "threshold": f"{metric.threshold:g}",
        "version": metric.version,
    }
    lines = [metric.name, metric.description, ""]
    lines += [f"{label:<12}{value}" for label, value in facts.items() if value]
    console().print(printable("\n".join(lines)))
    if metric.arguments:
        console().print()
        print_table(("argument", "type", "default", "meaning"), map(_cells, metric.arguments))


def _cells(argument: Argument) -> list[str]:
    default = "" if argument.default is None else as_text(argument.default)
    kind = " | ".join(map(str, argument.choices)) or argument.type
    return [argument.name, kind, "required" if argument.required else default, argument.help]
