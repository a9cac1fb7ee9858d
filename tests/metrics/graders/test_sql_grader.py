import json
import sqlite3
from pathlib import Path

import pytest

from pentad.model.settings import Limits, Settings
from pentad.store.sandbox.read_only import QueryError, SqliteReader
from pentad.store.sandbox.task_database import find_database
from tests.support.run_facts import evaluated, graded

SCRIPT = """PRAGMA foreign_keys=OFF; BEGIN; CREATE TABLE t (a, b);
INSERT INTO t VALUES (1, '가'), (2, '나'), (2, '나'); COMMIT; VACUUM;"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
SLOW_CALL = "SELECT printf('%.*c', 3000000, 'a') LIKE '%' || printf('%.*c', 40000, 'a') || 'b'"
PATIENT, QUICK = (Limits(sql_seconds=seconds, sql_rows=5) for seconds in (30, 0.3))


@pytest.fixture(params=["shop.sql", "shop.db"])
def database(request):
    if request.param.endswith(".sql"):
        Path(request.param).write_text(SCRIPT, encoding="utf-8-sig")
    else:
        sqlite3.connect(request.param).executescript(SCRIPT).connection.close()
    return request.param


@pytest.fixture
def slow_queries_are_cut_short(monkeypatch):
    """Only they get the short limit, so that no sound query has to beat it."""
    ask = SqliteReader._ask

    def limited(reader, *request):
        reader._limits = QUICK if request[0] in (ENDLESS, SLOW_CALL) else PATIENT
        return ask(reader, *request)

    monkeypatch.setattr(SqliteReader, "_ask", limited)


def sql(predicted, gold, database, limits=PATIENT):
    return graded(predicted, gold, "sql", Settings(limits=limits), database=database)


def test_it_agrees_with_the_reference_except_on_its_quirks(shared):
    oracles = shared / "data/oracles"
    cases = list(map(json.loads, (oracles / "sql_exec.jsonl").read_text().splitlines()))
    assert len(cases) == 45
    for case in cases:
        grade = graded(
            case["prediction"], case["gold"], "sql", database=str(oracles / "sql_library.sql")
        )
        verdict = "gold_error" if grade.error else grade.success
        assert verdict == (not case["expected"] if case.get("quirk") else case["expected"]), case


def test_a_wrong_query_is_valid_and_a_broken_one_is_not(database):
    outputs = ["So:\nFINAL ANSWER: SELECT b, a\nFROM t", "SELECT DISTINCT * FROM t", "SELECT c"]
    grades = [sql(output, "SELECT a, b FROM t", database) for output in outputs]
    assert [(grade.exec_correct, grade.sql_valid) for grade in grades] == [
        (True, True),
        (False, True),
        (False, False),
    ]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "SELECT a FROM t; DROP TABLE t",
        "ATTACH 'made.db' AS made",
        "VACUUM INTO 'made.db'",
        "SELECT * FROM t, t u",
        "SELECT '\0'",
        "SELECT '\ud800'",
        ENDLESS,
        SLOW_CALL,
    ],
    ids=range(9),
)
def test_a_query_only_reads_and_within_limits(slow_queries_are_cut_short, database, query):
    assert sql(query, "SELECT a FROM t", database).sql_valid is False
    assert sql("SELECT 3", "SELECT count(*) FROM t", database).success is True
    assert not Path("made.db").exists()


def test_a_row_of_gigabytes_is_refused_before_it_is_made():
    Path("a.db").touch()
    wide = "SELECT " + ", ".join(f"zeroblob(60000000) || {n}" for n in range(100))
    with pytest.raises(QueryError, match="working memory"):
        find_database("a.db", Limits(sql_seconds=60)).query(wide)


def test_a_broken_gold_query_is_no_verdict(database):
    run, derived = evaluated(
        output="SELECT 1", expected="SELECT c", grader="sql", database=database
    )
    assert "no such column: c" in run.grade_error
    assert (run.success, derived.facts.exec_correct, derived.facts.sql_valid) == (None, None, None)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.sql", "ATTACH 'made.db' AS made; CREATE TABLE made.t (a);", "may not attach"),
        ("a.sql", "ATTACH 'made' || '.db' AS made;", "may not attach"),
        ("a.sql", "CREATE TABLE t (a); VACUUM INTO 'made.db';", "may not attach"),
        ("a.sql", f"CREATE TABLE t AS {ENDLESS};", "ran for over 0.3 s"),
        ("a.sql", "CREATE TABEL t;", "syntax error"),
        ("a.db", "plain text, and long enough to be read as a header" * 9, "not a database"),
        ("a.db", None, "There is no database at a.db"),
    ],
    ids=range(7),
)
def test_a_database_that_cannot_be_used_says_why(name, content, reason):
    if content:
        Path(name).write_text(content)
    limits = QUICK if "ran for" in reason else PATIENT
    assert reason in sql("SELECT 1", "SELECT 1", name, limits).error
    assert not Path("made.db").exists()


def test_a_script_is_run_once_until_it_changes():
    script = Path("a.sql")
    script.write_text("CREATE TABLE t AS SELECT random() AS a;")

    def drawn():
        return find_database("a.sql", Limits()).query("SELECT a FROM t").rows

    assert drawn() == drawn()
    script.write_text("CREATE TABLE t AS SELECT 5 AS a;")
    assert drawn() == [(5,)]


def test_many_alike_columns_are_matched_without_trying_every_order(database):
    def rows(*lines):
        return "VALUES " + ", ".join(str(tuple(line)) for line in lines)

    gold = rows([0] * 30 + [1] * 30, [1] * 30 + [0] * 30)
    assert sql(rows([0, 1] * 30, [1, 0] * 30), gold, database).success is True
    assert sql(rows([0] * 31 + [1] * 29, [1] * 31 + [0] * 29), gold, database).success is False
