"""A collection as the fields of a form, and those fields as a collection."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pentad.formats.json_text import json_or_text, json_values
from pentad.metric_collections.check import metric_named
from pentad.metric_collections.custom_metrics import list_custom_metrics
from pentad.metric_collections.stored import list_collections
from pentad.metrics.custom import metric_from
from pentad.metrics.definition import Argument, Metric
from pentad.metrics.registry import all_metrics
from pentad.model.collection import LOCAL_JUDGE, MOST_METRICS, Collection, MetricSetting
from pentad.model.errors import InputError, TooLargeError
from pentad.model.names import check_name, name_key
from pentad.model.settings import Limits
from pentad.server.web.form import LONGEST_TEXT, Form, lines, percent
from pentad.server.web.templating import pretty
from pentad.server.web.words import _, later
from pentad.workspace import Workspace

_SWITCHES = ("activated", "strict_mode", "include_reason")
_LABELS = {
    "name": later("Name"),
    "description": later("Description"),
    "threshold": later("Threshold"),
    "sample_rate": later("Sample rate (%)"),
    "judge": later("Judge"),
    "activated": later("Active"),
    "strict_mode": later("Strict mode"),
    "include_reason": later("Include reason"),
}


@dataclass(frozen=True, slots=True)
class MetricRow:
    """One metric in the editor. The names of its fields start with `key`."""

    metric: Metric
    key: str
    judges: list[tuple[str, str]]  # the choices, with their labels; none if it takes no judge


class Editor:
    """`stored` is what the edit starts from. What the form has no field for is kept from it."""

    def __init__(self, workspace: Workspace, stored: Collection) -> None:
        self.workspace, self.stored, self._settings = workspace, stored, workspace.settings
        self._customs = {name_key(each.name): each for each in list_custom_metrics(workspace)}
        self._before = {name_key(setting.metric): setting for setting in stored.metrics}

    def rows(self, names: Sequence[str]) -> list[MetricRow]:
        if len(names) > MOST_METRICS:
            raise TooLargeError(f"A collection can hold {MOST_METRICS} metrics.")
        return [self._row(name) for name in {name_key(name): name for name in names}.values()]

    def _row(self, name: str) -> MetricRow:
        check_name("A metric's", name)  # first: a search for the nearest is slow on a huge one
        try:
            metric = metric_named(name, self._customs)
        except InputError as error:  # a plugin that has gone: its row stays, to be removed
            metric = Metric(name=name, function=print, description=str(error))
        judges = {}
        if metric.judged or metric.verified:
            unset = metric.judged and not self._settings.judge
            judges[""] = _("Default (none is set)") if unset else _("Default")
            judges |= {LOCAL_JUDGE: _("Local model, no key")} if metric.verified else {}
            judges |= {judge: judge for judge in self._settings.judges}
        before = self._before.get(name_key(name))
        if before and before.judge:  # the operator put it there; a copy is told to choose another
            judges.setdefault(before.judge, before.judge)
        return MetricRow(metric, name_key(name), list(judges.items()))

    def on_offer(self, rows: Sequence[MetricRow]) -> list[Metric]:
        taken = {row.key for row in rows}
        return [
            metric
            for metric in (*map(metric_from, self._customs.values()), *all_metrics())
            if metric.multi_turn == self.stored.multi_turn and name_key(metric.name) not in taken
        ]

    def fields(self) -> dict[str, Any]:
        """Of the stored collection."""
        stored = self.stored
        found = {"name": stored.name, "description": stored.description}
        values: dict[str, Any] = found | {"sample_rate": percent(stored.sample_rate)}
        for row in self.rows([setting.metric for setting in stored.metrics]):
            values |= _fields_of(row, self._before[row.key])
        return values | {"metric": [setting.metric for setting in stored.metrics]}

    def refilled(self, posted: Form) -> Form:
        """As typed, with the metrics that were ticked and without the one that was removed."""
        kept = [name for name in posted.all("metric") if name != posted["remove"]]
        rows, had = self.rows([*kept, *posted.all("add")]), set(map(name_key, kept))
        values: dict[str, Any] = {n: posted[n] for n in ("name", "description", "sample_rate")}
        for row in rows:
            usual = _fields_of(row, MetricSetting(metric=row.metric.name))
            values |= {name: posted[name] for name in usual} if row.key in had else usual
        names = [row.metric.name for row in rows]
        return Form(values | {"metric": names, "revision": posted["revision"]})

    def read(self, form: Form) -> Collection:
        """Of use only if the form has no errors afterwards."""
        name = form.text("name", required=True)
        with form.blaming("name"):
            check_name("A collection's", name)
        return replace(
            self.stored,
            name=name,
            description=form.text("description", longest=LONGEST_TEXT) or None,
            sample_rate=form.rate("sample_rate"),
            metrics=tuple(self._setting(form, row) for row in self.rows(form.all("metric"))),
        )

    def _setting(self, form: Form, row: MetricRow) -> MetricSetting:
        at, before = row.key, self._before.get(row.key)
        activated, judge = form.checked(f"{at}.activated"), form[f"{at}.judge"]
        if judge and judge not in dict(row.judges):
            form.refuse(f"{at}.judge", _("Choose one from the list."))
        errors, arguments = len(form.errors), {}
        for argument in row.metric.arguments:
            field = f"{at}.argument.{argument.name}"
            with form.blaming(field):
                value = _argument_in(form, field, argument, self._settings.limits.nesting)
                if value is not None:
                    arguments[argument.name] = value
                elif argument.required and activated:
                    form.refuse(field, _("Fill this in."))
        if len(form.errors) == errors and (activated or arguments):
            with form.blaming(f"{at}.arguments"):
                row.metric.check_arguments(arguments)
        return MetricSetting(
            metric=row.metric.name,
            threshold=form.number(f"{at}.threshold", 0, 1),
            strict_mode=form.checked(f"{at}.strict_mode"),
            include_reason=form.checked(f"{at}.include_reason"),
            activated=activated,
            sample_rate=form.rate(f"{at}.sample_rate"),
            judge=judge or None,
            arguments=arguments,
            hosted=before.hosted if before else {},
        )

    def differences(self, mine: Collection) -> list[tuple[str, object, object]]:
        """Each setting that differs: its label, its stored value, and its value in `mine`."""
        stored, typed = self._labelled(self.stored), self._labelled(mine)
        both = {label[0] for label in stored} & {label[0] for label in typed}
        return [
            (": ".join(filter(None, label)), stored.get(label), typed.get(label))
            for label in stored | typed
            if stored.get(label) != typed.get(label) and (label[0] in both or not label[1])
        ]

    def _labelled(self, collection: Collection) -> dict[tuple[str, str], object]:
        own = {"name": collection.name, "description": collection.description}
        own["sample_rate"] = percent(collection.sample_rate)
        values: dict[tuple[str, str], object] = {("", _(_LABELS[n])): v for n, v in own.items()}
        for setting in collection.metrics:
            values[setting.metric, ""] = True
            for field, value in _fields_of(self._row(setting.metric), setting).items():
                name = field.rpartition(".")[2]
                values[setting.metric, _(_LABELS.get(name, name))] = value
        return values


def collection_choices(workspace: Workspace) -> list[tuple[str, str]]:
    """For a select: the project's own, and then the built-in ones."""
    kinds = (_("single-turn"), _("multi-turn"))
    return [
        (each.id or each.name, f"{each.name} ({kinds[each.multi_turn]})")
        for each in list_collections(workspace, builtin=True)
    ]


