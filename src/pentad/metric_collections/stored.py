"""Create, find, edit and delete a project's collections.

`trusted=False` is for whatever arrives over HTTP: a name is then never read as a file, and a
judge must be one that the operator has named.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pentad.formats.collection_text import FORMATS, read_collections
from pentad.metric_collections.builtin import BUILTIN, find_collection
from pentad.metric_collections.check import checked, warnings_about
from pentad.metric_collections.custom_metrics import (
    list_custom_metrics,
    save_custom_metric,
)
from pentad.metric_collections.plan import plan
from pentad.model.aliased import Aliased
from pentad.model.collection import Collection
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import ConflictError, InputError, NotFoundError, did_you_mean
from pentad.model.names import name_key
from pentad.model.problems import refusal
from pentad.model.progress import Progress
from pentad.model.selection import Selection
from pentad.model.settings import JudgeSettings, Settings
from pentad.store.engine.database import Tx
from pentad.store.runs.named_collections import named_collections
from pentad.store.scoring.collections import COLLECTIONS, CUSTOM_METRICS, lock_definitions
from pentad.text.masking import digest, mask_value
from pentad.text.wording import counted
from pentad.workspace import Workspace


def list_collections(workspace: Workspace, *, builtin: bool = False) -> list[Collection]:
    """Built-in ones have no id."""
    with workspace.store.read() as tx:
        stored = COLLECTIONS.all(tx, workspace.project_id)
    taken = {name_key(collection.name) for collection in stored}
    return stored + [each for each in BUILTIN if builtin and name_key(each.name) not in taken]


def get_collection(workspace: Workspace, name_or_id: str) -> Collection:
    with workspace.store.read() as tx:
        found = find_collection(tx, workspace.project_id, name_or_id)
    if found is None:
        names = [collection.name for collection in list_collections(workspace, builtin=True)]
        hint = did_you_mean(name_or_id, names) or " `pentad collections list` shows them."
        raise NotFoundError(f"There is no collection '{name_or_id}'.{hint}")
    return found


def traces_naming(workspace: Workspace, collection: Collection, *, by_id: bool = True) -> int:
    """Of the recent ones."""
    with workspace.store.read() as tx:
        named = named_collections(tx, workspace.traces)
    keys = {name_key(collection.name), *([name_key(collection.id or "")] if by_id else ())}
    return sum(count for name, count in named.items() if name_key(name) in keys)


def unknown_collections(workspace: Workspace, selection: Selection) -> list[tuple[str, int]]:
    """What recent traces ask for in vain, each with how many do."""
    with workspace.store.read() as tx:
        named = named_collections(tx, selection)
    usable = [each for each in list_collections(workspace, builtin=True) if not each.multi_turn]
    known = {name_key(name) for each in usable for name in (each.name, each.id) if name}
    return [(name, count) for name, count in named.most_common() if name_key(name) not in known]


def _say_what_stops(workspace: Workspace, n_traces: int, name: str) -> None:
    if n_traces:
        traces = counted(n_traces, "recent trace")
        workspace.progress.say(f"{traces} asked for '{name}'. It scores no more of them.")


def with_definitions(workspace: Workspace, collection: Collection) -> Collection:
    """With the custom metrics that it names, so that it stands alone in a file."""
    used = [each for each in list_custom_metrics(workspace) if collection.setting_of(each.name)]
    return replace(collection, custom_metrics=tuple(used))


def resolve_collection(
    workspace: Workspace, collection: str | os.PathLike[str] | Collection, *, trusted: bool = True
) -> Collection:
    """Ready to apply: its metrics, arguments, judges and keys are all known to be there."""
    if isinstance(collection, Collection):
        found = collection
    elif trusted and _means_file(workspace, collection):
        found = only_collection_in(Path(collection), workspace.settings, workspace.progress)
    else:
        found = get_collection(workspace, os.fspath(collection))
    # What is stored was checked for its sender when it was written.
    resolved, _ = plan(workspace, found, trusted=trusted or found is not collection)
    for warning in warnings_about(resolved) if trusted else ():
        workspace.progress.say(warning)
    return resolved


def _means_file(workspace: Workspace, reference: str | os.PathLike[str]) -> bool:
    if not isinstance(reference, str):
        return True
    looks_so = Path(reference).suffix.lower() in FORMATS
    exists = os.path.isfile(reference)  # noqa: PTH113 (Path.is_file raises on a long name)
    if looks_so == exists:
        return exists
    try:
        get_collection(workspace, reference)
    except NotFoundError:
        return True
    return False


def only_collection_in(path: Path, settings: Settings, progress: Progress) -> Collection:
    collections, notices = read_collections(path, settings)
    if len(collections) != 1:
        raise InputError(
            f"{path} holds {len(collections)} collections. Store them with "
            "`pentad collections import`, and then give the name of one."
        )
    for notice in notices:
        progress.say(notice)
    return collections[0]


def create_collection(
    workspace: Workspace, collection: Collection, *, trusted: bool = True
) -> Collection:
    return _save(workspace, [replace(collection, id=None)], trusted=trusted)[0]


def update_collection(
    workspace: Workspace, collection: Collection, *, trusted: bool = True
) -> Collection:
    """Overwrite the one with its id, if `revision` is None or still the stored one.

    An edited built-in collection is stored, and takes the built-in one's place.
    """
    old = get_collection(workspace, collection.id or collection.name)
    if not trusted:
        # A judge that the operator put into this collection may stay in it.
        kept = {s.judge: JudgeSettings(model=s.judge) for s in old.metrics if s.judge}
        settings = replace(workspace.settings, judges=kept | workspace.settings.judges)
        workspace = replace(workspace, settings=settings)
    saved = _save(workspace, [replace(collection, id=old.id)], trusted=trusted)[0]
    if old.id and name_key(saved.name) != name_key(old.name):
        _say_what_stops(workspace, traces_naming(workspace, old, by_id=False), old.name)
    return saved


def import_collections(
    workspace: Workspace, collections: Sequence[Collection], *, overwrite: bool = False
) -> list[Collection]:
    """All or none. One that is stored already must be the same, unless `overwrite` is set."""
    keys = [name_key(collection.name) for collection in collections]
    if len(set(keys)) < len(keys):
        twice = next(c.name for c in collections if keys.count(name_key(c.name)) > 1)
        raise InputError(f"Two collections are called '{twice}'. Rename one.")
    new = [replace(collection, id=None, revision=None) for collection in collections]
    return _save(workspace, new, importing=True, overwrite=overwrite)


def delete_collection(workspace: Workspace, name_or_id: str) -> Collection:
    """Scores made with it stay."""
    collection = get_collection(workspace, name_or_id)
    if collection.id is None:
        raise InputError(f"'{collection.name}' is built in, and cannot be deleted.")
    with workspace.store.write() as tx:
        COLLECTIONS.delete(tx, workspace.project_id, collection.id)
    _say_what_stops(workspace, traces_naming(workspace, collection), collection.name)
    return collection


def _save(
    workspace: Workspace,
    collections: Sequence[Collection],
    *,
    trusted: bool = True,
    importing: bool = False,
    overwrite: bool = False,
) -> list[Collection]:
    brought = [custom for collection in collections for custom in collection.custom_metrics]
    known = [*list_custom_metrics(workspace), *brought]
    results = [checked(each, workspace.settings, known, trusted=trusted) for each in collections]
    if len(results) == 1 and results[0][1]:
        raise refusal(f"Collection '{collections[0].name[:200]}'", results[0][1])
    if problems := [f"{each.name}: {one}" for each, its in results for one in its]:
        raise refusal("The import", problems)
    with workspace.store.write() as tx:
        lock_definitions(tx, workspace.project_id)
        for custom in brought:
            _write_custom_metric(tx, workspace, custom, overwrite)
        # An imported file of custom metrics alone is no collection.
        kept = [c for c, _ in results if c.metrics or not (importing and c.custom_metrics)]
        saved = [_write(tx, workspace, each, importing, overwrite) for each in kept]
    for collection, _ in results:
        for warning in warnings_about(collection):
            workspace.progress.say(warning)
        if mask_value(body := collection.to_json()) != body:
            workspace.progress.say(
                f"{collection.name}: text that looks like a secret is stored masked. "
                "Check its arguments and criteria."
            )
    return saved


def _write(
    tx: Tx, workspace: Workspace, collection: Collection, importing: bool, overwrite: bool
) -> Collection:
    new = replace(collection, custom_metrics=())
    old = COLLECTIONS.find(tx, workspace.project_id, new.id or new.name)
    if old and importing and not overwrite and _differ(old, new):
        raise ConflictError(
            f"There is a different collection '{old.name}' already. Add --replace to overwrite it."
        )
    if old and importing:
        new = replace(new, id=old.id)
    if old and new.id and old.multi_turn != new.multi_turn:
        raise InputError(f"multiTurn of '{old.name}' cannot change. Create another collection.")
    return COLLECTIONS.save(tx, workspace.project_id, new)


def _write_custom_metric(
    tx: Tx, workspace: Workspace, custom: CustomMetric, overwrite: bool
) -> None:
    old = CUSTOM_METRICS.find(tx, workspace.project_id, custom.name)
    if old and not overwrite and _differ(old, custom):
        raise ConflictError(
            f"There is a different custom metric '{old.name}' already. Give this one another "
            "name, or change it for every collection with `pentad collections import --replace`."
        )
    save_custom_metric(tx, workspace.project_id, replace(custom, id=old.id if old else None))


def _differ(one: Aliased, other: Aliased) -> bool:
    return digest(one.to_json()) != digest(other.to_json())  # as stored, with secrets masked
