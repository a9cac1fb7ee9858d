"""Everything that can be wrong with a collection, found before any call is paid for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pentad.judges.config import split_spec
from pentad.metric_collections.custom_metrics import check_custom_metric
from pentad.metrics.custom import metric_from
from pentad.metrics.definition import Metric
from pentad.metrics.registry import all_metrics, find_metric
from pentad.model.collection import HOSTED_MAXIMA, LOCAL_JUDGE, Collection, MetricSetting
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import InputError, NotFoundError, did_you_mean
from pentad.model.names import check_name, name_key
from pentad.model.settings import Settings

_TURNS = {True: "multi-turn", False: "single-turn"}


def checked(
    collection: Collection,
    settings: Settings,
    stored: Sequence[CustomMetric],
    *,
    trusted: bool = True,
) -> tuple[Collection, list[str]]:
    """The collection and its problems.

    It comes back with each metric's proper name and a threshold, and with the definitions of the
    custom metrics that it names. Unless `trusted`, its judges must be named in the settings.
    """
    problems = [*_range_problems("sampleRate", collection.sample_rate)]
    try:
        check_name("A collection's", collection.name)
    except InputError as error:
        problems.append(str(error))
    own, broken = _own_definitions(collection, problems)
    customs = {name_key(custom.name): custom for custom in stored} | own
    settled: dict[str, MetricSetting] = {}
    for setting in collection.metrics:
        key = name_key(setting.metric)
        problems += _range_problems(f"{setting.metric}: threshold", setting.threshold)
        problems += _range_problems(f"{setting.metric}: sampleRate", setting.sample_rate)
        if key in settled:
            problems.append(f"{setting.metric} is listed twice. A collection holds a metric once.")
        if key in broken:
            continue
        try:
            metric = metric_named(setting.metric, customs)
        except InputError as error:
            problems.append(str(error))
            continue
        problems += _fit_problems(collection, setting, metric)
        problems += _judge_problems(setting.judge, metric, settings, trusted)
        threshold = metric.threshold if setting.threshold is None else setting.threshold
        settled[key] = replace(setting, metric=metric.name, threshold=threshold)
    used = tuple(custom for key, custom in customs.items() if key in settled or key in own)
    return replace(collection, metrics=tuple(settled.values()), custom_metrics=used), problems


def metric_named(name: str, customs: Mapping[str, CustomMetric]) -> Metric:
    """`customs` is by `name_key`."""
    if custom := customs.get(name_key(name)):
        return metric_from(custom)
    try:
        return find_metric(name)
    except NotFoundError as error:
        ours = [custom.name for custom in customs.values()]
        hint = did_you_mean(name, [*ours, *(metric.name for metric in all_metrics())])
        if hint and hint not in str(error):
            raise InputError(f"There is no metric '{name}'.{hint}") from None
        raise


def warnings_about(collection: Collection) -> list[str]:
    return [
        f"{collection.name}: {setting.metric} passes at {setting.threshold:g} and above, since "
        f"higher is better here. If {setting.threshold:g} was meant as a maximum, "
        f"set {1 - setting.threshold:g}."
        for setting in collection.active
        if name_key(setting.metric) in HOSTED_MAXIMA and not setting.strict_mode
        if setting.threshold is not None and setting.threshold < 0.5
    ]


def _own_definitions(
    collection: Collection, problems: list[str]
) -> tuple[dict[str, CustomMetric], set[str]]:
    own, broken = {}, set()
    for custom in collection.custom_metrics:
        key = name_key(custom.name)
        if key in own:
            problems.append(f"The custom metric '{custom.name}' is defined twice. Keep one.")
        try:
            check_custom_metric(custom)
            own[key] = custom
        except InputError as error:
            problems.append(str(error))
            broken.add(key)
    return own, broken


def _range_problems(what: str, value: float | None) -> Iterator[str]:
    if value is not None and not 0 <= value <= 1:
        hint = f" For {value:g}%, write {value / 100:g}." if 1 < value <= 100 else ""
        yield f"{what} is {value:g}, and must lie between 0 and 1.{hint}"


def _fit_problems(collection: Collection, setting: MetricSetting, metric: Metric) -> Iterator[str]:
    if metric.multi_turn != collection.multi_turn:
        fitting = [each.name for each in all_metrics() if each.multi_turn == collection.multi_turn]
        yield (
            f"{metric.name} is a {_TURNS[metric.multi_turn]} metric, and the collection is "
            f"{_TURNS[collection.multi_turn]}.{did_you_mean(metric.name, fitting)}"
        )
    try:
        if setting.activated or setting.arguments:
            metric.check_arguments(setting.arguments)
    except InputError as error:
        yield str(error)


def _judge_problems(
    judge: str | None, metric: Metric, settings: Settings, trusted: bool
) -> Iterator[str]:
    if judge is None:
        return
    if not (metric.judged or metric.verified):
        yield f"{metric.name} uses no judge. Remove `judge` from it."
    elif judge == LOCAL_JUDGE:
        if not metric.verified:
            able = ", ".join(each.name for each in all_metrics() if each.judged and each.verified)
            yield f"{metric.name} needs an LLM judge. `{LOCAL_JUDGE}` can judge {able}."
    elif judge not in settings.judges and not (trusted and _is_hosted_model(judge, settings)):
        hint = did_you_mean(judge, [*settings.judges, LOCAL_JUDGE])
        others = "openai:MODEL, anthropic:MODEL, " if trusted else ""
        yield (
            f"{metric.name}: there is no judge '{judge}'.{hint} A collection can name "
            f"{others}{LOCAL_JUDGE}, or a judge under [judges] in pentad.toml."
        )


def _is_hosted_model(judge: str, settings: Settings) -> bool:
    # Never a command: collections are passed around, and applying one must run no program.
    try:
        return split_spec(judge, settings)[0] != "command"
    except InputError:
        return False
