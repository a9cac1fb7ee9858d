"""`pentad eval` for files that arrive over HTTP: stored at once, and assessed by a job.

Nothing in an upload can name a file, a command or an address for the server to use.
"""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from pentad.evaluation.arguments import batch_name
from pentad.evaluation.pipeline import assess
from pentad.formats.read import read_files, read_tasks
from pentad.ingest.batch import ingest_batch
from pentad.judge_calls.waiting import Waiting
from pentad.metric_collections.check import warnings_about
from pentad.metric_collections.stored import resolve_collection
from pentad.model.collection import Collection
from pentad.model.errors import InputError, NotFoundError
from pentad.model.options import DEFAULTS, Options
from pentad.model.progress import Progress
from pentad.model.settings import Settings
from pentad.scoring.apply import score_stored
from pentad.store.engine.database import Tx
from pentad.store.queue.jobs import NewJob, assess_job, enqueue
from pentad.store.runs.batches import Batch, find_batch, note, touch_batch
from pentad.store.runs.unfinished import ASSESSING
from pentad.tasks.datasets import Imported, dataset_tasks, import_tasks
from pentad.tasks.join import index_tasks
from pentad.verification.examiner import verifier_for
from pentad.workspace import Notices, Workspace

# As a multiple of `server.body_bytes`, so that a small archive cannot fill the server.
MOST_DECOMPRESSED = 16


class UploadedFile(NamedTuple):
    name: str | None  # only ever shown, and used to name the batch or a one-run log's task
    content: IO[bytes]


@dataclass(frozen=True, slots=True)
class Uploaded:
    id: str  # the batch's
    batch: str
    added: int
    replaced: int
    unchanged: int
    job: str  # the key of the job that assesses it
    notices: list[str]


