"""Other tools' files, as they write them, and the scores that come with them."""

import csv
import io
import json
import sys
from pathlib import Path

import pytest

import pentad
from pentad.formats.read import read_files, read_tasks
from pentad.model.case import case_from_run
from pentad.model.errors import InputError, TooLargeError
from pentad.model.settings import Settings
from tests.support import logs
from tests.support.files import read, runs_in, write

WRITTEN = Path(__file__).with_name("written")
ASK, SAY = "When does the ferry leave?", "At noon."
PASSAGES = [
    "The ferry leaves at noon.\nIt takes an hour.",
    'The pier\'s shop sells "day" tickets. ',
    "Bicycles travel free.",
]


def named(*patterns):
    names = sorted(path.name for pattern in patterns for path in WRITTEN.glob(pattern))
    assert names
    return pytest.mark.parametrize("name", names)


def scores_in(path, **options):
    located = read_files([path], Settings(), **options)
    return [{s.metric: (s.value, s.passed) for s in item.scores} for item in located]


@named("ragas.*", "ragas-[ns]*", "deepeval-[fgr]*")
def test_two_cases_read_alike_from_every_file(name):
    first, second = runs_in(WRITTEN / name)
    assert (first.input, first.output, first.expected) == (ASK, SAY, SAY)
    assert [source.text for source in first.sources] == PASSAGES
    assert (second.output, second.expected, len(second.sources)) == ("No.", "Yes.", 1)


@named("ragas-s*")
def test_ragas_scores(name):
    assert scores_in(WRITTEN / name) == [
        {"exact_match": (value, None), "string_present": (value, None)} for value in (1, 0)
    ]


@named("ragas-turns*", "deepeval-turns*", "deepeval-conv*", "langchain*")
def test_conversations(name):
    for run in runs_in(WRITTEN / name):
        asked, replied = case_from_run(run).turns
        (call,) = replied.tools_called
        assert (asked.content, replied.content) == (ASK, SAY)
        assert (call.input_parameters, call.output, run.expected) == ({"q": "ferry"}, "noon", None)


@named("ragas-scored.csv", "deepeval-goldens.csv")
def test_a_header_in_capitals_changes_nothing(name):
    header, rest = (WRITTEN / name).read_bytes().split(b"\n", 1)
    path = write(header.upper().replace(b"_", b" ") + b"\n" + rest)
    assert [source.text for source in runs_in(path)[0].sources] == PASSAGES
    assert scores_in(path) == scores_in(WRITTEN / name)


def test_ragas_old_names_and_a_score_that_failed():
    row = {"question": "q", "answer": "a", "contexts": ["c"], "ground_truths": ["a"]}
    path = write([row | {"faithfulness": float("nan"), "rouge_score(mode=fmeasure)": 0.5}])
    assert runs_in(path)[0].expected == "a"
    assert scores_in(path) == [{"rouge_score(mode=fmeasure)": (0.5, None)}]


@named("deepeval-[fr]*")
def test_deepeval_scores(name):
    assert scores_in(WRITTEN / name) == [{"Exact Match": (1, True)}, {"Exact Match": (0, False)}]


def test_a_metrics_error_is_no_score_and_no_metric_is_no_pass():
    failed = {"name": "Bias", "score": 0, "success": False, "error": "timeout"}
    case = {"input": "q", "actualOutput": "a", "success": True}
    path = write({"testCases": [case | {"metricsData": [failed]}, case | {"metricsData": []}]})
    assert scores_in(path) == [{"Bias": (None, None)}, {}]
    assert runs_in(path)[1].success is None


@named("promptfoo.json*")
def test_promptfoo(name):
    located = list(read_files([WRITTEN / name], Settings()))
    for label in ("brief", "chat"):
        asked = {item.run.input: item for item in located if item.run.team.endswith(label)}
        ends = {question: (item.run.status, item.run.success) for question, item in asked.items()}
        assert ends == {
            ASK: ("completed", True),
            "Are bicycles free?": ("completed", False),
            "May dogs come?": ("crashed", False),
            "Is there a cafe?": ("completed", None),
        }
        run = asked[ASK].run
        assert (run.output, run.total_tokens, run.cost_usd) == (SAY, 12, 2.7e-06)
        values = {score.metric: score.value for score in asked[ASK].scores}
        assert values == {"promptfoo score": 0.9, "icontains": 1, "Tone": 0.8}
        assert not asked["May dogs come?"].scores
    with pytest.raises(InputError, match="promptfoo's JSON"):
        runs_in(WRITTEN / "promptfoo.csv")


