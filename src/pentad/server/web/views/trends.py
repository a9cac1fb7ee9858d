"""A board's figures over time, with marks where something was deployed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pentad.board.build import Board
from pentad.board.deployments import Deployment
from pentad.board.groups import PERIOD_SECONDS
from pentad.board.regression import Regression
from pentad.board.sample import Estimate
from pentad.figures.figure import Unit, all_figures
from pentad.model.selection import Selection
from pentad.server.web.links import url
from pentad.server.web.views.board_charts import MOST_METRICS
from pentad.server.web.views.charts import Chart, Point, Scale, Series, from_zero, reach
from pentad.server.web.words import _
from pentad.store.engine.paging import Paging
from pentad.store.rollups.kept import hours_of_much_traffic
from pentad.store.runs.listing import list_runs
from pentad.workspace import Workspace

HOURLY_UP_TO = timedelta(days=3)
DAILY_UP_TO = timedelta(days=1000)
_QUALITY = ("pass_at_1", "claim_verified_rate", "user_rating")
_HEALTH = ("error_rate", "p95_latency", "avg_cost")


def period_for(workspace: Workspace, selection: Selection) -> str | None:
    """The one that suits the time that the traces span; none if a wrong clock makes that ages."""
    with workspace.store.read() as tx:
        # To find the first and the last of the few that a filter leaves could take long.
        if hours_of_much_traffic(tx, selection):
            selection = replace(selection, filters=())
        pagings = (Paging(size=1), Paging(size=1, ascending=True))
        ends = [run.started_at for p in pagings for run in list_runs(tx, selection, p).items]
    span = ends[0] - ends[1] if ends and ends[0] and ends[1] else timedelta()
    return "hour" if span <= HOURLY_UP_TO else "day" if span <= DAILY_UP_TO else None


def moments(
    deployed: Sequence[Deployment], by: str | None
) -> list[tuple[datetime, list[Deployment]]]:
    """What happened within a period of the first of it makes one mark."""
    found: list[list[Deployment]] = []
    for each in deployed:
        if not found or each.time - found[-1][0].time > PERIOD_SECONDS[str(by)]:
            found.append([])
        found[-1].append(each)
    return [(datetime.fromtimestamp(some[0].time, UTC), some) for some in found]


def over_time(
    board: Board, scope: dict[str, object] | None, marked: Sequence[datetime]
) -> Iterator[Chart]:
    """What got worse comes first. Each point links to its runs, unless `scope` is None."""
    if board.by not in PERIOD_SECONDS or not board.groups:
        return
    step = timedelta(seconds=PERIOD_SECONDS[board.by])
    starts = [datetime.fromisoformat(str(group.key)) for group in board.groups]
    last = (starts[-1] - starts[0]) // step
    form = "%m-%d" if board.by != "hour" else "%m-%d %H:%M"
    ticks = [(at, f"{starts[0] + at * step:{form}}") for at in sorted({0, last // 2, last})]
    x = Scale(-0.5 - last / 20, last + 0.5 + last / 20, ticks, "UTC")
    marks = [(time - starts[0]) / step - 0.5 for time in marked]  # a point stands mid-period
    # As times, since "7d" would mean other runs by the time that a link is followed.
    window = {name: getattr(board.selection, name) for name in ("since", "until")}
    pinned = {name: time and time.isoformat() for name, time in window.items()}

    def chart(title: str, found: list[Estimate], unit: Unit, **of: str) -> Chart:
        def link(key: object) -> str | None:
            asked = {"by": board.by, "key": key, **of, "counted": "1" if of else None}
            return None if scope is None else url("/runs", **scope | pinned | asked)

        points = [
            Point((start - starts[0]) // step, y, f"{start:{form}}", link=link(group.key))
            for start, group, y in zip(starts, board.groups, found, strict=True)
            if y.value is not None
        ]
        y = from_zero(max(reach(found), 0 if of else 2), unit)
        kind, series = "lines" if of else "bars", [Series(title, points)]
        return Chart(kind=kind, title=title, x=x, y=y, unit=unit, series=series, marks=marks)

    worse = [(f.is_metric, f.figure) for f in board.findings if isinstance(f, Regression)]
    metrics = [(True, name) for name in list(board.metrics)[:MOST_METRICS]]
    quality, health = ([(False, name) for name in names] for names in (_QUALITY, _HEALTH))
    for is_metric, name in dict.fromkeys([*worse, *metrics, *quality, *health]):
        if is_metric and name in board.metrics:
            means = [group.metrics[name] for group in board.groups]
            found = [Estimate(m.mean, m.low, m.high, m.scored) for m in means]
            yield chart(name, found, "score", metric=name)
        elif not is_metric and board.figures[name].value is not None:
            figure, found = all_figures()[name], [group.figures[name] for group in board.groups]
            yield chart(_(figure.label), found, figure.unit, figure=name)
    yield chart(_("Runs"), [Estimate(group.n_runs) for group in board.groups], "number")