def ingest_upload(
    workspace: Workspace,
    files: Sequence[UploadedFile],
    options: Options = DEFAULTS,
    *,
    batch: str | None = None,
    tasks: UploadedFile | str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Uploaded:
    """Blocks until the runs and their job are committed. Text for `tasks` names a dataset."""
    notices = Notices()
    workspace = as_asked(workspace, notices, options)
    verifier_for(workspace)
    collection = (
        None if options.collection is None else standing_alone(workspace, options.collection)
    )
    settings = _for_uploads(workspace.settings)
    names = [file.name or "upload" for file in files]
    with notices.also_on_failure(), TemporaryDirectory(prefix="pentad-") as folder:
        if isinstance(tasks, UploadedFile):
            path = _spooled(tasks, Path(folder, "tasks"))
            listed = read_tasks(
                path, settings, name=tasks.name or "tasks", trusted=False, progress=notices
            )
        else:
            listed = [] if tasks is None else dataset_tasks(workspace, tasks)
        paths = [_spooled(file, Path(folder, str(number))) for number, file in enumerate(files)]
        ingested = ingest_batch(
            workspace,
            read_files(
                paths, settings, columns=columns, shown_as=names, trusted=False, progress=notices
            ),
            batch_name(PureWindowsPath(names[0])) if batch is None else batch,
            options,
            tasks=index_tasks(listed),
            followed_by=ASSESSING,
        )
    with workspace.store.write() as tx:
        _set_notices(tx, workspace, ingested.batch, notices.said, "upload_notices")
    notices.say(str(ingested))
    stored, job = queue_assessment(workspace, ingested.batch, collection, options)
    counts = (ingested.added, ingested.replaced, ingested.unchanged)
    return Uploaded(stored.id, stored.name, *counts, job.key, notices.said)


def import_upload(
    workspace: Workspace, alias: str, file: UploadedFile, columns: Mapping[str, str]
) -> tuple[Imported, list[str]]:
    """A file of tasks into a dataset. Also returns what there is to say about it."""
    notices, name = Notices(), file.name or "tasks"
    with TemporaryDirectory(prefix="pentad-") as folder:
        path, settings = _spooled(file, Path(folder, "tasks")), _for_uploads(workspace.settings)
        tasks = read_tasks(
            path, settings, columns=columns, name=name, trusted=False, progress=notices
        )
    imported = import_tasks(replace(workspace, progress=notices), alias, tasks)
    return imported, notices.said


def request_scoring(workspace: Workspace, batch: str, collection: Collection) -> None:
    """Have a job apply a resolved collection to a stored batch, and do nothing else."""
    queue_assessment(workspace, batch, collection, DEFAULTS, only_scores=True)


def queue_assessment(
    workspace: Workspace, batch: str, collection: Collection | None, options: Options, **more: bool
) -> tuple[Batch, NewJob]:
    asked = {name: getattr(options, name) for name in ("judge", "verifier", "verify_sample")}
    asked |= {"collection": collection and collection.to_json(), **more}
    with workspace.store.write() as tx:
        stored = _set_notices(tx, workspace, batch, [])
        job = assess_job(stored.id, stored.name, **asked)
        enqueue(tx, workspace.project_id, [job])
    return stored, job


async def assess_upload(workspace: Workspace, payload: dict[str, Any]) -> None:
    """The "assess" job. What it would have told a terminal is kept with the batch."""
    notices, project_id, batch_id = Notices(), workspace.project_id, payload["batch_id"]
    options = Options.among(payload, collection=None)
    workspace = as_asked(workspace, notices, options)
    definition = payload["collection"]
    collection = definition and Collection.from_json(definition, "The job's collection")
    try:
        batch = await workspace.store.aread(lambda tx: find_batch(tx, project_id, batch_id))
    except NotFoundError:
        return  # it was deleted meanwhile
    selection, waiting = workspace.batch(batch.name), Waiting(is_job=True)
    if payload.get("only_scores"):
        await score_stored(workspace, selection, collection, waiting)
    else:
        await assess(workspace, selection, collection, options, waiting)
    with suppress(NotFoundError):
        await workspace.store.awrite(lambda tx: _set_notices(tx, workspace, batch_id, notices.said))
    waiting.raise_any()


def as_asked(workspace: Workspace, progress: Progress, options: Options) -> Workspace:
    """A request may choose only among what the operator has set up."""
    settings, judge, verifier = workspace.settings, options.judge, options.verifier
    judges = [*settings.judges, *filter(None, [settings.judge])]
    verifiers = ["none", "local", "local-large", settings.verifier, *judges]
    verifiers += [f"local+{each}" for each in judges]
    for what, name, known in (("judge", judge, judges), ("verifier", verifier, verifiers)):
        if name is not None and name not in known:
            named = ", ".join(settings.judges) or "it has none"
            raise InputError(
                f"The server has no {what} '{name}'. Leave it out for the server's own, or give a "
                f"name under [judges] in the server's pentad.toml: {named}."
            )
    judge, verifier = judge or settings.judge, verifier or settings.verifier
    settings = replace(settings, judge=judge, verifier=verifier)
    return replace(workspace, settings=settings, progress=progress)


def standing_alone(workspace: Workspace, collection: str | Collection) -> Collection:
    """As it is now, so that editing it changes nothing that was already asked for."""
    resolved = resolve_collection(workspace, collection, trusted=False)
    for warning in warnings_about(resolved):
        workspace.progress.say(warning)
    return resolved


def _for_uploads(settings: Settings) -> Settings:
    most = min(settings.limits.decompressed_bytes, settings.server.body_bytes * MOST_DECOMPRESSED)
    return replace(settings, limits=replace(settings.limits, decompressed_bytes=most))


def _spooled(upload: UploadedFile, path: Path) -> Path:
    with path.open("wb") as copy:
        shutil.copyfileobj(upload.content, copy)
    return path


def _set_notices(
    tx: Tx, workspace: Workspace, name_or_id: str, notices: list[str], key: str = "notices"
) -> Batch:
    batch = find_batch(tx, workspace.project_id, name_or_id)
    note(tx, workspace.project_id, batch.name, key, notices)
    return touch_batch(tx, workspace.project_id, batch.name)
