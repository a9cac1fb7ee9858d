"""A gate, for a CI job with no Python."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.batches import Chosen
from pentad.server.api.wire import Ok, api_router, ok

router = api_router("Batches")


class GateQuery(Chosen):
    min: list[str] = Field([], description="Once for each limit, such as `pass_at_1=0.8`.")
    max: list[str] = Field([], description="Likewise, such as `error_rate=1%`.")
    baseline: str | None = Field(None, description="A batch, or with `production` a condition.")
    against: str | None = Field(None, description="`previous`: as long a time before `since`.")
    watch: list[str] = Field([], description="Hold only these against the baseline.")
    allow_chance: bool = False


@router.get("/api/gate")
def gate(
    query: Annotated[GateQuery, Query()], workspace: CallerWorkspace
) -> Ok["shapes.figures.Gate"]:
    """As `pentad gate --json`, with its two reports. A gate that fails is a 200: read `passed`."""
    from pentad.board.gating import gate_reports
    from pentad.board.gating.gate import parse_limit
    from pentad.server.commands import figures

    limits = [parse_limit("min", text) for text in query.min]
    limits += [parse_limit("max", text) for text in query.max]
    asked = query.model_dump(include={"baseline", "against", "watch", "allow_chance"})
    result = figures.gate(workspace, choice=query.typed, limits=limits, **asked)
    junit, markdown = gate_reports.junit_xml(result).decode(), gate_reports.markdown(result)
    return ok(result.to_json() | {"junit": junit, "markdown": markdown})