def test_langsmith():
    right, _, crashed = runs_in(WRITTEN / "langsmith-results.csv")
    assert (right.input, right.output, right.expected, crashed.status) == (ASK, SAY, SAY, "crashed")
    assert scores_in(WRITTEN / "langsmith-results.csv")[:2] == [
        {"correct": (1, None)},
        {"correct": (0, None)},
    ]
    examples = WRITTEN / "langsmith-examples.jsonl"
    report = pentad.evaluate(
        WRITTEN / "langsmith-runs.jsonl", tasks=examples, metrics=["Exact Match"]
    )
    assert (report.n_runs, report.figures["pass_at_1"].value) == (2, 0.5)
    run, _ = runs_in(WRITTEN / "langsmith-runs.jsonl")
    case = case_from_run(run)
    assert case.retrieval_context == ["The ferry leaves at noon."]
    assert [(call.name, call.output) for call in case.tools_called] == [("clock", "11:00")]
    assert [(s.content, s.tokens) for s in run.spans if s.kind == "llm"] == [(SAY, 12)]
    with pytest.raises(InputError, match="for --tasks"):
        runs_in(examples)


@pytest.mark.parametrize(
    "content",
    [
        f"input_question,output_answer\n{ASK},{SAY}\n",
        [{"inputs": {"question": ASK}, "outputs": {"answer": SAY}}],
        [
            {"id": "i", "status": "ACTIVE", "datasetId": "d", "sourceTraceId": None}
            | {"input": {"text": ASK}, "expectedOutput": SAY}
        ],
    ],
)
def test_datasets_are_tasks(content):
    (task,) = read_tasks(write(content), Settings())
    assert (task.run.input, task.run.expected, task.run.output) == (ASK, SAY, None)


@pytest.mark.parametrize(
    "cell", [None, json.dumps, lambda x: x if type(x) is str else json.dumps(x)]
)
def test_langfuse_traces_in_json_and_csv(cell):
    text = io.StringIO()
    csv.writer(text).writerows([logs.LANGFUSE, map(cell or str, logs.LANGFUSE.values())])
    path = write(text.getvalue() if cell else [logs.LANGFUSE])
    (run,) = runs_in(path)
    assert (run.input, run.output, run.thread_id, run.tags) == ("2 * 3?", "6", "s", ["vip"])
    assert (run.latency_ms, run.cost_usd, run.level) == (1500, None, None)
    assert run.metadata == {"tone": ["warm"]}
    assert scores_in(path) == [{"help": (0.75, None)}]


def test_a_count_of_langfuses_observations_is_no_steps():
    (run,) = read([logs.LANGFUSE | {"observations": 3}])
    assert (run.output, run.spans) == ("6", [])


def test_langfuse_observations_are_one_run():
    (run,) = read(logs.LANGFUSE_STEPS)
    assert (run.input, run.output, run.latency_ms) == ("2 * 3?", "6", 2000)
    assert [(span.kind, span.tokens) for span in run.spans] == [("other", None), ("llm", 7)]
    with pytest.raises(InputError, match="has 0 top steps"):
        read(logs.LANGFUSE_STEPS[:1])


TIMETABLE = "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros."


@named("phoenix.*")
def test_phoenixs_spans_are_read_as_traces(name):
    broken, run = runs_in(WRITTEN / name)
    assert (broken.input, broken.status, broken.output) == ("Break down, please.", "crashed", None)
    assert run.input == "When does the ferry to Skerry leave?"
    assert run.output == "The ferry to Skerry leaves at noon. A ticket costs 12 euros."
    assert (run.thread_id, run.tags, run.metadata["desk"]) == ("thread-7", ["ferries"], "north")
    assert sum(span.tokens or 0 for span in run.spans) == 240
    case = case_from_run(run)
    assert case.retrieval_context == [TIMETABLE]
    assert [(c.input_parameters, c.output) for c in case.tools_called] == [
        ({"query": "Skerry"}, TIMETABLE)
    ]


@named("mlflow-*")
def test_mlflows_results_keep_their_scores_and_failures(name):
    run, _, broken = runs_in(WRITTEN / name)
    assert (run.input, run.expected) == ("When does the ferry to Skerry leave?", "At noon.")
    assert (run.output, run.thread_id) == ("The ferry to Skerry leaves at noon.", "thread-7")
    assert (run.input_tokens, run.latency_ms) == (100, 132)
    assert case_from_run(run).retrieval_context == [TIMETABLE]
    assert (broken.status, broken.output) == ("crashed", None)
    assert scores_in(WRITTEN / name)[0] == {"has_noon": (1, True), "length": (0.35, None)}


