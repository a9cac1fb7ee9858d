import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pytest

from pentad.formats.output_file import whole_file
from pentad.formats.runs.export import LONGEST_CELL, csv_line
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.store.runs.records import load_runs
from pentad.store.scoring.scores import save_scores
from tests.support import logs
from tests.support.files import runs_in, write


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"bare {name}"))


def stored(workspace, batch):
    with workspace.store.read() as tx:
        return load_runs(tx, Selection(batch=batch))


def test_an_export_reads_back_as_the_stored_runs(cli, db, any_workspace):
    files = [write(log, name) for name, log in logs.ALL.items() if name != "alce"]
    assert cli("eval", *files, "--batch", "b", "--db", db).returncode == 0
    runs = [replace(run, run_id=None, batch_id=None) for run in stored(any_workspace, "b")]
    assert len(runs) == 18
    for name in ("out.jsonl", "out.json", "out.jsonl.gz"):
        assert cli("export", "b", "-o", name, "--db", db).returncode == 0
        assert runs_in(name) == runs


def test_nul_lone_surrogates_and_nan_are_stored_and_exported_alike(cli, db):
    odd = "a\x00b\ud800"
    events = [{"message_type": "tool_call", "tool_name": odd, "tool_args": {odd: odd}}]
    row = {"task_id": odd, "output": odd, "events": events, "cost_usd": float("nan")}
    path = write([row | {"metadata": {"x": float("inf"), "big": 10**30}}], "odd.jsonl")
    assert cli("eval", path, "--db", db).returncode == 0
    run = strict_json(cli("export", "odd", "--db", db).stdout)
    mended = "a\ufffdb\ufffd"
    assert (run["task_id"], run["output"]) == (mended, mended)
    assert run["spans"][0]["tool_args"] == {mended: mended}
    assert run["metadata"] == {"x": None, "big": str(10**30)}
    assert "cost_usd" not in run


@pytest.fixture
def scored(cli, workspace):
    cli("eval", write([{"task_id": "a", "output": "서울"}, {"output": "=1+1"}], "b.jsonl"))
    first, second = (run.run_id for run in stored(workspace, "b"))
    scores = [
        Score(run_id=first, metric="Tone", status="scored", value=0.75, passed=True, reason="좋다"),
        Score(run_id=second, metric="Tone", status="error", reason="it returned NaN"),
    ]
    with workspace.store.write() as tx:
        save_scores(tx, workspace.project_id, scores)


def test_scores_stand_beside_their_run_and_are_not_read_back(cli, scored):
    rows = strict_json(cli("export", "b", "--json").stdout)
    assert [(s["status"], s["value"]) for row in rows for s in row["scores"]] == [
        ("scored", 0.75),
        ("error", None),
    ]
    assert [run.metadata for run in runs_in(write(rows))] == [None, None]


def test_csv_opens_with_korean_and_without_formulas(cli, scored):
    assert cli("export", "b", "-o", "b.csv").returncode == 0
    content = Path("b.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert [(row["output"], row["Tone score"], row["Tone reason"]) for row in rows] == [
        ("서울", "0.75", "좋다"),
        ("'=1+1", "", "error: it returned NaN"),
    ]


def cells(*values):
    return next(csv.reader(io.StringIO(csv_line(values).decode(), newline="")))


@pytest.mark.parametrize("text", ["=A1", "+1", "-1+2", "@SUM(A1)", " \n=A1", "\tx", "＝A1"])
def test_text_that_a_spreadsheet_would_run_is_escaped(text):
    assert cells(text, -1.5, float("nan")) == [f"'{text}", "-1.5", ""]


def test_a_cell_too_long_for_a_spreadsheet_is_cut_and_says_so():
    (cell,) = cells("😀" * LONGEST_CELL)
    assert cell.endswith("[cut]")
    assert len(cell.encode("utf-16-le")) // 2 <= 32_767


def test_an_interrupted_export_leaves_the_old_file(tmp_path):
    path = Path(write("old", "out.jsonl"))
    with pytest.raises(KeyboardInterrupt), whole_file(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.jsonl", "old")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent", "-o", "out.csv"], "no batch 'absent'"),
        (["b", "-o", "absent/out.csv"], "folder that exists"),
        (["b", "-o", "out.xlsx"], "name a .csv file"),
        (["b", "--format", "xml"], "jsonl, json, csv"),
        (["b", "-o", ".pentad/pentad.db", "--format", "csv"], "is a database"),
    ],
)
def test_a_wrong_export_writes_nothing(cli, scored, arguments, message):
    result = cli("export", *arguments)
    assert (result.returncode, message in result.stderr) == (2, True)
    assert not list(Path().glob("out*"))