def _fields_of(row: MetricRow, setting: MetricSetting) -> dict[str, Any]:
    threshold = row.metric.threshold if setting.threshold is None else setting.threshold
    values = {name: getattr(setting, name) for name in (*_SWITCHES, "judge")}
    values |= {"threshold": f"{threshold:.12g}", "sample_rate": percent(setting.sample_rate)}
    for argument in row.metric.arguments:
        values[f"argument.{argument.name}"] = _typed(argument, setting.arguments.get(argument.name))
    return {f"{row.key}.{name}": value for name, value in values.items()}


def _typed(argument: Argument, value: Any) -> str | bool | None:
    if argument.type == "boolean":
        return bool(argument.default if value is None else argument.parse(value))
    if value is None:
        return None
    if argument.type == "list" and lines("\n".join(items := argument.parse(value))) == items:
        return "\n".join(items)
    return json.dumps(value) if argument.type == "json" and type(value) is str else pretty(value)


def _argument_in(form: Form, field: str, argument: Argument, nesting: int) -> Any:
    """None for its default."""
    if argument.type == "boolean":
        return None if form.checked(field) == bool(argument.default) else form.checked(field)
    if not (typed := form.text(field, longest=LONGEST_TEXT)):
        return None
    value: Any = form[field]  # spaces can matter in a pattern
    if argument.type == "list":
        value = listed if isinstance(listed := json_or_text(typed), list) else lines(typed)
    elif argument.type == "json":
        value = _json_or_lines(typed, argument.name, nesting)
    try:
        parsed = argument.parse(value)
    except ValueError as error:
        raise InputError(str(error)) from None
    return parsed if argument.type in ("number", "integer") else value


def _json_or_lines(typed: str, name: str, nesting: int) -> Any:
    try:
        found = list(json_values(typed, name, Limits(nesting=nesting)))
    except InputError:
        if typed.startswith(("{", "[")):
            raise
        return lines(typed)
    return found[0] if len(found) == 1 else found
