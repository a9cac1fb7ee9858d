"""From what a command, a request or a page asks for, to a `Selection`. A view is one, saved."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Self

from pentad.model.errors import InputError, NotFoundError, did_you_mean
from pentad.model.filter import Condition, Filter, equal
from pentad.model.names import check_name, name_key
from pentad.model.selection import Selection
from pentad.production.filters import parse_filter
from pentad.production.window import parse_window
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock
from pentad.store.projects.saved_views import insert_view, load_views, remove_view
from pentad.store.runs.attributes import metadata_keys
from pentad.store.runs.lookups import has_runs
from pentad.store.scoring.scores import has_metric, metric_names
from pentad.text.wording import listed
from pentad.workspace import Workspace

if TYPE_CHECKING:
    from pentad.board.compare import Comparison

MOST_VIEWS = 500
_PLACE = "The condition {line!r}"


@dataclass(frozen=True, kw_only=True)
class Choice:
    """As it was typed: a batch, the latest by default, or production."""

    batch: str | None = None
    production: bool = False
    since: str | None = None
    until: str | None = None
    environment: str | None = None
    where: Sequence[str] = ()
    by: str | None = None
    view: str | None = None  # until it is resolved

    def resolved(self, workspace: Workspace) -> Self:
        return replace(self, view=None).within(workspace, self.view)

    def named(self, workspace: Workspace) -> Selection:
        """Where the latest batch would be a dangerous guess."""
        if self.batch is None and not (self.production or self.view):
            raise InputError("Name a batch, or give --production.")
        return self.resolved(workspace).selection(workspace)

    def within(self, workspace: Workspace, view: str | None) -> Self:
        """What is given here wins over the saved view, and conditions add to the view's."""
        if view is None:
            return self
        with workspace.store.read() as tx:
            _, saved = _find(tx, workspace.project_id, view)
        given = {name: getattr(self, name) or value for name, value in saved.items()}
        return replace(
            replace(self, **given), production=True, where=(*saved["where"], *self.where)
        )

    def selection(self, workspace: Workspace) -> Selection:
        if self.production and self.batch is not None:
            raise InputError("Give a batch or production, not both: traces are in no batch.")
        chosen = workspace.traces if self.production else workspace.batch_selection(self.batch)
        return self.narrowed(workspace, chosen)

    def narrowed(self, workspace: Workspace, chosen: Selection) -> Selection:
        start, end = parse_window(self.since, self.until)
        timed = replace(chosen, since=start, until=end)
        return meeting(workspace, timed.where(equal({"Environment": self.environment})), self.where)

    def to_json(self) -> dict[str, Any]:
        """What a view keeps."""
        return {k: v for k, v in asdict(self).items() if k not in ("batch", "production", "view")}


def meeting(workspace: Workspace, selection: Selection, conditions: Sequence[str]) -> Selection:
    """A misspelt metric or key would quietly match nothing, or with != all, so it is refused."""
    filters = [parse_filter([each], "run", _PLACE) for each in _few(conditions)]
    for one in (one for found in filters if found for one in found.conditions):
        with workspace.store.read() as tx:
            for name in filter(None, _metrics_in(one)):
                _check_metric(tx, workspace.project_id, name)
            if one.category == "Metadata" and one.key:
                _check_key(tx, workspace.project_id, one.key)
    return selection.where(*filters)


def _check_metric(tx: Tx, project_id: int, name: str) -> None:
    if not has_metric(tx, project_id, name):
        known = metric_names(tx, project_id)
        raise InputError(
            f"No run has a score for '{name}'.{did_you_mean(name, known)} "
            f"There are scores for {listed(known, 30) or 'no metric'}."
        )


def _check_key(tx: Tx, project_id: int, key: str) -> None:
    """An empty project takes any key, so that views and alerts can be set up before traffic."""
    every = Selection(project_id=project_id)
    given = Filter.of(Condition(category="Metadata", key=key, condition="Is not empty"))
    if has_runs(tx, every.where(given)) or not has_runs(tx, every):
        return
    name, known = f"metadata.{key}", metadata_keys(tx, every)
    raise InputError(
        f"No run has a value for {name}.{did_you_mean(name, known)} "
        f"The latest have {listed(known, 30) or 'no metadata'}."
    )


