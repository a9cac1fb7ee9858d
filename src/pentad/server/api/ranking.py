"""Several batches, ranked."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.wire import Ok, Strict, api_router, ok

router = api_router("Batches")


class RankingQuery(Strict):
    batch: list[str] = Field(description="Once for each batch, from 2 to 20 times.")
    on: str | None = Field(None, description="A metric, in place of the pass rate.")
    detect: float | None = Field(None, description="The difference that matters, in points.")


@router.get("/api/ranking")
def rank_batches(
    query: Annotated[RankingQuery, Query()], workspace: CallerWorkspace
) -> Ok["shapes.figures.Ranking"]:
    """The batches that cannot be told from the best, and of those the cheapest and the fastest."""
    from pentad.board.ranking import rank

    selections = [workspace.batch_selection(name) for name in query.batch]
    return ok(rank(workspace.store, selections, on=query.on, detect=query.detect).to_json())
