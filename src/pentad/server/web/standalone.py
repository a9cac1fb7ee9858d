"""A board, a comparison or a ranking as one HTML file, which needs no server, script or network."""

import base64
from collections.abc import Callable
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial

from markupsafe import Markup

from pentad.board.build import Board, build_board
from pentad.board.compare import Comparison
from pentad.board.ranking import Ranking
from pentad.server.web import words
from pentad.server.web.assets import asset
from pentad.server.web.templating import fill
from pentad.server.web.views.board_view import board_values
from pentad.server.web.views.compare_view import comparison_values
from pentad.server.web.views.ranking_view import ranking_values
from pentad.server.web.views.trends import period_for
from pentad.workspace import Workspace


def board_page(board: Board, workspace: Workspace, locale: str) -> str:
    if board.selection.production and board.by is None:
        by = period_for(workspace, board.selection)
        board = build_board(workspace.store, board.selection, workspace.settings, by=by)
    values = partial(board_values, workspace.store, board, None)
    return _page("board_body.html", board.batch, values, locale)


def comparison_page(
    comparison: Comparison, workspace: Workspace, detect: float | None, locale: str
) -> str:
    values = partial(comparison_values, comparison, workspace, linked=False, detect=detect)
    return _page("compare_body.html", f"{comparison.a} → {comparison.b}", values, locale)


def ranking_page(ranking: Ranking, locale: str) -> str:
    values = partial(ranking_values, ranking, linked=False)
    return _page("ranking_body.html", ", ".join(ranking.batches), values, locale)


def _page(
    body: str, title: str | None, values: Callable[[], dict[str, object]], locale: str
) -> str:
    language = words.preferred(locale)
    context = copy_context()
    context.run(words.language.set, language)
    styles = asset("css")
    frame = {"body": body, "title": title, "made": datetime.now(UTC), "styles": Markup(styles.text)}
    frame["styles_hash"] = base64.b64encode(styles.digest).decode()
    return fill("standalone.html", language, frame | context.run(values)).decode()