def _metrics_in(one: Condition) -> list[str]:
    if one.category == "Score":
        return [str(one.key)]
    return one.texts if one.category.endswith(" Metric") and one.value is not None else []


def as_checked(selection: Selection, conditions: Sequence[str]) -> Selection:
    """For an alert's conditions, which still hold once the last run with their key is deleted."""
    return selection.where(*(parse_filter([each], "run", _PLACE) for each in conditions))


def _few(conditions: Sequence[str]) -> Sequence[str]:
    """Together they keep to the limits of one filter."""
    if len(conditions) > 1:
        parse_filter((c for c in conditions if not c.lstrip().startswith("{")), "run", _PLACE)
    if sum(each.lstrip().startswith("{") for each in conditions) > 2:
        raise InputError("Give the conditions as one JSON filter.")
    return conditions


def compared(
    workspace: Workspace, choice: Choice, a: Sequence[str], b: Sequence[str], against: str | None
) -> "Comparison":
    """`a` and `b` each name a batch; in production they are conditions, and `against` can put A in
    the window before.
    """
    from pentad.board.compare import compare
    from pentad.board.unpaired import compare_selections

    is_pair = len(a) == len(b) == 1 and against is None
    if not ((against or (a and b)) if choice.production else is_pair):
        raise InputError(
            "Name two batches; or give --production with --a FILTER --b FILTER, "
            "or with --since 7d --against previous."
        )
    if not choice.production:
        batches = (replace(choice, batch=name).selection(workspace) for name in (*a, *b))
        return compare(workspace.store, *batches)
    whole = choice.selection(workspace)
    old, new = earlier(whole, against) if against else (whole, whole)
    return compare_selections(
        workspace.store, meeting(workspace, old, a), meeting(workspace, new, b)
    )


def earlier(selection: Selection, against: str) -> tuple[Selection, Selection]:
    """As long a time just before the selection's, and the selection."""
    if against != "previous":
        raise InputError(f"'against' takes only 'previous', not '{against[:100]}'.")
    if selection.since is None:
        raise InputError("'against previous' needs a window, such as --since 7d.")
    length = (selection.until or datetime.now(UTC)) - selection.since
    if not 0 < length.total_seconds() < 100 * 365 * 86400:
        raise InputError("'against previous' needs a window of the past hundred years.")
    return replace(selection, since=selection.since - length, until=selection.since), selection


def list_views(workspace: Workspace) -> list[dict[str, Any]]:
    with workspace.store.read() as tx:
        return [
            {"name": name} | kept for name, kept in load_views(tx, workspace.project_id).items()
        ]


def save_view(workspace: Workspace, name: str, choice: Choice) -> dict[str, Any]:
    """It replaces the view of that name."""
    from pentad.board.groups import check_grouping

    check_name("A view's", name)
    choice.narrowed(workspace, workspace.traces)
    check_grouping(choice.by)
    project_id = workspace.project_id
    with workspace.store.write() as tx:
        lock(tx, f"views {project_id}")
        known = load_views(tx, project_id)
        same = [each for each in known if name_key(each) == name_key(name)]
        if not same and len(known) >= MOST_VIEWS:
            raise InputError(f"A project can have {MOST_VIEWS} views. Delete one first.")
        for each in {name, *same}:
            remove_view(tx, project_id, each)
        insert_view(tx, project_id, name, choice.to_json())
    return {"name": name} | choice.to_json()


def delete_view(workspace: Workspace, name: str) -> str:
    with workspace.store.write() as tx:
        found, _ = _find(tx, workspace.project_id, name)
        remove_view(tx, workspace.project_id, found)
    return found


def _find(tx: Tx, project_id: int, name: str) -> tuple[str, dict[str, Any]]:
    known = load_views(tx, project_id)
    for each, choice in known.items():
        if name_key(each) == name_key(name):
            return each, choice
    there = f"There are {listed(list(known), 30)}." if known else "`pentad views save` makes one."
    raise NotFoundError(f"There is no view '{name[:200]}'.{did_you_mean(name, known)} {there}")
