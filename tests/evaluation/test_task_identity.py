"""A number is no identity where the questions differ, and a dataset's changes can be undone."""

import json

import pytest

from pentad.evaluation.arguments import located, tasks_of
from pentad.ingest.batch import ingest_batch
from pentad.model.errors import ConflictError, InputError
from pentad.model.options import Options
from pentad.model.selection import Selection
from pentad.store.runs.records import load_runs
from pentad.tasks.datasets import add_run, dataset_tasks, import_tasks
from pentad.tasks.join import index_tasks
from tests.support.files import workbook, write
from tests.support.routes import case, stored_rows

CAPITALS = {"France?": "Paris", "Italy?": "Rome", "Peru?": "Lima"}
SUMS = {"1 + 1?": "2", "2 + 2?": "4"}


def rows(pairs, field="expected", ids=True, **more):
    return [
        {"input": question, field: answer} | ({"task_id": n} if ids else {}) | more
        for n, (question, answer) in enumerate(dict(pairs).items(), 1)
    ]


def store(workspace, tasks, **options):
    return import_tasks(workspace, "set", tasks_of(workspace, tasks), **options)


def held(workspace):
    return {item.run.input: item.run.expected for item in dataset_tasks(workspace, "set")}


def ingest(workspace, runs, batch="b", tasks=None, **options):
    joined = tasks and index_tasks(tasks_of(workspace, tasks))
    ingest_batch(
        workspace, located(runs, workspace.settings), batch, Options(**options), tasks=joined
    )
    with workspace.store.read() as tx:
        return load_runs(tx, Selection(batch=batch))


def test_a_second_list_numbered_from_1_overwrites_nothing(workspace):
    store(workspace, rows(CAPITALS))
    assert store(workspace, rows(SUMS)) == (2, 0)
    assert store(workspace, rows(SUMS | {"2 + 2?": "four"})) == (0, 2)
    assert store(workspace, rows(reversed(CAPITALS.items()))) == (0, 3)
    assert held(workspace) == CAPITALS | SUMS | {"2 + 2?": "four"}
    assert [run.success for run in ingest(workspace, rows(SUMS, "output"), tasks="set")] == [
        True,
        False,
    ]
    with pytest.raises(InputError, match="belongs to another question"):
        ingest(workspace, [{"task_id": 1, "output": "2"}], "bare", tasks="set")


def test_a_chosen_id_names_its_task_however_it_is_worded(workspace):
    store(workspace, [{"task_id": "refund-policy", "input": "Refunds?", "expected": "7 days"}])
    store(workspace, [{"task_id": "refund-policy", "input": "Can I get a refund?"}])
    assert held(workspace) == {"Can I get a refund?": "7 days"}


def test_without_ids_a_corrected_answer_replaces_the_task(workspace):
    about = [{"input": "Sum up.", "sources": [text], "expected": text} for text in "abc"]
    store(workspace, [*rows(CAPITALS | {"Peru?": "Cusco"}, ids=False), *about[:2]])
    corrected = [*rows(CAPITALS, ids=False), about[0] | {"expected": "A"}, about[2]]
    assert store(workspace, corrected) == (1, 4)
    expected = [item.run.expected for item in dataset_tasks(workspace, "set")]
    assert expected == ["Paris", "Rome", "Lima", "A", "b", "c"]


@pytest.mark.parametrize("ids", [True, False])
def test_adding_a_run_erases_nothing_and_keeps_what_it_retrieved(workspace, ids):
    def searching(text):
        spans = [{"kind": "retriever", "documents": [text]}]
        return rows({"France?": "Paris"}, "output", ids, spans=spans)

    store(workspace, rows(CAPITALS, ids=ids))
    (run,) = ingest(workspace, searching("Paris is its capital."))
    assert add_run(workspace, "set", run.run_id) == (0, 1)
    assert held(workspace) == CAPITALS
    assert dataset_tasks(workspace, "set")[0].run.sources[0].text == "Paris is its capital."
    (later,) = ingest(workspace, searching("Another page."), "later", tasks="set")
    assert (later.success, later.sources) == (True, None)


def test_tasks_in_another_order_are_joined_by_their_questions(cli):
    write(rows(reversed(CAPITALS.items())), "tasks.jsonl")
    write(rows(CAPITALS, "output"), "runs.jsonl")
    for command in (["eval", "runs.jsonl"], ["rescore", "runs"]):
        board = json.loads(cli(*command, "--tasks", "tasks.jsonl", "--json").stdout)
        assert (board["figures"]["pass_at_1"]["value"], board["n_ungraded"]) == (1, 0)


def test_batches_that_number_their_questions_otherwise_are_paired_by_question(cli, workspace):
    def answered(pairs):
        return [row | {"output": "Paris"} for row in rows(pairs)]

    ingest(workspace, answered(CAPITALS), "a")
    ingest(workspace, answered({"Chad?": "N'Djamena", "Peru?": "Lima", "France?": "Paris"}), "b")
    found = json.loads(cli("compare", "a", "b", "--json").stdout)
    assert (found["n_tasks"], found["only_in_a"], found["regressed"]) == (2, ["2"], [])
    ingest(workspace, answered(SUMS), "c")
    assert "though their inputs differ: 2 tasks" in cli("compare", "a", "c", "--json").stdout


