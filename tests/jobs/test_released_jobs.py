"""Every kind of job that 0.1.0 could leave in its queue is still done."""

import json
from contextlib import closing

import sqlalchemy as sa

from pentad.workspace import open_workspace
from tests.support.first_release import put_first_release
from tests.support.production import work

TRACE = "00000000000000000000000000000001"
BATCH, TEST_RUN = "4a801597-e551-4ded-95e0-4770e33032df", "f91e7196-7cbc-4d8e-8fe5-ce500b303b54"

ADD_A_THREAD_RULE = """
INSERT INTO rules (id, project_id, name, target, collection_id, enabled, sample_rate, overwrite,
                   created_at, updated_at)
SELECT 'talks', 1, 'talks', 'thread', c.id, r.enabled, 1, r.overwrite, r.created_at, r.updated_at
FROM rules r, collections c WHERE c.name = 'chat'
"""
ADD_A_JOB = """
INSERT INTO jobs (project_id, kind, key, status, revision, attempts, takeovers, created_at, due_at,
                  payload)
SELECT 1, :kind, :key, 'queued', 1, 0, 0, created_at, due_at, :payload FROM jobs WHERE job_id = 8
"""


def applying(name):
    setting = {"metric": {"name": "Exact Match"}, "threshold": 1.0, "strictMode": False}
    return {"collection": {"name": name, "multiTurn": False, "metricSettings": [setting]}}


PAYLOADS = {
    "trace": {"run_id": TRACE},
    "thread": {"thread_id": "chat1", "rule_id": "talks"},
    "stored": {"target": "run", "span_type": None, "filters": None, "overwrite": False}
    | {"ids": ["t1"], **applying("swept")},
    "assess": {"judge": None, "verifier": None, "verify_sample": None}
    | {"batch_id": BATCH, **applying("uploaded")},
    "summary": {"test_run_id": TEST_RUN},
    "settle_trace": {"run_id": TRACE},
}


def test_each_runs_after_the_upgrade(db, fake_judge):
    put_first_release(db)
    url = db.replace("://", "+psycopg://") if "://" in db else f"sqlite:///{db}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as tx:
        tx.exec_driver_sql("DELETE FROM scores")
        tx.exec_driver_sql(ADD_A_THREAD_RULE)
        for kind, payload in PAYLOADS.items():
            row = {"kind": kind, "key": f"of {kind}", "payload": json.dumps(payload)}
            assert tx.execute(sa.text(ADD_A_JOB), row).rowcount == 1

    workspace = open_workspace(db=db)
    with closing(workspace.store) as store:
        [of_settled_trace] = work(workspace)  # which waits for its quiet time
        assert (of_settled_trace.kind, of_settled_trace.error) == ("score", None)
        with store.read() as tx:
            counted = "SELECT collection, count(DISTINCT item) FROM scores GROUP BY collection"
            items = dict(tx.exec_driver_sql(counted).all())
    # The store came with a "score" job, which applies `tools` as the trace's rule does.
    assert items == {"tools": 2, "chat": 1, "swept": 1, "uploaded": 6}
