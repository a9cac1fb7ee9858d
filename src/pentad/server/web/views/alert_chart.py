"""The figure that an alert watches, day by day."""

import numpy as np

from pentad.alerts.alert import Alert
from pentad.alerts.figures import Traffic
from pentad.alerts.outcome import production_page
from pentad.board.series import iso_time
from pentad.server.web.views.charts import Chart, Point, Scale, Series, from_zero, reach
from pentad.server.web.words import _
from pentad.stats.shift import DAY


def alert_chart(traffic: Traffic, alert: Alert) -> Chart | None:
    watch = traffic.watch(alert) if alert.figure else None
    if watch is None:
        return None
    series, points = watch.series, []
    for day in np.unique(series.times // DAY).tolist():
        found = series.take(series.times // DAY == day).sample.estimate()
        page = production_page(alert, day * DAY, (day + 1) * DAY - 1)
        if found.value is not None:
            points.append(Point(day, found, iso_time(day * DAY)[5:10], link=page))
    if not points:
        return None
    ticks = [(point.x, point.label) for point in points[:: len(points) // 4 + 1]]
    return Chart(
        kind="lines",
        title=series.name,
        x=Scale(points[0].x - 0.5, points[-1].x + 0.5, ticks, _("Day")),
        y=from_zero(reach([point.y for point in points]), series.unit),
        unit=series.unit,
        series=[Series(series.name, points)],
    )