def test_a_number_joins_a_prompt_to_its_question_and_no_other(workspace):
    wrapped = rows({f"Be brief. {q}": a for q, a in CAPITALS.items()}, "output")
    assert all(run.success for run in ingest(workspace, wrapped, tasks=rows(CAPITALS)))
    with pytest.raises(InputError, match="belongs to another question"):
        ingest(workspace, rows(SUMS, "output"), "sums", tasks=rows(CAPITALS))


def test_sheets_that_are_numbered_alike_hold_different_tasks(cli):
    header = ["id", "question", "answer", "expected"]
    path = workbook(
        a=[header, [1, "q", "x", "x"]], b=[header, [1, "r", "x", "y"], [1, "r", "z", "y"]]
    )
    for counts in ("3 new", "3 known"):
        done = cli("eval", path, "--json")
        board = json.loads(done.stdout)
        assert (board["n_tasks"], board["flaky_tasks"]) == (2, []) and counts in done.stderr


def test_replace_rewords_a_question_but_overwrites_no_other_list(any_workspace):
    ingest(any_workspace, rows(CAPITALS, "output"))
    reworded = rows({"Of France?": "Paris", "Italy?": "Rome", "Peru?": "Lima"}, "output")
    with pytest.raises(ConflictError):
        ingest(any_workspace, reworded)
    assert len(ingest(any_workspace, reworded, replace=True)) == 3
    for _ in range(2):
        runs = ingest(any_workspace, rows(SUMS, "output"), replace=True)
        assert {run.input for run in runs} == {"Of France?", "Italy?", "Peru?", *SUMS}
        assert len({run.task_id for run in runs}) == len(runs) == 5


def test_numbered_attempts_are_of_one_task_however_they_open(workspace):
    trials = [{"task_id": 1, "attempt": n, "input": f"Hi {n}", "output": "a"} for n in (1, 2)]
    assert {run.task_id for run in ingest(workspace, trials)} == {"1"}


def test_without_ids_a_corrected_answer_replaces_the_run(workspace):
    def file(first):
        return [{"input": "q", "output": "a", "expected": each} for each in (first, first, "c")]

    ingest(workspace, file("b"))
    with pytest.raises(ConflictError, match="--replace"):
        ingest(workspace, file("a"))
    ingest(workspace, file("a"), replace=True)
    assert sorted(run.expected for run in ingest(workspace, file("a"))) == ["a", "a", "c"]


def test_every_change_to_a_dataset_can_be_undone_and_redone(any_api):
    api, path, workspace = any_api, "/v2/datasets/set", any_api.workspace

    def state():
        tables = stored_rows(workspace.store)
        names = ("datasets", "dataset_versions", "goldens")
        return [sorted(map(dict, tables[name]), key=lambda row: row["id"]) for name in names]

    def first():
        return f"{path}/goldens/{api.get(path)['goldens'][0]['id']}"

    states = [state()]
    for change in (
        lambda: store(workspace, rows(CAPITALS)),
        lambda: store(workspace, rows(CAPITALS | {"Peru?": "Cusco", "Chad?": "N'Djamena"})),
        lambda: api.put(first(), case("edited")),
        lambda: api.delete(first()),
        lambda: api.post(f"{path}/queue", {"goldens": [case("waiting")]}),
        lambda: store(workspace, rows(SUMS), replace=True, new_version=True),
        lambda: api.post(f"{path}/versions"),
        lambda: api.delete(path),
        lambda: api.post("/v1/datasets/set", {"goldens": [case("anew")]}),
    ):
        change()
        states.append(state())
    assert len(api.get("/api/datasets/set/changes")) == 9
    api.other("another").refused(404, "POST", "/api/datasets/set/undo")
    for query, order in (("", states[-2::-1]), ("?redo=true", states[1:])):
        for expected in order:
            api.post(f"/api/datasets/set/undo{query}")
            assert state() == expected
        api.refused(404, "POST", f"/api/datasets/set/undo{query}")


def test_undoing_and_forgetting_on_the_command_line(cli, workspace):
    for pairs in (CAPITALS, CAPITALS, SUMS):
        cli("datasets", "import", write(rows(pairs), "set.jsonl"), "--replace")
    assert len(json.loads(cli("datasets", "changes", "--json").stdout)) == 2
    assert "3 removed, 2 added" in cli("datasets", "undo", "set").stdout
    cli("datasets", "delete", "set")
    cli("datasets", "import", write(rows(SUMS), "other.jsonl"))  # on SQLite, under the freed keys
    cli("datasets", "undo", "set")
    assert list(held(workspace).items()) == list(CAPITALS.items())
    cli("datasets", "delete", "set")
    cli("datasets", "forget", "set")
    assert cli("datasets", "undo", "set").returncode == 2
    assert "Paris" not in str(stored_rows(workspace.store))
