"""What alerts say. A sentence is stored apart from its values, for pages in Korean."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypedDict

from pentad.text.terminal import printable

_LONGEST_VALUE = 400

SENTENCES = {
    "below": "{name} has been at {value} since {since} (95% interval {interval}), under {bound}.",
    "above": "{name} has been at {value} since {since} (95% interval {interval}), over {bound}.",
    "recovered": "{name} has recovered to {value} (95% interval {interval}).",
    "stands": "{name} stands at {value} (95% interval {interval}).",
    "too few": "Recent traces with a value: {n}. That is too few to say.",
    "unexplained": "Earlier traces are too few to say why.",
    "silent": "No trace has come since {since}.",
    "heard": "The latest trace is from {since}.",
    "never": "No trace has come yet.",
    "stalled": "Scoring has been stalled since {since}. Jobs held up: {n}.",
    "waiting": "They wait for a judge ({cause}).",
    "moving": "Scoring is keeping up.",
    "where": "Only where: {conditions}",
    "error": "It could not be checked: {error}",
}


class Sentence(TypedDict):
    template: str
    values: dict[str, str]


def sentence(template: str, /, **values: object) -> Sentence:
    """Of a key of `SENTENCES`, or a template of the board's. Users' text keeps to one line."""
    plain = {k: " ".join(printable(str(v)).split())[:_LONGEST_VALUE] for k, v in values.items()}
    return {"template": SENTENCES.get(template, template), "values": plain}


def in_english(said: Sequence[Sentence]) -> str:
    return "\n".join(each["template"].format(**each["values"]) for each in said)


def at(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"