@pytest.mark.parametrize("separator", ";\t|")
def test_json_in_cells_does_not_hide_the_separator(tmp_path, separator):
    path = tmp_path / "saved.csv"
    with (WRITTEN / "mlflow-eval.csv").open(newline="") as read, path.open("w", newline="") as out:
        csv.writer(out, delimiter=separator).writerows(csv.reader(read))
    assert runs_in(path) == runs_in(WRITTEN / "mlflow-eval.csv")


def test_a_row_with_no_output_does_not_give_its_reference_as_one():
    rows = json.loads((WRITTEN / "dspy.json").read_text())
    failed_first = json.dumps(rows[::-1])
    mapped = read(failed_first, columns={"output": "response"})
    for run in (runs_in(WRITTEN / "dspy.json")[-1], mapped[0]):
        assert (run.output, run.expected, run.marks) == (None, "x", ["no_answer"])
    with pytest.raises(InputError, match=r"item 1 has no 'response'.*--map output=response"):
        read(failed_first)


def test_answer_is_the_reference_beside_a_models_answer():
    assert [(run.output, run.expected) for run in runs_in(WRITTEN / "haystack.csv")] == [
        *((SAY, SAY), ("Ten euros", "12 euros"))
    ]
    table = (WRITTEN / "haystack.csv").read_text().replace("predicted_", "rag_")
    with pytest.raises(InputError, match="either 'answer' or 'rag_answer' may be the output"):
        read(table)
    assert read(table, columns={"output": "rag_answer"})[1].expected == "12 euros"
    assert read(table.replace("rag_", "ideal_"))[1].output == "12 euros"


def test_a_row_that_only_asks_for_tools_is_no_empty_answer():
    assert [run.marks for run in runs_in(WRITTEN / "llm.json")] == [None, None, ["no_answer"], None]


def test_bedrocks_messages():
    run, _ = runs_in(WRITTEN / "strands.jsonl")
    [call] = case_from_run(run).tools_called
    assert run.output == "The ferry to Skerry leaves at noon. A ticket costs 12 euros."
    assert (call.name, call.input_parameters) == ("timetable", {"query": "Skerry"})
    assert call.output == "Noon from pier 4."


def test_trulenss_zeros_are_unknown_and_its_failure_is_not_scored():
    run, broken = runs_in(WRITTEN / "trulens.csv")
    assert (run.output, run.total_tokens) == ("The ferry to Skerry leaves at noon.", None)
    assert (run.cost_usd, run.latency_ms) == (None, pytest.approx(0.469))
    assert broken.marks == ["no_answer"]


def test_a_trace_with_no_answer_is_marked_and_counted(cli):
    state = logs.LANGFUSE | {"id": "u", "output": {"plan": "p", "notes": "n"}}
    done = cli("eval", write([logs.LANGFUSE, state]), "--json")
    board = json.loads(done.stdout)
    assert (board["n_runs"], board["unread"]) == (2, {"no_answer": 1})
    assert "Not scored, with no answer to read: 1 row" in done.stderr
    with pytest.raises(InputError, match=r"\['plan', 'notes'\].*--map output=output.plan"):
        read([state])
    assert read([state], columns={"output": "output.notes"})[0].output == "n"


def test_parquet_names_its_extra_and_keeps_to_the_limits(monkeypatch):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table({"output": ["a" * 50_000] * 200}), "big.parquet")
    with pytest.raises(TooLargeError, match="decompressed"):
        runs_in("big.parquet", {"decompressed_bytes": 1_000_000})
    with pytest.raises(InputError, match="cut off or damaged"):
        read(Path("big.parquet").read_bytes()[:-9])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pentad\[parquet\]"):
        runs_in("big.parquet")


def board(cli, *arguments):
    return json.loads(cli("eval", *arguments, "--json").stdout)["metrics"]


