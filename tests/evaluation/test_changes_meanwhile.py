"""Work on stored runs leaves alone what was deleted or replaced after it began."""

from dataclasses import replace

import pytest

from pentad.grading import regrade as regrading
from pentad.ingest.record import prepare, record
from pentad.model.errors import ConflictError, InputError
from pentad.model.rule import Rule
from pentad.model.run import Located, Run
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.production.rules import get_rule, store_rule
from pentad.store.projects import datasets
from pentad.store.projects.names import ensure_project
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.records import load_runs, run_pages, save_runs
from pentad.store.scoring.scores import save_scores, thread_scores
from pentad.tasks.datasets import dataset_tasks, import_tasks


def save(workspace, run, project_id=1, content_hash=None):
    prepared = prepare(run, workspace.settings)
    prepared.content_hash = content_hash
    with workspace.store.write() as tx:
        save_runs(tx, project_id, [prepared])


def delete(workspace, run_id):
    with workspace.store.write() as tx:
        delete_runs(tx, Selection(run_ids=[run_id]))


def stored(workspace):
    with workspace.store.read() as tx:
        return load_runs(tx, Selection())


def test_pages_never_hold_another_projects_run_that_took_a_deleted_ones_key(any_workspace):
    for run_id in "ab":
        save(any_workspace, Run(run_id=run_id, output="mine"))
    pages = run_pages(any_workspace.store, Selection(), 1)
    assert [run.run_id for run in next(pages)] == ["a"]
    delete(any_workspace, "b")
    with any_workspace.store.write() as tx:
        other = ensure_project(tx, "other")
    save(any_workspace, Run(run_id="b", output="theirs"), other)
    assert list(pages) == [[]]


def test_regrading_brings_back_no_deleted_or_replaced_run(any_workspace, monkeypatch):
    for run_id in ("deleted", "replaced", "kept"):
        save(any_workspace, Run(run_id=run_id, task_id="t", output="old"), content_hash="old")

    def pages_that_go_stale(*arguments):
        for page in run_pages(*arguments):
            delete(any_workspace, "deleted")
            save(any_workspace, Run(run_id="replaced", output="new"), content_hash="new")
            yield page

    monkeypatch.setattr(regrading, "run_pages", pages_that_go_stale)
    regrading.regrade(any_workspace, Selection(), tasks={"t": Run(task_id="t", expected="old")})
    found = [(run.run_id, run.output, run.success) for run in stored(any_workspace)]
    assert found == [("replaced", "new", None), ("kept", "old", True)]


def test_a_deleted_thread_gets_no_score_that_could_quote_it(any_workspace):
    for name in ("deleted", "kept"):
        save(any_workspace, Run(run_id=name, thread_id=name, output="Hello."))
    delete(any_workspace, "deleted")
    said = {"target": "thread", "metric": "Tone", "axis": "outcome", "status": "skipped"}
    with any_workspace.store.write() as tx:
        save_scores(tx, 1, [Score(thread_id=name, **said) for name in ("deleted", "kept")])
        assert [len(thread_scores(tx, 1, name)) for name in ("deleted", "kept")] == [0, 1]


@pytest.mark.parametrize("place", [{}, {"batch_id": "day", "task_id": "t", "attempt": 1}])
def test_a_trace_cannot_take_the_place_of_a_batchs_run(any_workspace, place):
    trace = prepare(Run(run_id="a", output="y", **place), any_workspace.settings)
    save(any_workspace, Run(run_id="a", batch_id="night", task_id="t", attempt=1, output="x"))
    with pytest.raises(InputError, match="in batch 'night'"), any_workspace.store.write() as tx:
        record(tx, any_workspace, [trace])
    assert [(run.batch_id, run.output) for run in stored(any_workspace)] == [("night", "x")]


def test_a_golden_cannot_be_deleted_once_a_newer_version_has_frozen_it(workspace):
    tasks = [Located(Run(input="Why?"), "Task 1")]
    import_tasks(workspace, "set", tasks)
    with workspace.store.read() as tx:
        (seen,) = datasets.load_goldens(tx, datasets.find_dataset(tx, 1, "set"))
    import_tasks(workspace, "set", tasks, new_version=True)
    with pytest.raises(ConflictError), workspace.store.write() as tx:
        datasets.delete_goldens(tx, datasets.find_dataset(tx, 1, "set"), seen.id)
    assert len(dataset_tasks(workspace, "set@1")) == 1


def test_an_edit_of_a_rule_never_undoes_another_that_it_did_not_see(any_workspace):
    seen = store_rule(any_workspace, Rule(name="all", collection_id="basic"))
    store_rule(any_workspace, replace(seen, enabled=False))
    with pytest.raises(ConflictError, match="just been edited"):
        store_rule(any_workspace, replace(seen, sample_rate=0.5))
    assert not get_rule(any_workspace, "all").enabled
