"""Boards, comparisons and gates. `language` asks for a page that stands alone, too."""

from dataclasses import replace
from typing import Any, NamedTuple

from pentad.board.build import Board, build_board
from pentad.board.compare import Comparison
from pentad.board.gating import gate as gating
from pentad.board.ranking import Ranking, rank
from pentad.board.settling import Settlements, comparison_json
from pentad.board.unpaired import UnpairedComparison
from pentad.model.errors import InputError
from pentad.production.choice import Choice, compared, earlier
from pentad.server.commands import offered
from pentad.workspace import Workspace


class Boarded(NamedTuple):
    board: Board
    page: str | None


class Compared(NamedTuple):
    comparison: Comparison | UnpairedComparison
    settlements: Settlements
    as_json: dict[str, Any]  # which needs the samples
    page: str | None


class Ranked(NamedTuple):
    ranking: Ranking
    page: str | None


@offered("read")
def board(workspace: Workspace, *, choice: Choice, language: str | None) -> Boarded:
    choice = choice.resolved(workspace)
    selection = choice.selection(workspace)
    built = build_board(workspace.store, selection, workspace.settings, by=choice.by)
    if language is None:
        return Boarded(built, None)
    from pentad.server.web.standalone import board_page

    return Boarded(built, board_page(built, workspace, language))


@offered("read")
def compare(
    workspace: Workspace,
    *,
    choice: Choice,
    a: list[str],
    b: list[str],
    against: str | None,
    detect: float | None,
    language: str | None,
) -> Compared:
    comparison, page = compared(workspace, choice.resolved(workspace), a, b, against), None
    if language is not None:
        from pentad.server.web.standalone import comparison_page

        page = comparison_page(comparison, workspace, detect, language)
    settlements = Settlements.of(comparison, detect)
    return Compared(comparison, settlements, comparison_json(comparison, detect), page)


@offered("read")
def ranking(
    workspace: Workspace,
    *,
    choice: Choice,
    batches: list[str],
    on: str | None,
    detect: float | None,
    language: str | None,
) -> Ranked:
    selections = [replace(choice, batch=name).selection(workspace) for name in batches]
    ranked = rank(workspace.store, selections, on=on, detect=detect)
    if language is None:
        return Ranked(ranked, None)
    from pentad.server.web.standalone import ranking_page

    return Ranked(ranked, ranking_page(ranked, language))


@offered("read")
def gate(
    workspace: Workspace,
    *,
    choice: Choice,
    limits: list[gating.Limit],
    baseline: str | None,
    against: str | None,
    watch: list[str],
    allow_chance: bool,
) -> gating.GateResult:
    workspace.require_settled()
    selection, old = choice.named(workspace), None
    if selection.production and baseline is not None:
        wider = replace(choice, where=[baseline]).named(workspace)
        old = replace(wider, since=selection.since, until=selection.until)
    elif baseline is not None:
        old = replace(choice, batch=baseline).named(workspace)
    if against is not None:
        if not selection.production:
            raise InputError("--against is for --production. For a batch, give --baseline.")
        old, _ = earlier(old or selection, against)
    return gating.gate(
        workspace.store,
        selection,
        workspace.settings,
        limits=limits,
        baseline=old,
        watch=watch,
        allow_chance=allow_chance,
    )
