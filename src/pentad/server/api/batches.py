"""pentad's own routes: upload runs, and read what the commands print with --json."""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Form, Query, Request, UploadFile
from pydantic import Field

from pentad.formats.runs.column_names import parse_map
from pentad.formats.runs.run_file import run_to_mapping
from pentad.model.collection import Collection
from pentad.model.errors import InputError
from pentad.model.filter import containing, equal
from pentad.model.options import Options
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.production.choice import Choice, compared
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.queries import LARGEST_PAGE
from pentad.server.api.wire import Ok, Strict, api_router, ok, parse_json
from pentad.store.engine.paging import Page, Paging
from pentad.store.queue.state import work_on
from pentad.store.runs import batches, listing
from pentad.store.runs.records import count_runs, find_run
from pentad.store.scoring.scores import load_scores
from pentad.workspace import Workspace

if TYPE_CHECKING:
    from pentad.board.build import Board

router = api_router("Batches")

MOST_RUNS_ON_A_PAGE = 500


class UploadForm(Strict):
    """The options of `pentad eval`."""

    file: list[UploadFile]
    batch: str | None = None
    collection: str | None = Field(None, description="A stored collection's name.")
    collection_json: str | None = Field(None, description="Or a whole collection.")
    tasks: UploadFile | str | None = Field(None, description="A file, or a dataset's name.")
    map: list[str] = Field([])
    require_final_answer: bool = False
    replace: bool = False
    verify_sample: int | None = Field(None, ge=1, le=10**9)
    judge: str | None = None
    verifier: str | None = None


@router.post("/api/batches")
def upload_runs(
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
    request: Request,
    workspace: CallerWorkspace,
) -> Ok["shapes.figures.Uploaded"]:
    """Store files of runs, in any format. What needs a model follows as a job."""
    from pentad.evaluation.upload import UploadedFile, ingest_upload

    collection: Any = form.collection
    if form.collection_json is not None:
        if collection is not None:
            raise InputError("Send `collection` or `collection_json`, not both.")
        body = parse_json(form.collection_json.encode(), workspace.settings.limits)
        collection = Collection.from_json(body, "The collection")
    tasks = form.tasks
    uploaded = ingest_upload(
        workspace,
        [UploadedFile(each.filename, each.file) for each in form.file],
        Options.among(vars(form), collection=collection),
        batch=form.batch,
        tasks=tasks
        if tasks is None or isinstance(tasks, str)
        else UploadedFile(tasks.filename, tasks.file),
        columns=parse_map(form.map),
    )
    return ok(uploaded, link=f"{request.base_url}batches/{uploaded.id}")