def test_scores_are_stored_once_replaced_with_their_run_and_exported(cli):
    def sheet(*ratings):
        rows = "".join(f"{n},answer {rating},{rating}\n" for n, rating in enumerate(ratings))
        return write(f"id,output,stars\n{rows}", "rated.csv")

    assert board(cli, sheet(5, 4, 3, "")) == {}
    for _ in range(2):  # the runs are known, and the scores are new only once
        stars = board(cli, "rated.csv", "--map", "scores=stars")["stars"]
    assert (stars["mean"], stars["scored"], stars["pass_rate"]) == (4, 3, None)
    assert 1 < stars["low"] < 4 < stars["high"] <= 5
    assert "3" in cli("sql", "SELECT count(*) FROM scores").stdout
    assert board(cli, sheet(1, 1, 1), "--map", "scores=stars", "--replace")["stars"]["mean"] == 1
    cli("export", "rated", "-o", "copy.jsonl")
    assert board(cli, "copy.jsonl")["stars"]["mean"] == 1
    board(cli, sheet(5, 4, 3), "--map", "scores=stars", "--batch", "better")
    change = json.loads(cli("compare", "copy", "better", "--json").stdout)["metrics"]["stars"]
    assert change["low"] < change["difference"] == pytest.approx(3)
    assert change["high"] > 3
    with pytest.raises(InputError, match="'stars': 'good' is not a number"):
        runs_in(sheet("good"), columns={"scores": "stars"})


def test_pentads_own_score_outlasts_the_files():
    said = {"name": "Exact Match", "score": 0.25, "success": False}
    cases = [{"input": "q", "actual_output": "a", "expected_output": "a", "metrics_data": [said]}]

    def mean(**options):
        return pentad.evaluate(cases, db="a.db", batch="b", **options).metrics["Exact Match"].mean

    assert [mean(), mean(metrics=["Exact Match"]), mean()] == [0.25, 1, 1]


def test_a_score_with_no_verdict_fails_nothing():
    row = {"user_input": "q", "response": "a", "reference": "a", "faithfulness": 0.4}
    report = pentad.evaluate([row], metrics=["Exact Match"])
    assert report.passed
    assert report.metrics["faithfulness"].mean == 0.4
    assert not pentad.evaluate([row]).passed


def test_the_recorded_cases(shared):
    folder = shared / "data/cases/files"
    assert len(runs_in(folder / "ragas-columns.json")) == 2
    assert [len(run.sources) for run in runs_in(folder / "ragas.parquet")] == [2]
    assert [len(run.sources) for run in runs_in(folder / "numpy-list-cell.csv")] == [3]
    for name in ("promptfoo-results.json", "deepeval-test-run.json"):
        assert [run.success for run in runs_in(folder / name)] == [True, False]
        (metric,) = pentad.evaluate(folder / name).metrics.values()
        assert (metric.scored, metric.pass_rate) == (2, 0.5)
    run, _ = runs_in(folder / "langfuse-export.jsonl")
    assert (run.input, run.output[:7]) == ("What is the refund window?", "Refunds")
    assert (run.latency_ms, run.cost_usd, run.input_tokens) == (1420, 0.002, 100)
    assert (run.thread_id, run.tags, run.started_at.day) == ("s1", ["vip"], 20)
    assert scores_in(folder / "langfuse-export.jsonl")[0] == {"helpfulness": (0.9, None)}


@pytest.mark.parametrize(
    ("column", "answer", "cell", "status"),
    [
        ("error", "", "Rate limit", "crashed"),
        ("Error Message", "At", "ValueError: cut", "crashed"),
        ("exception", "At", "Boom", "crashed"),
        ("state", "Sorry.", "ERROR", "crashed"),
        ("state", "", "FAILED", "crashed"),
        ("error", SAY, "wrong hour", "completed"),
        ("state", SAY, "FAILED", "completed"),
    ],
)
def test_a_column_that_tells_of_failure(cli, column, answer, cell, status):
    fine = "".join(f"{ASK},{SAY},{word}\n" for word in ("", "None", "OK", "False", "0.25"))
    name = write(f"question,answer,{column}\n{fine}Why?,{answer},{cell}\n", "told.csv")
    assert [run.status for run in runs_in(name)] == ["completed"] * 5 + [status]
    said = " ".join(cli("eval", name).stderr.split())
    assert f"'{column}' tells of a failure in 1 row, read as {status}" in said


def test_a_failure_that_was_stored_as_metadata_is_a_repeat(caplog):
    row = {"input": ASK, "output": ""}
    pentad.evaluate([row | {"metadata": {"error": "Boom"}}], db="a.db", batch="b")
    pentad.evaluate([row | {"error": "Boom"}], db="a.db", batch="b")
    assert "1 known" in caplog.text
