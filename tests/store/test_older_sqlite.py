"""RHEL 9 ships SQLite 3.34."""

import json
import re
import sqlite3

import sqlalchemy as sa

from pentad.store.projects.keys import list_keys, revoke_key
from pentad.store.scoring.judge_cache import book_turn

NEWER = re.compile(r"\b(?:RETURNING|MATERIALIZED|DROP COLUMN|(?:RIGHT|FULL) \w* ?JOIN)\b|->")


def test_no_statement_needs_a_newer_one(api, visitor):
    store, statements = api.workspace.store, []
    sa.event.listen(store.engine, "before_cursor_execute", lambda *args: statements.append(args[2]))
    runs = {"file": ("sums.csv", b"input,output,expected\n2+2,4,4\n")}
    visitor.post("/start/upload", {"collection": "basic"}, files=runs)
    assert api.drain() == []
    assert [visitor.get(path).status_code for path in ("/batches/sums", "/production")] == [200] * 2
    with store.write() as tx:
        assert [book_turn(tx, "judge", 10.0, 2.0) for _ in range(2)] == [10, 12]
        assert revoke_key(tx, list_keys(tx)[0].id).revoked_at
    assert len(statements) > 50 and list(filter(NEWER.search, statements)) == []


def test_its_way_of_joining_facts_gives_the_same_board(cli, monkeypatch):
    board = json.loads(cli("demo", "--json").stdout)
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert board["agents"] and json.loads(cli("board", "--json").stdout) == board
