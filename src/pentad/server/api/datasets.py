"""Datasets. /v1 names one by its alias and /v2 by its id; either works under both."""

from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import Request

from pentad.ingest.test_runs import open_test_run, ready_for
from pentad.model.constraint import Many
from pentad.model.dataset import Dataset, DatasetChange, Golden, is_conversation
from pentad.model.errors import InputError
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.collections import named_collection
from pentad.server.api.goldens import WireGolden, golden_reply
from pentad.server.api.once import Once
from pentad.server.api.test_runs import start_once
from pentad.server.api.wire import BOTH, Id, Ok, Wire, api_router, ok
from pentad.store.engine.database import Tx
from pentad.store.projects import dataset_changes, datasets
from pentad.text.masking import digest
from pentad.workspace import Workspace

router = api_router("Datasets")

# An alias can hold slashes, so the routes that end in it come last.
ONE = f"{BOTH}/datasets/{{name:path}}"
GOLDEN = f"{ONE}/goldens/{{golden_id}}"
Version = Id | None


class Goldens(Wire):
    goldens: Many[WireGolden] | None = None
    conversational_goldens: Many[WireGolden] | None = None

    def all(self) -> list[WireGolden]:
        if not (given := [*(self.goldens or ()), *(self.conversational_goldens or ())]):
            raise InputError("There are no goldens. Send at least one, in `goldens`.")
        return given


class Push(Goldens):
    finalized: bool | None = None
    version: Version = None


class NamedPush(Push):
    alias: Id


class NewGolden(Wire):
    golden: WireGolden
    version: Version = None


class DatasetRun(Wire):
    metric_collection: Id
    identifier: str | None = None
    version: Version = None
    ai_connection_id: str | None = None
    voice_connection_id: str | None = None
    prompt_alias: str | None = None


def _to_change(tx: Tx, workspace: Workspace, name: str) -> Dataset:
    return datasets.find_dataset(tx, workspace.project_id, name, to_change=True)


def _goldens_now(tx: Tx, made: list[Any], workspace: Workspace) -> object:
    dataset_id, ids = made
    dataset = datasets.find_dataset(tx, workspace.project_id, dataset_id)
    return [dataset.latest, datasets.golden_rows(tx, dataset, ids)]


def _push(
    once: Once, name: str, body: Push, *, create: bool = True, by_id: bool = False
) -> Ok[Any]:
    workspace, given = once.workspace, body.all()
    goldens = [Golden(each.task(), body.finalized is not False) for each in given]

    def push(tx: Tx) -> tuple[Ok[Any], object]:
        if create:
            multi_turn = is_conversation(goldens[0].task)
            dataset = datasets.ensure_dataset(tx, workspace.project_id, name, multi_turn=multi_turn)
        else:
            dataset = _to_change(tx, workspace, name)
        # An id from another dataset names nothing here, so its golden is added.
        ids = [each.id for each in given if by_id and each.id]
        stored = datasets.goldens_to_change(tx, dataset, ids, body.version)
        for place, each in enumerate(given):
            if each.id in stored:
                goldens[place] = each.in_place_of(stored[each.id], body.finalized)
        made = datasets.save_goldens(tx, dataset, goldens, body.version)
        return ok({"id": dataset.id}), [dataset.id, made]

    return once.make(push, partial(_goldens_now, workspace=workspace))


@router.get("/api/datasets/{name:path}/changes")
def list_changes(name: str, workspace: CallerWorkspace) -> Ok[list[DatasetChange]]:
    """Those that can be undone or redone, newest first."""
    with workspace.store.read() as tx:
        if not (found := dataset_changes.list_changes(tx, workspace.project_id, name)):
            datasets.find_dataset(tx, workspace.project_id, name)
    return ok(found)


@router.post("/api/datasets/{name:path}/undo")
def undo_change(
    name: str, workspace: CallerWorkspace, once: Once, redo: bool = False
) -> Ok[DatasetChange]:
    """Take back the last change, even a deletion, or with `?redo=true` the last undo."""
    return once.write(
        lambda tx: ok(dataset_changes.undo(tx, workspace.project_id, name, redo=redo))
    )


@router.get(f"{BOTH}/datasets")
def list_datasets(workspace: CallerWorkspace) -> Ok[shapes.cases.Datasets]:
    with workspace.store.read() as tx:
        found = datasets.list_datasets(tx, workspace.project_id)
    rows = [{"id": each.id, "alias": each.alias, "multiTurn": each.multi_turn} for each in found]
    return ok({"datasets": rows})


@router.post("/v2/datasets")
def push_dataset(body: NamedPush, once: Once) -> Ok[shapes.Id]:
    """Create the dataset if need be, and append. A golden with a stored `id` is updated."""
    return _push(once, body.alias, body, by_id=True)


@router.post(f"{ONE}/queue")
def queue_goldens(version: int, name: str, body: Goldens, once: Once) -> Ok[shapes.Id]:
    """Append goldens that wait for review."""
    return _push(once, name, Push(goldens=body.all(), finalized=False), create=version == 1)


