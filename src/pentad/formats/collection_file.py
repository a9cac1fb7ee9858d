"""Collections and custom metrics as mappings: the body of a request, a file, or a stored row.

The keys are Confident AI's. Letter case and underscores do not matter, and an unknown key is
refused, since a misspelt `threshold` would otherwise pass cases at the default.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pentad.formats import values
from pentad.formats.values import Convert, Unreadable, folded
from pentad.model.collection import LOCAL_JUDGE, Collection, MetricSetting
from pentad.model.custom_metric import CustomMetric, RubricBand
from pentad.model.errors import InputError, did_you_mean

MOST_METRICS = 500
HOSTED_COLLECTION_KEYS = ("inputTransformerId", "outputTransformerId")
HOSTED_SETTING_KEYS = (
    *("evaluationModelProvider", "evaluationModelName", "evaluationModelCredentialId"),
    *("decisionModelProvider", "decisionModelName", "evalMode"),
)

# By key, with further spellings after slashes: the field, and how to read its value.
Keys = Mapping[str, tuple[str, Convert]]


def refuse(where: str, problems: list[str]) -> None:
    """Raise one InputError that lists every problem, if there is any."""
    if len(problems) == 1:
        raise InputError(f"{where}: {problems[0]}")
    if problems:
        listed = "".join(f"\n  - {problem}" for problem in problems[:50])
        raise InputError(f"{where} has {len(problems)} problems:{listed}")


def _number(value: Any) -> float:
    if isinstance(value, str) and value.strip().endswith("%"):
        return _number(value.strip()[:-1]) / 100
    number: float | None = values.signed(value)
    if number is None:
        raise Unreadable(f"{value!r} is not a number.")
    return number


def _name(value: Any) -> str | None:
    return " ".join((values.label(value) or "").split()) or None


def _metric_name(value: Any) -> str | None:
    if isinstance(value, dict):
        value = next((item for key, item in value.items() if folded(str(key)) == "name"), None)
    return None if value is None else _name(value)


def _judge(value: Any) -> str | None:
    name = values.label(value)
    return LOCAL_JUDGE if folded(name or "") == LOCAL_JUDGE else name


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise Unreadable("it should be a list.")
    if len(value) > MOST_METRICS:
        raise Unreadable(f"it has {len(value):,} entries, and may have {MOST_METRICS} at most.")
    return [item for item in value if item is not None]


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(values.each(values.text, values.by_line)(value) or ())


def _names(value: Any) -> tuple[str, ...]:
    return tuple(values.each(values.label, values.by_comma)(value) or ())


def _band(value: Any) -> RubricBand:
    band = {folded(str(key)): item for key, item in (values.mapping(value) or {}).items()}
    ends = values.each(values.integer)(band.get("scorerange") or []) or []
    if len(ends) != 2 or not band.get("expectedoutcome"):
        raise Unreadable("a band needs scoreRange, such as [0, 3], and expectedOutcome.")
    return RubricBand(ends[0], ends[1], values.text(band["expectedoutcome"]))


_UNUSED = ("", values.anything)
_COLLECTION: Keys = {
    "name": ("name", _name),
    "description": ("description", values.text),
    "multiTurn": ("multi_turn", values.boolean),
    "sampleRate": ("sample_rate", _number),
    "metricSettings/metricsSettings/metrics": ("metrics", _list),
    "customMetrics": ("custom_metrics", _list),
    "revision": ("revision", values.count),
    "id": _UNUSED,
    **{key: (key, values.label) for key in HOSTED_COLLECTION_KEYS},
}
_SETTING: Keys = {
    "metric/name": ("metric", _metric_name),
    "threshold": ("threshold", _number),
    "strictMode/strict": ("strict_mode", values.boolean),
    "includeReason": ("include_reason", values.boolean),
    "activated/active": ("activated", values.boolean),
    "sampleRate": ("sample_rate", _number),
    "judge": ("judge", _judge),
    "arguments": ("arguments", values.mapping),
    "id": _UNUSED,
    **{key: (key, values.label) for key in HOSTED_SETTING_KEYS},
}
_CUSTOM: Keys = {
    "name": ("name", _name),
    "multiTurn": ("multi_turn", values.boolean),
    "criteria": ("criteria", values.text),
    "evaluationSteps": ("evaluation_steps", _texts),
    "evaluationParams/requiredParameters": ("evaluation_params", _names),
    "rubric": ("rubric", lambda value: tuple(values.each(_band)(value) or ())),
    "dag": ("dag", values.mapping),
    "algorithm": ("algorithm", values.one_of("GEVAL", "DAG", default="GEVAL")),
    "id/questions/promptConfig": _UNUSED,
}


class _Reader:
    """Reads on past a problem, so that all of them are reported at once."""

    def __init__(self, lenient: bool = False) -> None:
        self.lenient = lenient
        self.problems: list[str] = []

    def fields(self, record: Any, keys: Keys, at: str) -> dict[str, Any]:
        """A key that is there and null gives None."""
        if not isinstance(record, Mapping):
            self.problems.append(f"{at}It should be an object, with keys such as 'name'.")
            return {}
        known = {folded(name): entry for key, entry in keys.items() for name in key.split("/")}
        read: dict[str, Any] = {}
        for key, value in record.items():
            field, convert = known.get(folded(str(key)), _UNUSED)
            if folded(str(key)) not in known and not self.lenient:
                names = [name.partition("/")[0] for name in keys]
                hint = did_you_mean(str(key), names) or f" The keys are {', '.join(names[:8])}."
                self.problems.append(f"{at}There is no key '{str(key)[:80]}'.{hint}")
            elif field and value is None:
                read.setdefault(field, None)
            elif field and read.get(field) is not None:
                self.problems.append(f"{at}'{key}' is given twice, in two spellings. Keep one.")
            elif field:
                try:
                    read[field] = convert(value)
                except Unreadable as error:
                    self.problems.append(f"{at}'{key}': {error}")
        return read

    def setting(self, record: Any, number: int) -> MetricSetting:
        at = f"Metric {number}: "
        read = self.fields({"metric": record} if isinstance(record, str) else record, _SETTING, at)
        if not read.get("metric"):
            self.problems.append(f"{at}It names no metric. Add `metric: {{name: ...}}`.")
        hosted = _given({key: read.pop(key, None) for key in HOSTED_SETTING_KEYS})
        return replace(MetricSetting(metric="", hosted=hosted), **_given(read))

    def custom_metric(self, record: Any, at: str, base: CustomMetric | None = None) -> CustomMetric:
        read = self.fields(record, _CUSTOM, at)
        algorithm = read.pop("algorithm", None)
        blank = CustomMetric(name="")
        cleared = {key: getattr(blank, key) for key in read.keys() - {"name", "multi_turn"}}
        custom = replace(base or blank, **cleared | _given(read))
        if not custom.name:
            self.problems.append(f"{at}A custom metric needs a name.")
        if algorithm == "DAG" and custom.dag is None:
            self.problems.append(f"{at}Its algorithm is DAG, and it has no `dag`.")
        return custom


def _given(read: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in read.items() if value is not None}


def collection_from_mapping(
    body: Any, where: str, *, base: Collection | None = None, lenient: bool = False
) -> Collection:
    """With `base`, whatever the body leaves out stays. `lenient` passes over unknown keys."""
    reader, base = _Reader(lenient), base or Collection(name="")
    read = reader.fields(body, _COLLECTION, "")
    hosted = base.hosted | {key: read.pop(key) for key in HOSTED_COLLECTION_KEYS if key in read}
    read = _given(read) | {key: read[key] for key in read.keys() & {"description"}}
    if "metrics" in read:
        read["metrics"] = tuple(reader.setting(s, n) for n, s in enumerate(read["metrics"], 1))
    if "custom_metrics" in read:
        read["custom_metrics"] = tuple(
            reader.custom_metric(custom, f"Custom metric {n}: ")
            for n, custom in enumerate(read["custom_metrics"], 1)
        )
    collection = replace(base, **read, hosted=_given(hosted))
    if not collection.name and isinstance(body, Mapping):
        reader.problems.append("A collection needs a name.")
    refuse(where, reader.problems)
    return collection


def custom_metric_from_mapping(
    body: Any, where: str, *, base: CustomMetric | None = None
) -> CustomMetric:
    reader = _Reader()
    custom = reader.custom_metric(body, "", base)
    refuse(where, reader.problems)
    return custom


def collection_to_mapping(collection: Collection) -> dict[str, Any]:
    """Without the id and the revision, which belong to one store."""
    return _given(
        {
            "name": collection.name,
            "description": collection.description,
            "multiTurn": collection.multi_turn,
            "sampleRate": collection.sample_rate,
            **collection.hosted,
            "metricSettings": [setting_to_mapping(setting) for setting in collection.metrics],
            "customMetrics": list(map(custom_metric_to_mapping, collection.custom_metrics)) or None,
        }
    )


def setting_to_mapping(setting: MetricSetting) -> dict[str, Any]:
    return _given(
        {
            "metric": {"name": setting.metric},
            "threshold": setting.threshold,
            "strictMode": setting.strict_mode,
            "includeReason": setting.include_reason,
            "activated": setting.activated,
            "sampleRate": setting.sample_rate,
            "judge": setting.judge,
            "arguments": setting.arguments or None,
            **setting.hosted,
        }
    )


def custom_metric_to_mapping(custom: CustomMetric) -> dict[str, Any]:
    rubric = [
        {"scoreRange": [band.low, band.high], "expectedOutcome": band.expected_outcome}
        for band in custom.rubric
    ]
    return _given(
        {
            "name": custom.name,
            "multiTurn": custom.multi_turn,
            "criteria": custom.criteria,
            "evaluationSteps": list(custom.evaluation_steps) or None,
            "evaluationParams": list(custom.evaluation_params) or None,
            "rubric": rubric or None,
            "dag": custom.dag,
        }
    )
