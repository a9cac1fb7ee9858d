"""The public surface as lists of names, and what a later one breaks of an earlier one."""

import dataclasses
import inspect
import re
from collections import defaultdict
from contextlib import closing
from typing import get_args, get_overloads, get_type_hints

import pentad
from pentad.board.findings import CHECKS
from pentad.figures.figure import all_figures
from pentad.metrics.registry import all_metrics
from pentad.model.settings import Settings
from pentad.server.app import create_app
from pentad.store.sandbox.user_sql import run_query
from pentad.store.schema.views import VIEWS
from pentad.workspace import open_workspace
from tests.support.commands import all_commands, flags_of, scratch
from tests.support.needs import ROOT
from tests.support.routes import route_table

REQUIRES = " requires"
# The keys of these objects are data, such as a metric's name.
MAPS = {"figures", "metrics", "examiners", "corrected", "by_source", "stages"}
FREE_FORM = {"metadata", "tool_args", "attributes", "arguments", "verdicts", "payload"}
# Columns of the table `runs` that a query can see, and that are the store's own business.
BOOKKEEPING = {"pk", "listed_at", "content_hash", "details"}
JSON_TYPES = {bool: "bool", int: "number", float: "number", str: "text", list: "list"}


def surface(tour):
    with scratch(tour["folder"], {}):
        workspace = open_workspace()
        with closing(workspace.store):
            views = {
                f"view {name}": [column for column in columns if column not in BOOKKEEPING]
                for name, columns in view_columns(workspace).items()
            }
            routes = dict(_routes(create_app(workspace)))
    return {
        **dict(_python()),
        **dict(_commands()),
        **{
            f"pentad {name} --json": json_keys(outputs)
            for name, outputs in sorted(tour["outputs"].items())
            if name != "sql"  # its keys are the query's columns
        },
        **routes,
        "pentad.toml": list(_settings(Settings)),
        "variables": sorted(variables()),
        "figures": [f"{figure.name}={figure.axis}" for figure in all_figures().values()],
        "findings": [check.__name__ for check in CHECKS],
        **dict(_metrics()),
        **views,
    }


def broken(promised, current):
    """A sentence for each promise that `current` does not keep."""
    for subject, items in promised.items():
        if subject.endswith(REQUIRES):
            continue
        if subject not in current:
            yield f"{subject} is gone"
            continue
        # A key that was only ever seen as null has no promised type.
        kept = {*current[subject], *(item.partition("=")[0] for item in current[subject])}
        yield from (f"{subject} has lost {item}" for item in items if item not in kept)
        before, now = (set(each.get(subject + REQUIRES, [])) for each in (promised, current))
        yield from (f"{subject} now requires {item}" for item in sorted(now - before))


def _entry(subject, items, required=()):
    yield subject, items
    if required:
        yield subject + REQUIRES, required


def _signature(subject, function):
    """Each parameter with its default, and `name@N` for those that can go by position."""
    items, required = [], []
    for place, each in enumerate(inspect.signature(function).parameters.values(), 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            items.append("*" if each.kind == each.VAR_POSITIONAL else "**")
            continue
        if each.kind != each.KEYWORD_ONLY:
            items.append(f"{each.name}@{place}")
        plain = isinstance(each.default, str | int | float | None)
        items.append(f"{each.name}={each.default!r}" if plain else each.name)
        required += [each.name] * (each.default is each.empty)
    yield from _entry(subject + "()", items, required)


def _python():
    yield "pentad", sorted(pentad.__all__)
    for name in sorted(pentad.__all__):
        value, subject = getattr(pentad, name), f"pentad.{name}"
        members = {name for name in dir(value) if not name.startswith("_")}
        if dataclasses.is_dataclass(value):
            yield subject, sorted(members | {field.name for field in dataclasses.fields(value)})
        elif inspect.isclass(value):
            yield subject, [f"is {base.__name__}" for base in value.__mro__[1:-2]]
        else:
            yield subject, ["is async" if inspect.iscoroutinefunction(value) else "is sync"]
            for member in sorted(members):
                yield from _signature(f"{subject}.{member}", getattr(value, member))
        # A report is only read, so it may gain required fields.
        if value not in (pentad.Report, pentad.PentadError):
            overloads = get_overloads(value) if inspect.isfunction(value) else []
            yield from _signature(subject, [value, *overloads][-1])


def _commands():
    for name, command in sorted(all_commands().items()):
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        places = {f"argument {place}": each for place, each in enumerate(arguments, 1)}
        items = [f"{place}=many" if each.nargs < 0 else place for place, each in places.items()]
        for flag, option in flags_of(name).items():
            takes = "" if option.is_flag else "=many" if option.multiple else "=value"
            items.append(flag + takes)
        required = [word for word, each in (places | flags_of(name)).items() if each.required]
        yield from _entry(f"pentad {name or '(no command)'}", items, required)


def json_keys(outputs):
    """Paths such as `figures.*.value=number`. A list's items have the list's path."""
    types = defaultdict(set)

    def walk(value, path):
        if path:
            types[".".join(path)] |= {JSON_TYPES.get(type(value))} - {None}
        if isinstance(value, list):
            for item in value:
                walk(item, path)
        elif isinstance(value, dict) and FREE_FORM.isdisjoint(path):
            for key, inner in value.items():
                walk(inner, (*path, "*" if path and path[-1] in MAPS else key))

    for output in outputs:
        walk(output, ())
    typed = ([f"{path}={kind}" for kind in sorted(types[path])] or [path] for path in sorted(types))
    return [item for items in typed for item in items]


def _routes(app):
    def unnamed(path):
        return re.sub(r"{\w+}", "{}", path)

    methods = defaultdict(list)
    for route in route_table(app):
        methods[unnamed(route.path)].append(route.method)
    yield from ((f"route {path}", sorted(methods[path])) for path in sorted(methods))
    for path, operations in sorted(app.openapi()["paths"].items()):
        for method, operation in operations.items():
            if query := [p for p in operation.get("parameters", []) if p["in"] == "query"]:
                required = [each["name"] for each in query if each.get("required")]
                subject = f"query of {method.upper()} {unnamed(path)}"
                yield from _entry(subject, [each["name"] for each in query], required)


def _settings(record, prefix=""):
    for name, kind in get_type_hints(record).items():
        if dataclasses.is_dataclass(kind):
            yield from _settings(kind, f"{prefix}{name}.")
        elif named := [each for each in get_args(kind) if dataclasses.is_dataclass(each)]:
            yield from _settings(named[0], f"{prefix}{name}.*.")
        else:
            yield prefix + name


def _metrics():
    for metric in filter(lambda each: each.builtin, all_metrics()):
        required = [each.name for each in metric.arguments if each.required]
        names = [each.name for each in metric.arguments]
        yield from _entry(f"metric {metric.name}", names, required)


def variables():
    """Those that the source names in a string of their own, as it does to read one."""
    texts = (path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    return {name for text in texts for name in re.findall(r'"(PENTAD_[A-Z_]+)"', text)}


def view_columns(workspace):
    """As a user's query finds them. `runs` is a table, whose columns `v_runs` repeats."""
    limits = workspace.settings.limits
    return {
        name: list(run_query(workspace.store, f"SELECT * FROM {name} LIMIT 0", limits).columns)
        for name in ("runs", *VIEWS)
    }
