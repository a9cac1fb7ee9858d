"""`pentad worker` and `pentad jobs`."""

from contextlib import closing
from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.options import OPENED
from pentad.cli.terminal.output import print_json, print_table
from pentad.model.errors import NotFoundError
from pentad.store.engine.paging import Paging
from pentad.store.queue.jobs import JobStatus, count_jobs, list_jobs, retry_failed, summary_of
from pentad.store.queue.state import Setbacks, waits_of
from pentad.text.terminal import printable
from pentad.workspace import Workspace

app = typer.Typer(help="List queued evaluations, and retry failed ones.", no_args_is_help=True)


def worker(
    db: options.Db = None, judge: options.Judge = None, verifier: options.Verifier = None
) -> None:
    """Work off queued evaluations, beside any number of other workers. Needs PostgreSQL."""
    import signal
    import threading

    from pentad.alerts.watcher import Watcher
    from pentad.formats.settings_file import load_settings
    from pentad.jobs.dbos_engine import DbosEngine, check_shared
    from pentad.jobs.upkeep import Upkeep
    from pentad.store.engine.store import Store
    from pentad.text.log import log_to_stderr

    settings = load_settings(db=db, judge=judge, verifier=verifier)
    check_shared(settings.db)
    log_to_stderr()
    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    with closing(Store(settings.db)) as store:
        workspace = Workspace(store, settings)
        watcher, upkeep = Watcher(workspace), Upkeep(workspace)
        watcher.start()
        upkeep.start()
        try:
            DbosEngine(workspace).run(stopping)
        finally:
            watcher.stop()
            upkeep.stop()


@app.command("list")
def list_(
    status: Annotated[JobStatus | None, typer.Option(help="Only the jobs in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="At most this many.")] = 50,
    workspace: Workspace = OPENED,
    json: options.Json = False,
) -> None:
    """List the jobs that are not done, oldest first."""
    with workspace.store.read() as tx:
        counts = count_jobs(tx, workspace.project_id)
        page = list_jobs(tx, workspace.project_id, Paging(size=limit), status)
        waits = waits_of(tx, workspace.project_id)
    found = page.of(summary_of).items
    if json:
        return print_json({"counts": counts, "jobs": found, "waiting": waits})
    if found:
        rows = (job | {"due": job["due"] and f"{job['due']:%m-%d %H:%M:%S}"} for job in found)
        print_table(list(found[0]), (list(row.values()) for row in rows))
    advice = " `pentad jobs retry` queues the failed ones again." if counts["failed"] else ""
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()) + f".{advice}")
    for sentence in Setbacks(waits).sentences():
        print(printable(sentence))


@app.command()
def retry(
    ids: Annotated[
        list[int] | None,
        typer.Argument(metavar="[ID]...", min=1, max=2**62, help="Every failed job by default."),
    ] = None,
    workspace: Workspace = OPENED,
) -> None:
    """Queue failed jobs again, and those that wait for a judge."""
    with workspace.store.write() as tx:
        count = retry_failed(tx, workspace.project_id, ids or None)
        if ids and count < len(set(ids)):
            raise NotFoundError(
                "Not all of those are failed or waiting jobs, so none was queued. "
                "`pentad jobs list --status failed` shows which are."
            )
    print(f"Jobs queued again: {count:,}.")