@router.post(f"{ONE}/versions")
def create_version(
    name: str, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.cases.NewVersion]:
    def create(tx: Tx) -> Ok[Any]:
        made = datasets.create_version(tx, _to_change(tx, workspace, name))
        return ok({"id": made.id, "version": made.version})

    return once.write(create)


@router.get(f"{ONE}/versions")
def list_versions(name: str, workspace: CallerWorkspace) -> Ok[shapes.cases.Versions]:
    with workspace.store.read() as tx:
        found = datasets.list_versions(tx, datasets.find_dataset(tx, workspace.project_id, name))
    rows = [{"id": one.id, "version": one.version, "createdAt": one.created_at} for one in found]
    return ok({"versions": rows})


@router.post(f"{ONE}/run")
def evaluate_dataset(
    name: str, body: DatasetRun, request: Request, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.cases.Started]:
    """Start a test run on the outputs that the finalized goldens hold."""
    advice = "Push them with outputs, or run your application on them with `pentad run`."
    if body.ai_connection_id or body.voice_connection_id or body.prompt_alias:
        raise InputError(f"The server calls no application to answer goldens. {advice}")
    with workspace.store.read() as tx:
        dataset = datasets.find_dataset(tx, workspace.project_id, name)
        runs = [golden.task for golden in datasets.load_goldens(tx, dataset, body.version)]
    if not any(run.output is not None or run.turns for run in runs):
        raise InputError(f"No finalized golden of '{dataset.alias}' has an output. {advice}")
    collection = named_collection(workspace, body.metric_collection)
    read = digest([collection.to_json(), runs])
    runs = [replace(run, turns=run.turns or [] if dataset.multi_turn else None) for run in runs]
    opened = partial(
        open_test_run,
        workspace=workspace,
        collection=collection,
        identifier=body.identifier,
        details={"dataset_alias": dataset.alias},
    )
    cases = ready_for(collection, runs, workspace.settings)
    return start_once(once, request, cases, opened, read, testCaseCount=len(runs))


@router.post(f"{ONE}/goldens")
def create_golden(
    name: str, body: NewGolden, workspace: CallerWorkspace, once: Once
) -> Ok[shapes.Id]:
    golden = Golden(body.golden.task(), body.golden.finalized is not False)

    def create(tx: Tx) -> tuple[Ok[Any], object]:
        dataset = _to_change(tx, workspace, name)
        made = datasets.save_goldens(tx, dataset, [golden], body.version)
        return ok({"id": made[0]}), [dataset.id, made]

    return once.make(create, partial(_goldens_now, workspace=workspace))


@router.get(GOLDEN)
def get_golden(name: str, golden_id: str, workspace: CallerWorkspace) -> Ok[shapes.cases.Golden]:
    with workspace.store.read() as tx:
        dataset = datasets.find_dataset(tx, workspace.project_id, name)
        return ok(golden_reply(datasets.find_golden(tx, dataset, golden_id)))


@router.put(GOLDEN)
def update_golden(
    name: str, golden_id: str, body: WireGolden, workspace: CallerWorkspace
) -> Ok[shapes.Id]:
    with workspace.store.write() as tx:
        dataset = _to_change(tx, workspace, name)
        old = datasets.find_golden(tx, dataset, golden_id, to_change=True)
        datasets.save_goldens(tx, dataset, [body.in_place_of(old, body.finalized)])
    return ok({"id": golden_id})


@router.delete(GOLDEN)
def delete_golden(name: str, golden_id: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    with workspace.store.write() as tx:
        datasets.delete_goldens(tx, _to_change(tx, workspace, name), golden_id)
    return ok({"id": golden_id})


@router.post("/v1/datasets/{name:path}")
def push_dataset_by_alias(name: str, body: Push, once: Once) -> Ok[shapes.Id]:
    """Create the dataset if need be, and append."""
    return _push(once, name, body)


@router.get(ONE)
def pull_dataset(
    name: str, request: Request, workspace: CallerWorkspace, finalized: bool = True
) -> Ok[shapes.cases.Dataset]:
    """The goldens of `?version=`, or of the latest version."""
    version = request.query_params.get("version") or None  # the path has a `version` too
    with workspace.store.read() as tx:
        dataset = datasets.find_dataset(tx, workspace.project_id, name)
        goldens = datasets.load_goldens(tx, dataset, version, finalized=finalized)
    apart = dataset.multi_turn and request.path_params["version"] == 1
    about = {"id": dataset.id, "alias": dataset.alias, "multiTurn": dataset.multi_turn}
    pulled = {
        "version": datasets.version_name(datasets.version_number(dataset, version)),
        "conversationalGoldens" if apart else "goldens": list(map(golden_reply, goldens)),
    }
    return ok(about | pulled)


@router.delete(ONE)
def delete_dataset(name: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    with workspace.store.write() as tx:
        dataset = _to_change(tx, workspace, name)
        datasets.delete_dataset(tx, dataset)
    return ok({"id": dataset.id})
