"""Changes to a collection, spelt as short texts such as `Faithfulness.judge=local`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pentad.formats.json_text import json_or_text
from pentad.metrics.registry import all_metrics
from pentad.model.collection import Collection
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import InputError, did_you_mean
from pentad.model.names import name_key

_Settings = dict[str, dict[str, Any]]  # as in a file, by `name_key`
_SHORT_KEYS = {"strict": "strictmode", "active": "activated"}


def edited(
    collection: Collection,
    *,
    metrics: Sequence[str] = (),
    criteria: Sequence[str] = (),
    settings: Sequence[str] = (),
    arguments: Sequence[str] = (),
    remove: Sequence[str] = (),
) -> Collection:
    """An empty value puts a setting or an argument back to its default."""
    entries: _Settings = {
        name_key(each.metric): {name_key(k): v for k, v in each.to_json().items()}
        for each in collection.metrics
    }
    for name in remove:
        del entries[_listed(entries, name)]
    customs = [_g_eval(text, collection.multi_turn) for text in criteria]
    for text in [*(custom.name for custom in customs), *metrics]:
        name, _, threshold = (part.strip() for part in text.partition("="))
        entry = entries.setdefault(name_key(name), {"metric": {"name": name}})
        entry.update({"threshold": threshold} if threshold else {})
    for text in settings:
        metric, key, value = _assignment(entries, text)
        entries[metric][_SHORT_KEYS.get(name_key(key), name_key(key))] = value or None
    for text in arguments:
        metric, key, value = _assignment(entries, text)
        given = entries[metric].get("arguments", {}) | {key: _argument(metric, key, value)}
        entries[metric]["arguments"] = {k: v for k, v in given.items() if v != ""}
    base = replace(collection, custom_metrics=(*collection.custom_metrics, *customs))
    body = {"metricSettings": list(entries.values())}
    return Collection.from_json(body, f"Collection '{collection.name}'", base=base)


def _listed(entries: _Settings, name: str) -> str:
    if name_key(name) not in entries:
        hint = did_you_mean(name, [entry["metric"]["name"] for entry in entries.values()])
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
