"""A large import is prepared on two cores, and comes out as on one."""

import json
import os
import pickle

import pytest

import pentad
from pentad.ingest import batch, second_core
from pentad.text.masking import mask

KEY = "sk-proj-" + "Ab1x" * 8


@pytest.fixture(autouse=True)
def at_once(monkeypatch):
    monkeypatch.setattr(second_core, "CHUNKS_ALONE", 0)
    ask = second_core._Helper.ask
    # However slowly the helper starts.
    monkeypatch.setattr(second_core._Helper, "ask", lambda *a: (r := ask(*a), r.exception())[0])


def results(work, chunks):
    return list(map(pickle.loads, second_core.pickled_results(work, chunks)))


def test_the_helper_is_another_process_with_the_same_masks(workspace):
    assert os.getpid() != int(*results(os.readlink, ["/proc/self"]))
    assert results(mask, [KEY, "plain"]) == [mask(KEY), "plain"]


def test_what_fails_there_fails_here():
    with pytest.raises(ValueError, match="three"):
        results(int, ["1", "2", "three"])


def test_an_import_is_the_same_on_two_cores(cli, monkeypatch):
    monkeypatch.setattr(batch, "RUNS_PER_COMMIT", 2)
    cases = [{"input": f"{n}? {KEY}", "output": str(n % 3), "expected": "1"} for n in range(9)]
    pentad.evaluate(cases, batch="two", db="runs.db")
    monkeypatch.setattr(second_core, "CHUNKS_ALONE", 100)
    pentad.evaluate(cases, batch="one", db="runs.db")

    def rows(name):
        query = f"SELECT task_id, input, success FROM runs WHERE batch_id = '{name}' ORDER BY pk"
        return json.loads(cli("sql", query, "--db", "runs.db", "--json").stdout)

    assert rows("two") == rows("one") and sum(row["success"] for row in rows("two")) == 3
