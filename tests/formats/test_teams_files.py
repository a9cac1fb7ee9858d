"""Shapes that teams' own scripts and benchmarks write, each of which invites a wrong reading."""

import pytest

from pentad.formats.read import read_files, read_tasks
from pentad.model.errors import InputError
from pentad.model.progress import Progress
from pentad.model.run import NO_ANSWER, Source
from pentad.model.settings import Settings
from tests.support.files import read, write

ROW = {"question": "When does the ferry leave?", "answer": "At noon."}
TABLE = "question,f1,answer\nWhen?,1,At noon.\nWhere?,0.5,Pier 4.\n"
ASKED = {"role": "user", "content": "When does the ferry leave?"}
REPLY = {"role": "assistant", "content": "At noon."}
EARLIER = [{"role": "user", "content": "Where from?"}, {"role": "assistant", "content": "Pier 4."}]


def notices(content):
    said = []
    progress = Progress()
    progress.say = said.append
    list(read_files([write(content)], Settings(), progress=progress))
    return " ".join(said)


@pytest.mark.parametrize("column", ["evaluator", "Metric name", "filter"])
def test_a_row_for_each_check_is_no_further_attempt(column):
    rows = [{"input": "q", "output": "a", column: name} for name in ("equals", "polite")]
    with pytest.raises(InputError, match=f"line 2: its task has a row for each '{column}'"):
        read(rows)
    assert len(read([rows[0], rows[0], rows[1] | {"input": "other"}])) == 3
    assert len(read([row | {"attempt": n} for n, row in enumerate(rows, 1)])) == 2


def test_a_score_within_an_object_is_not_passed_over_in_silence():
    row = {"input": "q", "output": "a", "sample_score": {"value": {"accuracy": 1.0}}}
    assert "not read: 'sample_score'" in notices([row])


@pytest.mark.parametrize(
    "names",
    [
        "Ferry Times (2).pdf - Page 7; piers.md",
        "[1] times.pdf, p. 7\n[2] 운항 안내.hwp 3쪽",
        ["docs/times.txt", "fares.csv#row=3"],
        ["https://example.org/times?day=1"],
        [{"title": "Times", "url": "https://example.org/times"}],
        "[{'file': 'times', 'page': 7}]",
        ["Ferry Timetable 2026", "Terms of Carriage v2.1"],
        "Winter Fares; Piers & Parking",
        '["kb-12", "ferry_times"]',
        ["여객 운송 약관 제3조", "운항안내"],
    ],
)
def test_names_of_sources_are_no_passages(names):
    (run,) = read([ROW | {"sources": names}])
    assert (run.sources, run.metadata) == (None, {"sources": names})
    assert "in 1 row, 'sources' only names" in notices([ROW | {"sources": names}])
    (run,) = read([ROW | {"sources": names, "contexts": ["It leaves at noon."]}])
    assert run.sources == [Source("1", "It leaves at noon.")]


@pytest.mark.parametrize(
    "passages",
    [
        ["times.pdf: The ferry leaves at noon"],
        ["The times are in times.pdf."],
        ["https://example.org/times says noon"],
        ["times.pdf", "It leaves at noon."],
        ["12:00"],
        ["The ferry leaves at noon"],
        ["Ferry Timetable", "It leaves at noon."],
        ["Boarding Is At Noon."],
        ["Fare: 12 euros"],
        ["배는 정오에 출발한다"],
        ["출발 10분 전 승선 마감"],
        [{"id": "1", "text": "times.pdf"}],
    ],
)
def test_a_passage_may_mention_a_file(passages):
    assert len(read([ROW | {"sources": passages}])[0].sources) == len(passages)


def test_mapped_sources_are_taken_as_they_are():
    (run,) = read([ROW | {"docs": ["times.pdf"]}], columns={"sources": "docs"})
    assert run.sources == [Source("1", "times.pdf")]


def test_a_context_is_no_title():
    assert read([ROW | {"contexts": ["North Pier"]}])[0].sources == [Source("1", "North Pier")]


def test_a_summary_below_a_table_is_no_run():
    assert len(read(TABLE + ",,\nAverage Scores,,\nAverage F1: 0.75,,\nOverall: 75%,,\n")) == 2
    assert len(read(TABLE + "Average speed of the ferry?,,\n")) == 3
    assert len(read(TABLE + ",,\nHow many piers?,1,4\n")) == 3
    assert len(read(TABLE + ",0.75,\n")) == 2
    assert "no id, question or answer: 1 row, from runs, row 4" in notices(TABLE + ",0.75,\n")
    with pytest.raises(InputError, match="row 5: a few cells stand apart"):
        read(TABLE + ",,\nResults,,\nAccuracy,,0.5\n")


def test_a_total_may_have_a_remark():
    rows = "question,answer,f1,comment\nWhen?,At noon.,1,\nWhere?,Pier 2.,0.5,vague\n"
    assert len(read(rows + "Average,,0.75,better than March\n")) == 2
    assert len(read(rows + "Average,A mean of values.,1,\n")) == 3


