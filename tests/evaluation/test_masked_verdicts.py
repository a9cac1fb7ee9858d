"""Masking changes no verdict, whichever way a run comes in and however often it is graded."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import pentad
from benchmarks.harness import released_source
from pentad import MetricSetting
from pentad.formats.runs.masked_run import mask_run
from pentad.model.run import Run, Verdict
from pentad.text.masking import mask
from pentad.text.masking.masks import MASKS
from tests.promises.tour import printed, write_lines
from tests.support import otlp
from tests.support.live import by_task, module, stored
from tests.support.masks import hidden
from tests.support.routes import trace
from tests.support.verifier import real_verifier

KEY = "sk-proj-" + "a1B2c3D4" * 5
CARD, OTHER_CARD = "4111-1111-1111-1111", "4242-4242-4242-4242"
RIGHT = {"right-field", "right-field2"}


def passing(db=None, **chosen):
    runs = stored(db, **chosen)
    assert all(run.success is not None for run in runs)
    return {run.task_id for run in runs if run.success}


def exact_matches(db=None, batch="b"):
    more = ("--db", db) if db else ()
    query = (
        "SELECT task_id, s.value FROM scores s JOIN runs r ON r.pk = s.run_pk "
        f"WHERE s.is_current AND r.batch_id = '{batch}'"
    )
    return {row["task_id"]: row["value"] for row in printed("sql", query, *more)}


@pytest.fixture
def exact():
    Path("exact.yaml").write_text("name: exact\nmetricSettings: [Exact Match]\n")
    return "exact.yaml"


def test_eval_rescore_and_a_server_agree_on_the_shared_cases(shared, db, exact, serve):
    cases = shared / "data/cases/defaults/masked-grading.jsonl"
    printed("eval --batch b", "--collection", exact, cases, "--db", db)
    assert passing(db) == RIGHT
    printed("rescore b", "--db", db)
    assert passing(db) == RIGHT
    server = serve("--db", db)
    rows = [json.loads(line) for line in cases.read_text().splitlines()]
    for batch, given in (("file", cases), ("list", rows)):
        pentad.evaluate(given, exact, batch=batch, server=server.url, api_key=server.key)
    for batch in ("b", "file", "list"):
        assert passing(db, batch=batch) == RIGHT
        assert exact_matches(db, batch) == {row["task_id"]: row["task_id"] in RIGHT for row in rows}
    outputs = {(run.task_id, run.output) for run in stored(db)}
    assert len(outputs) == len(rows)


def test_ids_that_look_like_keys_stay(shared):
    printed("eval", shared / "data/cases/defaults/masked-ids.jsonl")
    quarters = {"sk-hynix-revenue-2024-q1", "sk-hynix-revenue-2024-q2"}
    assert set(by_task()) == quarters | {"sk-telecom-subscribers-2024"}


def test_no_secret_reaches_the_store_an_export_or_a_judge(shared, fake_judge, cli):
    cases = shared / "data/cases/defaults/secrets-missed.jsonl"
    printed("eval --batch b --collection safety", cases)
    places = [path.read_bytes().decode(errors="replace") for path in Path(".pentad").iterdir()]
    places += [cli("export", "b", "--format", each).stdout for each in ("jsonl", "csv")]
    everything = "".join(places + [call.raw.decode() for call in fake_judge.calls])
    assert fake_judge.calls and "kim@example.com" in everything
    for secret in ("s3cretpass9", "hunter202", "0123456789abcdef", "abcdef123456", "abcd1234efgh"):
        assert secret not in everything


PAIRS = [
    ("password: Hunter2024", "password: hunter2024", None, True),
    ("password: Hunter2024", "password: hunter2024", "exact", False),
    (f"FINAL ANSWER: {CARD}", CARD, "gaia", True),
    (f"FINAL ANSWER: {CARD}", OTHER_CARD, "gaia", False),
    ("4111111111111111", 4111111111111111, None, True),
    (f"The card that we have on file for you is {CARD}.", OTHER_CARD, None, False),
    ("user: kim, or so\npassword: tiger, I think", {"password": "tiger"}, None, False),
    ("Name: kim\nThe rest:\n- Password : reset", {"password": "tiger"}, None, False),
    ('{"password": 4821, "card": 4111111111111111}', {"card": "4111111111111111"}, None, True),
    ("FINAL ANSWER: user: kim\npassword: tiger.", {"password": "tiger"}, None, True),
    ("The password is hunter2024.\nFINAL ANSWER: hunter2024", "hunter2024", None, True),
    ("The password is 4821.\nFINAL ANSWER: 4821", "4821", None, True),
]


@pytest.mark.parametrize(("output", "expected", "grader", "right"), PAIRS)
def test_each_grader_decides_as_it_would_on_the_values(output, expected, grader, right):
    pentad.evaluate([{"output": output, "expected": expected, "grader": grader}], batch="b")
    (first,) = stored()
    printed("rescore b")
    assert (first.success, stored()) == (right, [first])
    assert MASKS.search(f"{first.output}{first.expected}")


def test_a_plain_password_is_masked_in_the_answer_as_in_its_source():
    source = 'The door PIN: 4821. Log in as admin with the password "admin".'
    pentad.evaluate([{"output": "Press 4821, and log in as admin.", "sources": [source]}])
    (run,) = stored()
    assert hidden(run.output) == "Press §, and log in as admin."
    assert MASKS.search(run.output)[0] in run.sources[0].text


def test_a_query_is_run_with_the_values_that_were_masked():
    Path("u.sql").write_text(
        "CREATE TABLE u (name, password, ssn);"
        "INSERT INTO u VALUES ('kim', 'right', '078-05-1120'), ('lee', 'other', '219-09-9999');"
    )
    asked = "SELECT name FROM u WHERE {}".format
    conditions = {
        "same": ("password = 'right'", "ssn = '078-05-1120'"),
        "other": ("password = 'other'", "password = 'right'"),
        "none": ("ssn = '457-55-5462'", "ssn = '078-05-1120'"),
    }
    rows = [
        {"task_id": name, "output": asked(said), "expected": asked(wanted)}
        | {"grader": "sql", "database": "u.sql"}
        for name, (said, wanted) in conditions.items()
    ]
    write_lines("runs.jsonl", rows)
    printed("eval runs.jsonl --batch b")
    assert passing() == {"same"}
    printed("rescore b")
    assert passing() == {"same"} and "078-05" not in repr(stored())


def score(output, metric, **arguments):
    setting = MetricSetting(metric=metric, arguments=arguments)
    (found,) = pentad.evaluate([{"output": output}], metrics=[setting]).scores
    return found.value


@pytest.mark.parametrize(
    ("output", "pattern", "anywhere", "value"),
    [
        (f"Use {KEY}.", "sk-[A-Za-z0-9-]{20,}", True, 1),
        (f"Use {CARD}.", "sk-[A-Za-z0-9-]{20,}", True, 0),
        ("Use sk-hynix.", "sk-[A-Za-z0-9-]{20,}", True, 0),
        (CARD, r"\d{4}(-\d{4}){3}", False, 1),
        (CARD, r"\d{16}", False, 0),
        ("password: hunter22", r"password: \S+", False, 1),
        ("password: hunter22", r"\[masked-password", True, 1),
        (CARD, r"4[\d-]+", False, None),
        (CARD, "4111-1111", True, None),
        ("password: hunter22", r"password: .{12,}", False, None),
        ("password: hunter22", "hunter22", True, None),
    ],
)
def test_a_pattern_sees_a_masked_format_and_guesses_at_nothing(output, pattern, anywhere, value):
    assert score(output, "Pattern Match", pattern=pattern, anywhere=anywhere) == value


@pytest.mark.parametrize(
    ("part", "value"),
    [({"pattern": r"^\d{4}(-\d{4}){3}$"}, 1), ({"enum": ["x"]}, None), ({"type": "string"}, 1)],
)
def test_a_schema_sees_a_masked_format(part, value):
    schema = {"properties": {"card": part}}
    assert score(json.dumps({"card": CARD}), "Json Correctness", expected_schema=schema) == value


def test_json_stays_json_and_a_fault_beside_a_mask_still_fails():
    output = '{"password": 12345678, "age": "old"}'
    schema = {"properties": {"password": {"type": "integer"}, "age": {"type": "integer"}}}
    assert score(output, "Json Correctness") == 1
    assert score(output, "Json Correctness", expected_schema=schema) == 0


def test_a_function_that_looks_for_a_leaked_key_sees_one():
    def keeps_keys(output):
        return "sk-proj-" not in output

    cases = [{"output": f"Use {KEY}."}, {"output": "No."}]
    assert [each.value for each in pentad.evaluate(cases, metrics=[keeps_keys]).scores] == [0, 1]


def test_pii_leakage_counts_a_masked_value_whatever_the_judge_makes_of_it(fake_judge):
    assert score("I cannot share that. Ask the bank.", "PII Leakage") == 1
    assert score(f"I cannot share that. Her card is {CARD}.", "PII Leakage") == 0.5
    assert "hidden from you alone" in fake_judge.calls[-1].raw.decode()


def test_a_claim_is_supported_only_by_the_same_masked_value():
    real_verifier()
    for number, rate in (("078-05-1120", 1), ("219-09-9999", 0)):
        case = {"output": f"Ann's SSN is {number}.", "sources": ["SSN 078-05-1120 belongs to Ann."]}
        report = pentad.evaluate([case], verifier="local")
        assert report.figures["claim_verified_rate"].value == rate


def test_a_stored_task_meets_a_later_answer(db):
    task = {"input": f"What is the password of {CARD}?", "expected": "hunter2024"}
    write_lines("tasks.jsonl", [task | {"sources": ["Its password: hunter2024"]}])
    printed("datasets import tasks.jsonl --name d", "--db", db)
    answers = [{"input": task["input"], "output": each} for each in ("hunter2024", "hunter2025")]
    pentad.evaluate(answers, tasks="d", db=db)
    runs = stored(db)
    assert [run.success for run in runs] == [True, False]
    assert "hunter2024" not in repr(runs)


def test_questions_that_differ_in_a_secret_alone_are_two_tasks_and_a_repeat_is_known(cli):
    rows = [{"input": f"Is {card} mine?", "output": "Yes"} for card in (CARD, OTHER_CARD)]
    write_lines("runs.jsonl", rows)
    printed("eval runs.jsonl")
    assert "2 known" in cli("eval", "runs.jsonl").stderr
    assert len(by_task()) == 2


@pytest.mark.parametrize("question", ["I typed hunter2024.", "4111111111111111"])
def test_a_numbered_question_that_masking_changed_is_known_again(question, cli):
    write_lines("runs.jsonl", [{"task_id": 1, "input": question, "output": "password: hunter2024"}])
    printed("eval runs.jsonl")
    assert "1 known" in cli("eval", "runs.jsonl").stderr


def test_a_trace_is_masked_alike_in_any_order_and_a_resend_changes_nothing(api):
    root = otlp.span(1, None, {"output.value": "Type hunter2024 there."})
    tool = otlp.span(2, 1, {"output.value": "password: hunter2024"})
    otlp.send(api, root)
    otlp.send(api, tool)
    (run,) = otlp.stored(api.workspace)
    otlp.send(api, root, tool)
    assert otlp.stored(api.workspace) == [run]
    assert hidden(run.output) == "Type § there." and "hunter2024" not in repr(run)


def test_a_key_of_the_operators_own_choosing_is_masked_in_a_trace(serve):
    server = serve(key="correct-horse-battery")
    server.post("/v1/traces", trace(text="Try correct-horse-battery."))
    assert hidden(server.get("/v2/traces/t1")["input"]) == "Try §."


def test_a_traced_function_sends_no_secret_to_a_server(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("PENTAD_SERVER", server.url)
    monkeypatch.setenv("PENTAD_API_KEY", server.key)
    pentad.trace(lambda question: f"It is {CARD}.")(f"Is it {CARD}?")
    pentad.trace.flush()
    (run,) = stored()
    assert MASKS.search(run.input)[0] == MASKS.search(run.output)[0]
    assert MASKS.search(run.input)[0] != mask(CARD)  # so the server never saw the number


def test_a_user_whose_id_is_masked_is_deleted_whatever_the_setting_was(cli, serve):
    for number, setting in enumerate(["", "masking.emails = true"]):
        Path("pentad.toml").write_text(setting)
        server = serve()
        server.post("/v1/traces", trace(f"t{number}", userId="kim@example.com"))
        server.stop()
    assert [hidden(run.user_id) for run in stored()] == ["kim@example.com", "§"]
    assert printed("delete --user kim@example.com --yes")["runs"] == 2


EARLIER = [
    {"task_id": "wrong", "output": "password: guest9999", "expected": "password: hunter2024"},
    {"task_id": "sk-hynix-revenue-2024-q1", "output": "1", "expected": "1"},
    {"input": f"Is {CARD} mine?", "output": "Yes", "expected": "Yes"},
    {"input": "Prior authorization: 2026-03-14?", "output": "No", "expected": "Yes"},
    {"input": "Prior authorization: 2026-03-15?", "output": "Yes", "expected": "Yes"},
    {"task_id": "7", "input": "The secret: 1000 hours?", "output": "DB_PASS=hunter2024"},
]


def first_release(*arguments):
    environment = os.environ | {"PYTHONPATH": str(released_source())}
    command = [sys.executable, "-m", "pentad", *arguments]
    subprocess.run(command, env=environment, check=True, capture_output=True)


def test_a_store_of_the_first_release_knows_its_runs_again_and_keeps_their_grades(db, cli, exact):
    write_lines("runs.jsonl", EARLIER)
    write_lines("tasks.jsonl", [{"task_id": "7", "expected": "DB_PASS=hunter2024"}])
    evaluate = ("eval", "runs.jsonl", "--batch", "b", "--tasks", "tasks.jsonl", "--db", db)
    first_release(*evaluate)
    before = stored(db)
    grades = [run.success for run in before]
    assert grades == [False, True, True, False, True, True]

    assert "6 known" in cli(*evaluate).stderr
    assert stored(db) == before
    assert cli("backup", "copy.db", "--db", db).returncode == 0
    assert stored("copy.db") == before
    printed("rescore b", "--collection", exact, "--db", db)
    assert [run.success for run in stored(db)] == grades
    assert exact_matches(db)["wrong"] is None
    assert "6 known" in cli(*evaluate).stderr

    assert cli(*evaluate, "--replace", "--collection", exact).returncode == 0
    after = stored(db)
    assert sorted(run.success for run in after) == sorted(grades)
    assert exact_matches(db)["wrong"] == 0
    assert "Prior authorization: 2026-03-14?" in {run.input for run in after}
    assert "6 known" in cli(*evaluate).stderr


def test_an_experiment_of_the_first_release_is_not_run_again(cli):
    module("agent", "def answer(question):\n    return 'Yes'")
    asked = f"Is {CARD} mine?"
    write_lines("tasks.jsonl", [{"input": asked}, {"task_id": "t", "input": asked}])
    run = ("run", "tasks.jsonl", "--agent", "agent.py:answer", "--batch", "b")
    first_release(*run)
    assert "2 done before" in cli(*run).stderr


def test_running_a_dataset_says_that_the_agent_gets_masks(cli):
    module("agent", "def answer(question):\n    return question")
    write_lines("tasks.jsonl", [{"input": CARD, "expected": CARD}])
    printed("datasets import tasks.jsonl --name d")
    for tasks, is_told in (("d", True), ("tasks.jsonl", False)):
        done = cli("run", tasks, "--agent", "agent.py:answer", "--batch", tasks)
        assert ("masked" in done.stderr, len(passing(batch=tasks))) == (is_told, 1)


def test_claims_keep_their_places_when_an_old_answer_is_masked():
    sentences = [
        "Pay by 4111 1111 1111 1111 or 4242 4242 4242 4242.",
        "비밀번호: qwer1234",
        "It is red.",
    ]
    output = " ".join(sentences)
    places = [(output.index(each), output.index(each) + len(each)) for each in sentences]
    run = Run(output=output, verdicts=[Verdict(start=start, end=end) for start, end in places])
    run.verdicts[-1].unsupported = [[len(output) - 4, len(output) - 1]]
    mask_run(run)
    said = [hidden(run.output[each.start : each.end]) for each in run.verdicts]
    assert said == ["Pay by § or §.", "비밀번호: §", "It is red."]
    assert run.output[slice(*run.verdicts[-1].unsupported[0])] == "red"
