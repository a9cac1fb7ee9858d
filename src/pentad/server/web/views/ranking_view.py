"""What the ranking's template is given, on a page and in a file alike."""

from collections.abc import Iterable
from typing import Any

from pentad.board.ranking import PASS_RATE, Design, Ranking
from pentad.board.said import Said
from pentad.board.wording import shown_interval
from pentad.server.web.views.charts import Scale, from_zero, reach
from pentad.server.web.words import _, korean, language

_CROWDED = (5.0, 5.0)  # per cent of the plot, across and up, within which two labels would touch


def told(sentences: Iterable[Said]) -> str:
    if language.get() == "en":
        return " ".join(map(str, sentences))
    return " ".join(each.told(_in_korean, ", ".join) for each in sentences)


def _in_korean(words: str) -> str:
    """Within a sentence, a figure's label starts with a small letter."""
    return korean().get(words) or korean().get(words[:1].upper() + words[1:], words)


def ranking_values(ranking: Ranking, *, linked: bool) -> dict[str, Any]:
    priced = [design for design in ranking.designs if design.cost_usd.value is not None]
    x = from_zero(reach([design.cost_usd for design in priced]), "usd", _("Cost per run"))
    top = reach([design.quality for design in ranking.designs])
    y = from_zero(top, ranking.unit if top <= 1 else "number")  # a score may be out of 5

    def behind(design: Design) -> str:
        interval = shown_interval(design.low, design.high, ranking.unit, change=True)
        return interval.replace("to", "…")

    return {
        "ranking": ranking,
        "measure": _("Pass rate") if ranking.on == PASS_RATE else ranking.on,
        "x": x,
        "y": y,
        "labels": _labels(ranking.designs, x, y),
        "behind": behind,
        "told": told,
        "linked": linked,
    }


def _labels(designs: list[Design], x: Scale, y: Scale) -> list[tuple[float, float, list[int]]]:
    """A mark is labelled with its row of the table. Marks that crowd each other share a label."""
    labels: list[tuple[float, float, list[int]]] = []
    for row, design in enumerate(designs, 1):
        if design.cost_usd.value is None:
            continue
        across, up = x.at(design.cost_usd.value), y.at(design.quality.value or 0)
        for other_across, other_up, rows in labels:
            if abs(across - other_across) < _CROWDED[0] and abs(up - other_up) < _CROWDED[1]:
                rows.append(row)
                break
        else:
            labels.append((across, up, [row]))
    return labels
