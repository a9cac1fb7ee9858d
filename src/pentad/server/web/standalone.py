"""A board, a comparison or a ranking as one HTML file, which needs no server, script or network."""

import base64
import os
from collections.abc import Callable
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from markupsafe import Markup

from pentad.board.build import Board, build_board
from pentad.board.compare import Comparison
from pentad.board.ranking import Ranking
from pentad.formats.runs.export import whole_file
from pentad.server.web import words
from pentad.server.web.assets import asset
from pentad.server.web.templating import fill
from pentad.server.web.views.board_view import board_values
from pentad.server.web.views.compare_view import comparison_values
from pentad.server.web.views.ranking_view import ranking_values
from pentad.server.web.views.trends import period_for
from pentad.workspace import Workspace


def write_board(path: Path, board: Board, workspace: Workspace) -> None:
    if board.selection.production and board.by is None:
        by = period_for(workspace, board.selection)
        board = build_board(workspace.store, board.selection, workspace.settings, by=by)
    values = partial(board_values, workspace.store, board, None)
    _write(path, workspace, "board_body.html", board.batch, values)


def write_comparison(
    path: Path, comparison: Comparison, workspace: Workspace, detect: float | None = None
) -> None:
    values = partial(comparison_values, comparison, workspace, linked=False, detect=detect)
    _write(path, workspace, "compare_body.html", f"{comparison.a} → {comparison.b}", values)


def write_ranking(path: Path, ranking: Ranking, workspace: Workspace) -> None:
    values = partial(ranking_values, ranking, linked=False)
    _write(path, workspace, "ranking_body.html", ", ".join(ranking.batches), values)


def _write(
    path: Path,
    workspace: Workspace,
    body: str,
    title: str | None,
    values: Callable[[], dict[str, object]],
) -> None:
    """In the language of the shell's locale."""
    language = words.preferred(os.environ.get("LC_ALL") or os.environ.get("LANG", ""))
    context = copy_context()
    context.run(words.language.set, language)
    styles = asset("css")
    frame = {"body": body, "title": title, "made": datetime.now(UTC), "styles": Markup(styles.text)}
    frame["styles_hash"] = base64.b64encode(styles.digest).decode()
    page = fill("standalone.html", language, frame | context.run(values))
    with whole_file(path) as file:
        file.write(page)
    workspace.progress.say(f"Wrote {path}.")