@router.get("/api/batches")
def list_batches(
    workspace: CallerWorkspace,
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = 25,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Ok[shapes.runs.Batches]:
    """The one written last comes first. `pending` counts its jobs that are queued or running."""
    with workspace.store.read() as tx:
        page = batches.list_batches(tx, workspace.project_id, Paging(size=limit, skip=offset)).items
        work = work_on(tx, workspace.project_id, [each.batch for each in page])
    return ok({"batches": [asdict(each) | asdict(work[each.batch]) for each in page]})


@router.get("/api/batches/{name:path}")
def get_batch(name: str, workspace: CallerWorkspace) -> Ok[shapes.runs.Batch]:
    """By name or id. Its figures are final once `pending` is 0 and `failed` is empty.

    `waiting` says how many of the pending jobs wait for a judge, and why.
    """
    with workspace.store.read() as tx:
        batch = batches.find_batch(tx, workspace.project_id, name)
        work = work_on(tx, workspace.project_id, [batch.name])[batch.name]
        counts = count_runs(tx, workspace.batch(batch.name))
    about = {"id": batch.id, "batch": batch.name, "n_runs": sum(counts.values())}
    times = {"created_at": batch.created_at, "updated_at": batch.updated_at}
    return ok(about | times | asdict(work) | {"notices": (batch.details or {}).get("notices", [])})


class Chosen(Strict):
    """As for `pentad board`: a batch, the latest by default, or production."""

    batch: str | None = None
    production: bool = False
    since: str | None = None
    until: str | None = None
    environment: str | None = None
    where: list[str] = Field([], description="Conditions, as `--where` takes them. All must hold.")
    view: str | None = Field(None, description="A saved view of production.")

    @property
    def typed(self) -> Choice:
        return Choice(**self.model_dump(include=set(Choice.__annotations__)))

    def choice(self, workspace: Workspace) -> Choice:
        return self.typed.resolved(workspace)

    def selection(self, workspace: Workspace) -> Selection:
        return self.choice(workspace).selection(workspace)

    def board(self, workspace: Workspace) -> "Board":
        from pentad.server.commands import figures

        return figures.board(workspace, choice=self.typed, language=None).board


class BoardQuery(Chosen):
    by: str | None = None
    native: bool = Field(False, description="In a shape that only pentad's own client reads.")


@router.get("/api/board")
def get_board(
    query: Annotated[BoardQuery, Query()], workspace: CallerWorkspace
) -> Ok["shapes.figures.Board"]:
    board = query.board(workspace)
    if query.native:
        return ok({each.name: getattr(board, each.name) for each in fields(board) if each.compare})
    return ok(board.to_json())


@router.get("/api/findings")
def get_findings(
    query: Annotated[Chosen, Query()], workspace: CallerWorkspace
) -> Ok["shapes.figures.Findings"]:
    return ok({"findings": query.board(workspace).findings})


class CompareQuery(Chosen):
    a: list[str] = Field([], description="A batch, or with `production` conditions.")
    b: list[str] = Field([])
    against: str | None = Field(None, description="`previous`: A is as long a time before `since`.")
    detect: float | None = Field(None, description="The difference that matters, in points.")


@router.get("/api/compare")
def compare_batches(
    query: Annotated[CompareQuery, Query()], workspace: CallerWorkspace
) -> Ok["shapes.figures.Comparison"]:
    """Batch `b` against batch `a`, task by task, or two selections of production, unpaired."""
    from pentad.board.settling import comparison_json

    choice = query.choice(workspace)
    comparison = compared(workspace, choice, query.a, query.b, query.against)
    return ok(comparison_json(comparison, query.detect))


class RunQuery(Chosen):
    success: bool | None = None
    search: str | None = Field(None, max_length=2000)
    limit: int = Field(25, ge=1, le=MOST_RUNS_ON_A_PAGE, description="Of runs.")
    cursor: str | None = None

    def page(self, workspace: Workspace) -> Page[Run]:
        grade = None if self.success is None else "PASSED" if self.success else "FAILED"
        selection = self.selection(workspace).where(
            equal({"Grade": grade}), containing(self.search)
        )
        with workspace.store.read() as tx:
            return listing.list_runs(tx, selection, Paging(size=self.limit, cursor=self.cursor))


@router.get("/api/runs")
def list_runs(
    query: Annotated[RunQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.runs.Runs]:
    """Newest first, with long texts cut and no steps."""
    page = query.page(workspace)
    return ok({"runs": list(map(run_to_mapping, page.items)), "next_cursor": page.next_cursor})


@router.get("/api/runs/{run_id:path}")
def get_run(run_id: str, workspace: CallerWorkspace) -> Ok[shapes.runs.ScoredRun]:
    """A whole run with its scores, by its id or as BATCH/TASK/ATTEMPT."""
    with workspace.store.read() as tx:
        run = find_run(tx, workspace.project_id, run_id)
        scores = load_scores(tx, workspace.runs([str(run.run_id)]))
    return ok(run_to_mapping(run) | {"scores": scores})


@router.get("/api/scores")
def list_scores(
    query: Annotated[RunQuery, Query()], workspace: CallerWorkspace
) -> Ok[shapes.runs.Scores]:
    """The current scores of a page of runs, and of their spans."""
    page = query.page(workspace)
    run_ids = [str(run.run_id) for run in page.items]
    with workspace.store.read() as tx:
        scores = load_scores(tx, workspace.runs(run_ids))
    return ok({"scores": scores, "next_cursor": page.next_cursor})