@pytest.mark.parametrize(
    ("column", "ms"),
    [
        *((name, 2500) for name in ("latency_s", "Time (seconds)", "elapsedSec", "응답시간(초)")),
        *((name, 2.5) for name in ("total_ms", "millis", "milliseconds", "시간(밀리초)")),
    ],
)
def test_a_mapped_latency_has_the_unit_that_its_column_names(column, ms):
    runs = read([ROW | {column: 2.5}, ROW | {column: "7 ms"}], columns={"latency_ms": column})
    assert [run.latency_ms for run in runs] == [ms, 7]


def test_rows_under_their_numbers():
    runs = read({"0": {"prediction": "A", "gold": "B"}, "1": {"prediction": "C", "id": "q7"}})
    assert [(r.task_id, r.output, r.expected) for r in runs] == [("0", "A", "B"), ("q7", "C", None)]


def test_an_instruction_is_part_of_the_question():
    rows = [{"instruction": "Add.", "input": given, "output": "4"} for given in ("", "2 and 2")]
    assert [run.input for run in read(rows)] == ["Add.", "Add.\n\n2 and 2"]
    assert read([{"instruction": "Be brief.", "question": "Q", "output": "4"}])[0].input == "Q"


@pytest.mark.parametrize(
    "row",
    [
        {"input": [*EARLIER, ASKED]},
        {"messages": [*EARLIER, ASKED], "chosen": REPLY},
        {"messages": [*EARLIER, ASKED], "bot_reply": "At noon."},
        {"messages": [*EARLIER, ASKED], "expected": "At noon."},
    ],
)
def test_an_earlier_turn_is_not_the_answer_to_the_last_question(row):
    with pytest.raises(InputError, match="end in a question with no reply"):
        read([row])
    assert read_tasks(write([row]), Settings())[0].run.input == ASKED["content"]


def test_prose_is_not_failed_against_a_rule():
    row = ROW | {"expected": {"must_include": ["noon"]}, "ok": True}
    with pytest.raises(InputError, match=r"line 1: .*\['must_include'\].*--map success="):
        read([row])
    assert read([row], columns={"success": "ok"})[0].success
    assert len(read([row], columns={"expected": "expected"})) == 1
    assert len(read([row, row | {"answer": '{"must_include": []}'}])) == 2


def test_advice_names_the_text_before_ids():
    wrapped = {"request_id": "r", "data": {"id": "1", "choices": [{"text": "At noon."}]}}
    with pytest.raises(InputError, match=r"as with --map output=response\.data\.choices\.0\.text"):
        read([{"response": wrapped}])


def test_scores_that_are_not_read_are_named():
    assert "read: 'passed' and 'judge_score'." in notices(
        [ROW | {"passed": True, "judge_score": 4, "top_k": 3}]
    )


def test_a_score_in_percent():
    path = write("question,answer,Score\nWhen?,At noon.,80.0%\n")
    (located,) = read_files([path], Settings(), columns={"scores": "Score"})
    assert [score.value for score in located.scores] == [0.8]


def test_results_of_a_batch():
    usage = {"prompt_tokens": 9, "completion_tokens": 3}
    completion = {"model": "gpt-4o", "choices": [{"message": REPLY}], "usage": usage}
    message = REPLY | {"type": "message", "usage": {"input_tokens": 8, "output_tokens": 3}}
    results = [
        {"id": "r1", "response": {"status_code": 200, "body": completion}, "error": None},
        {"result": {"type": "succeeded", "message": message}},
        {"id": "r3", "response": {"status_code": 400, "body": {"error": {"message": "Too long"}}}},
        {"id": "r4", "response": None, "error": {"code": "batch_expired"}},
        {"result": {"type": "expired"}},
        {"id": "r6", "response": {"status_code": 200, "body": {"data": [{"embedding": [0.1]}]}}},
        {"response": "At one."},
    ]
    runs = read([{"custom_id": f"t{at}"} | result for at, result in enumerate(results)])
    assert [(run.task_id, run.output, run.input_tokens, run.model_name) for run in runs[:2]] == [
        ("t0", "At noon.", 9, None),
        ("t1", "At noon.", 8, None),
    ]
    assert [run.status for run in runs[2:5]] == ["crashed"] * 3
    assert (runs[5].marks, runs[6].output) == ([NO_ANSWER], "At one.")


@pytest.mark.parametrize("key", ["body", "params"])
def test_requests_of_a_batch_are_tasks(key):
    path = write([{"custom_id": "t0", key: {"model": "m", "messages": [*EARLIER, ASKED]}}])
    (task,) = read_tasks(path, Settings())
    assert (task.run.task_id, task.run.input, task.run.expected) == ("t0", ASKED["content"], None)
    with pytest.raises(InputError, match="--tasks"):
        list(read_files([path], Settings()))


@pytest.mark.parametrize("column", ["Predicted", "pred", "generated"])
def test_the_reference_is_not_scored_beside_a_prediction(column):
    with pytest.raises(InputError, match=f"either 'answer' or '{column}'"):
        read([ROW | {column: "At one."}])
