"""Changes to a collection, spelt as short texts such as `Faithfulness.judge=local`."""

from collections.abc import Sequence
from typing import Any

from pentad.formats.json_text import json_or_text
from pentad.metrics.registry import all_metrics
from pentad.model.collection import Collection, MetricSetting
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import InputError, did_you_mean
from pentad.model.names import name_key

Texts = Sequence[str] | None
_Settings = dict[str, MetricSetting]  # by `name_key`


def edited(
    collection: Collection,
    metrics: Texts,
    criteria: Texts,
    settings: Texts,
    arguments: Texts,
    remove: Texts,
) -> Collection:
    """An empty value puts a setting or an argument back to its default."""
    entries = {name_key(each.metric): each for each in collection.metrics}

    def change(metric: str, given: dict[str, Any]) -> None:
        old = entries.get(name_key(metric), MetricSetting(metric=metric))
        entries[name_key(metric)] = MetricSetting.from_json(given, old.metric, base=old)

    for name in remove or ():
        del entries[_listed(entries, name)]
    customs = [_g_eval(text, collection.multi_turn) for text in criteria or ()]
    for text in [*(custom.name for custom in customs), *(metrics or ())]:
        name, _, threshold = (part.strip() for part in text.partition("="))
        change(name, {"threshold": threshold} if threshold else {})
    for text in settings or ():
        metric, key, value = _assignment(entries, text)
        change(metric, {key: value or None})
    for text in arguments or ():
        metric, key, value = _assignment(entries, text)
        given = entries[metric].arguments | {key: _argument(metric, key, value)}
        change(metric, {"arguments": {k: v for k, v in given.items() if v != ""}})
    both = {"metrics": [*entries.values()], "customMetrics": [*collection.custom_metrics, *customs]}
    return Collection.from_json(both, f"Collection '{collection.name}'", base=collection)


def _listed(entries: _Settings, name: str) -> str:
    if name_key(name) not in entries:
        hint = did_you_mean(name, [entry.metric for entry in entries.values()])
        raise InputError(f"The collection has no metric '{name}'.{hint or ' --metric adds one.'}")
    return name_key(name)


def _assignment(entries: _Settings, text: str) -> tuple[str, str, str]:
    target, equals, value = text.partition("=")
    metric, dot, key = target.rpartition(".")
    if not (equals and dot):
        raise InputError(f"'{text}' is not METRIC.KEY=VALUE, such as Faithfulness.judge=local.")
    return _listed(entries, metric), key.strip(), value


def _argument(metric: str, name: str, value: str) -> Any:
    """JSON is read as JSON, unless the argument is text: `[1]` is also a pattern."""
    is_text = any(
        argument.name == name and argument.type == "text"
        for each in all_metrics()
        if name_key(each.name) == metric
        for argument in each.arguments
    )
    return value if is_text else json_or_text(value)


def _g_eval(text: str, multi_turn: bool) -> CustomMetric:
    name, _, criteria = (part.strip() for part in text.partition("="))
    if not criteria:
        raise InputError(f"'{text}' is not NAME=CRITERIA, such as 'Tone=The reply is polite.'")
    shown = ("role", "content") if multi_turn else ("input", "actualOutput")
    return CustomMetric(
        name=name, multi_turn=multi_turn, criteria=criteria, evaluation_params=shown
    )
