"""Production traffic for tests: traces recorded directly, and their jobs worked off by hand."""

import asyncio

from pentad.ingest.record import prepare, record
from pentad.jobs.work import work_off
from pentad.metric_collections.stored import create_collection
from pentad.model.collection import Collection, MetricSetting
from pentad.model.rule import Rule
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.production.rules import store_rule
from pentad.store.engine.paging import EVERYTHING
from pentad.store.queue import jobs
from pentad.store.schema.columns import now
from pentad.store.schema.jobs import jobs as job_table
from pentad.store.scoring.scores import load_scores


def trace(run_id="t1", **fields):
    return Run(run_id=run_id, **{"input": f"ask {run_id}", "output": "an answer"} | fields)


def arrive(workspace, *runs):
    prepared = [prepare(run, workspace.settings) for run in runs]
    with workspace.store.write() as tx:
        record(tx, workspace, prepared)


def collection(workspace, name="watch", *metrics, **fields):
    """A metric is a name or a MetricSetting. Task Completion asks the judge once."""
    given = metrics or ["Task Completion"]
    settings = tuple(MetricSetting(metric=m) if isinstance(m, str) else m for m in given)
    return create_collection(workspace, Collection(name=name, metrics=settings, **fields))


def rule(workspace, collection="watch", **fields):
    return store_rule(workspace, Rule(**{"name": collection, "collection_id": collection} | fields))


def queued(workspace):
    with workspace.store.read() as tx:
        return jobs.list_jobs(tx, workspace.project_id, EVERYTHING).items


def wait_of(job):
    return (job.due_at - now()).total_seconds()


def work(workspace):
    """Do what is queued, as if its time had come. Returns the jobs that are left."""
    queues_more = any(job.kind == "match" for job in queued(workspace))
    with workspace.store.write() as tx:
        tx.execute(job_table.update().values(due_at=job_table.c.created_at))

    async def work_all():
        while claimed := await workspace.store.awrite(lambda tx: jobs.claim(tx, "test", 64, 60)):
            await asyncio.gather(*(work_off(workspace, job) for job in claimed))

    asyncio.run(work_all())
    return work(workspace) if queues_more else queued(workspace)


def scores(workspace):
    """Of traces and spans, replaced ones included. Sorted, since jobs end in any order."""
    with workspace.store.read() as tx:
        found = load_scores(tx, Selection(project_id=workspace.project_id), earlier=True)
    return sorted(found, key=lambda score: (score.run_id, score.span_id or ""))
