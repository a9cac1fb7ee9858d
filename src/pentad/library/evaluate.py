"""`pentad.evaluate`: the main job, from Python."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from pentad.board.build import Board
from pentad.evaluation import arguments
from pentad.evaluation.pipeline import evaluate_batch
from pentad.library.report import Report, report_from
from pentad.metric_collections.stored import resolve_collection
from pentad.model.errors import InputError
from pentad.model.options import Options
from pentad.model.progress import Progress
from pentad.store.scoring.scores import load_scores
from pentad.workspace import Workspace, open_workspace

P = ParamSpec("P")
T = TypeVar("T")


async def aevaluate(
    cases: arguments.Cases,
    collection: arguments.GivenCollection | None = None,
    *,
    metrics: Iterable[arguments.GivenMetric] | None = None,
    batch: str | None = None,
    tasks: arguments.Cases | None = None,
    require_final_answer: bool = False,
    judge: str | None = None,
    verifier: str | None = None,
    db: arguments.FilePath | None = None,
    project: str | None = None,
    server: str | None = None,
    api_key: str | None = None,
) -> Report:
    """Grade, score and store cases as a batch, and report on it.

    `cases` is a file's path, or a list of dicts with the run file's fields, or of DeepEval's test
    cases. `collection` is a name, a file or a Collection; or give `metrics`, as names, settings or
    functions. With no `batch`, each call makes a new one. `tasks` may name a stored dataset.
    With `server`, a URL, the work is done there; `api_key` is PENTAD_API_KEY by default. The rest
    is as for `pentad eval`.
    """
    options = Options.among(locals(), collection=arguments.collection_of(collection, metrics))
    name = arguments.fresh_batch_name("evaluate") if batch is None else batch

    def on_the_server(url: str) -> Report:
        from pentad.integrations.remote import Runs, connect

        def sendable(these: arguments.Cases, *, task: bool = False) -> Runs:
            is_named = isinstance(these, str | os.PathLike)
            return these if is_named else arguments.located(these, remote.settings, task=task)

        with connect(url, api_key, Progress(), db=db, project=project) as remote:
            joined = None if tasks is None else sendable(tasks, task=True)
            board = remote.evaluate([sendable(cases)], name, options, joined)
            return report_from(board, remote.scores(str(board.batch)))

    if server is not None:
        return await asyncio.to_thread(on_the_server, server)
    if api_key is not None:
        raise InputError("An api_key is for a server. Give server=URL too, or neither.")

    def here(workspace: Workspace) -> Awaitable[Board]:
        located = arguments.located(cases, workspace.settings)
        return evaluate_batch(workspace, located, name, options, tasks)

    return await report_on(here, options, db, project)


async def report_on(
    work: Callable[[Workspace], Awaitable[Board]],
    options: Options,
    db: arguments.FilePath | None,
    project: str | None,
) -> Report:
    """The store is open for as long as the work takes."""
    location = None if db is None else os.fspath(db)
    workspace = open_workspace(
        db=location, project=project, judge=options.judge, verifier=options.verifier
    )
    with closing(workspace.store):
        board = await work(workspace)
        scores = await workspace.store.aread(lambda tx: load_scores(tx, board.selection))
        asked = options.collection if board.unfinished else None
        awaited = resolve_collection(workspace, asked).active if asked else ()
    return report_from(board, scores, [setting.metric for setting in awaited])


def blocking(function: Callable[P, Coroutine[Any, Any, T]], name: str) -> Callable[P, T]:
    @wraps(function)
    def waiting(*args: P.args, **kwargs: P.kwargs) -> T:
        work = function(*args, **kwargs)
        if not _in_a_running_loop():
            return asyncio.run(work)
        with ThreadPoolExecutor(1) as elsewhere:  # a notebook's loop cannot be entered again
            return elsewhere.submit(asyncio.run, work).result()

    waiting.__name__ = waiting.__qualname__ = name
    return waiting


def _in_a_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


evaluate = blocking(aevaluate, "evaluate")
