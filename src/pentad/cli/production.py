"""`pentad score` and `pentad rules`: collections applied to production traffic."""

import asyncio
from contextlib import closing
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, cast

import typer

from pentad.board.wording import shown
from pentad.cli import options
from pentad.cli.options import OPENED, flag, option
from pentad.cli.terminal.output import console, print_json, print_list
from pentad.metric_collections.stored import list_collections, resolve_collection
from pentad.model.errors import PentadError
from pentad.model.records import stated
from pentad.model.rule import NOUNS, Rule
from pentad.model.run import SpanType
from pentad.model.score import Target
from pentad.production import offline
from pentad.production.filters import parse_filter
from pentad.production.rules import delete_rule, get_rule, list_rules, recent_matches, store_rule
from pentad.production.window import parse_window
from pentad.text.terminal import printable
from pentad.workspace import Workspace

rules = typer.Typer(help="Choose which arriving traffic is scored.", no_args_is_help=True)


class ItemKind(StrEnum):
    traces = "traces"
    spans = "spans"
    threads = "threads"

    @property
    def target(self) -> Target:
        return "run" if self is ItemKind.traces else "span" if self is ItemKind.spans else "thread"


What = Annotated[ItemKind, typer.Argument(case_sensitive=False, help="What to score.")]
OfType = Annotated[
    str | None, option("TYPE", "llm, agent, retriever, tool or span.", "--span-type")
]
Overwrite = Annotated[bool, flag("--overwrite", "Also replace scores that came from elsewhere.")]
RuleName = Annotated[str, typer.Argument(help="The rule's name.")]
_IN_WHERE = "--where {line!r}"


def score(
    what: What,
    collection: Annotated[str, option("NAME_OR_FILE", "What to apply.")],
    since: options.Since = None,
    until: options.Until = None,
    environment: options.Environment = None,
    where: options.Where = None,
    span_type: OfType = None,
    overwrite: Overwrite = False,
    dry_run: Annotated[bool, flag("--dry-run", "Only count and estimate.")] = False,
    db: options.Db = None,
    project: options.Project = None,
    judge: options.Judge = None,
    verifier: options.Verifier = None,
    json: options.Json = False,
) -> None:
    """Apply a collection to stored traces, spans or threads, with no sampling."""
    start, end = parse_window(since, until)
    workspace = options.workspace(db, project, judge=judge, verifier=verifier)
    with closing(workspace.store):
        sweep = offline.Sweep(
            collection=resolve_collection(workspace, collection),
            target=what.target,
            span_type=span_type and span_type.upper(),
            filters=parse_filter(where or (), what.target, _IN_WHERE),
            overwrite=overwrite,
            environment=environment,
            since=start,
            until=end,
        )
        if dry_run:
            matched, expected = offline.estimate_sweep(workspace, sweep)
            counted = {"matched": matched, "judges": expected.usage}
            said = f"Matching {what}: {matched:,}. {expected}"
            return print_json(counted) if json else print(printable(said))
        swept = asyncio.run(offline.run_sweep(workspace, sweep))
    cost_usd, first_error = swept.usage.cost_usd, next(iter(swept.why_errors), None)
    if json:
        counts = {"scored": swept.scored, "skipped": swept.skipped, "errors": swept.errors}
        print_json(
            {"matched": swept.matched, **counts, "first_error": first_error, "cost_usd": cost_usd}
        )
    else:
        cost = "unknown" if cost_usd is None else shown(cost_usd, "usd")
        console().print(
            f"Matching {what}: {swept.matched:,}. New scores: {swept.scored:,}; "
            f"skipped: {swept.skipped:,}; errors: {swept.errors:,}; cost: {cost}.",
            soft_wrap=True,
        )
    if swept.errors:
        raise PentadError(f"Run this again to retry the errors. The first: {first_error}")


@rules.command()
def create(
    name: RuleName,
    what: What,
    collection: Annotated[str, option("NAME", "A stored or built-in one.")],
    sample_rate: Annotated[float, typer.Option(help="The share to score, from 0 to 1.")] = 1.0,
    where: options.Where = None,
    span_type: OfType = None,
    idle: Annotated[int | None, option("SECONDS", "How long a thread must be idle.")] = None,
    overwrite: Overwrite = False,
    db: options.Db = None,
    project: options.Project = None,
) -> None:
    """Score what arrives from now on."""
    rule = Rule(
        name=name,
        target=what.target,
        collection_id=collection,
        sample_rate=sample_rate,
        span_type=cast(SpanType | None, span_type),
        filters=parse_filter(where or (), what.target, _IN_WHERE),
        idle_seconds=idle,
        overwrite=overwrite,
    )
    workspace = options.workspace(db, project)
    with closing(workspace.store):
        rule = store_rule(workspace, rule)
        matched, recent = recent_matches(workspace, rule)
    print(f"Rule '{rule.name}' applies from now on.")
    print(f"Recent {what} that match: {matched:,} of {recent:,}.")


@rules.command("list")
def list_(workspace: Workspace = OPENED, json: options.Json = False) -> None:
    """List the rules, newest first."""
    found, names = list_rules(workspace), {c.id: c.name for c in list_collections(workspace)}
    print_list(
        found,
        json,
        lambda rule: {
            "name": rule.name,
            "scores": f"{rule.span_type or ''} {NOUNS[rule.target]}s".strip(),
            "with": names.get(rule.collection_id),
            "rate": f"{rule.sample_rate * 100:g}%" if rule.enabled else "off",
            "where": rule.filters.on_one_line() if rule.filters else "",
        },
        "There is no rule yet. `pentad rules create` makes one.",
    )


@rules.command()
def edit(
    name: RuleName,
    enabled: Annotated[bool | None, typer.Option("--on/--off", help="Switch it.")] = None,
    sample_rate: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    workspace: Workspace = OPENED,
) -> None:
    """Switch a rule on or off, or change its rate. This also applies to what it has queued."""
    changes = stated(enabled=enabled, sample_rate=sample_rate)
    rule = store_rule(workspace, replace(get_rule(workspace, name), **changes))
    state = "on" if rule.enabled else "off"
    print(f"Rule '{rule.name}' is {state}, at {rule.sample_rate * 100:g}%.")


@rules.command()
def delete(name: RuleName, workspace: Workspace = OPENED) -> None:
    """Delete a rule. Its scores stay."""
    print(f"Rule '{delete_rule(workspace, name).name}' is deleted.")
