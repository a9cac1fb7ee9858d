"""The store of each release opens whole in this one."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from pentad.metrics.facts.derivation import derive
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.store.engine.store import Store
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import load_runs
from tests.promises.record import releases
from tests.promises.tour import printed, server, write_lines
from tests.support.routes import trace
from tests.support.server import Api

# These hold what lapses by itself: a sign-in, a heartbeat, a judge's turn, a kept reply.
PASSING = {"sign_ins", "workers", "judge_turns", "requests"}
PASSING |= {"sessions", "links", "guesses", "holds"}
PASSING |= {"arrivals", "rollups"}  # the backlog is settled, and rollups are made again

each_release = pytest.mark.parametrize("release", releases(), ids=lambda folder: folder.name)


def unpacked(release, path):
    Path(path).write_bytes(gzip.decompress((release / "store.db.gz").read_bytes()))
    return path


def differences(old, new, place=""):
    """Objects may have gained keys, and a list may be in another order."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(absent)"), f"{place}.{key}")
    elif isinstance(old, list) and isinstance(new, list):
        left = list(new)
        for at, item in enumerate(old):
            same = (n for n, other in enumerate(left) if not any(differences(item, other)))
            if (found := next(same, None)) is not None:
                del left[found]
            else:
                nearest = new[at] if at < len(new) else "(absent)"
                yield next(differences(item, nearest, f"{place}[{at}]"), f"{place} lost an item")
    elif new != (pytest.approx(old) if isinstance(old, float) else old):
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"


@each_release
def test_it_reads_back_the_same_and_work_goes_on(release, db, cli, monkeypatch):
    stored = json.loads((release / "store.json").read_text())
    if "://" in db:
        restored = cli("restore", unpacked(release, "backup.db"), "--db", db)
        assert restored.returncode == 0, restored.stderr
    else:
        unpacked(release, db)
    monkeypatch.setenv("PENTAD_DB", db)

    read = {line: printed(line) for line in stored["commands"]}
    assert list(differences(stored["commands"], read)) == []
    with server(works=False) as other:
        api = Api(other.http, stored["key"])
        replies = {path: api.get(path) for path in stored["replies"]}
        assert list(differences(stored["replies"], replies)) == []
        assert api.get(f"/v2/test-runs/{stored['waiting']}")["status"] == "IN_PROGRESS"

    with server() as api:
        api.post("/v1/traces", trace("new"))
        assert api.drain() == []
        done = api.get(f"/v2/test-runs/{stored['waiting']}")
        assert (done["status"], done["testsPassed"]) == ("COMPLETED", 1)
        # The stored rule has chosen it.
        assert [score["score"] for score in api.get("/v2/traces/new")["metricsData"]] == [1]

    write_lines("before.jsonl", stored["before.jsonl"])
    assert printed("eval before.jsonl")["n_runs"] == len(stored["before.jsonl"])


def test_the_first_releases_verdicts_move_to_their_table_and_get_their_places(cli):
    def rows(query):
        return json.loads(cli("sql", query, "--db", "old.db", "--json").stdout)

    with closing(sqlite3.connect(unpacked(releases()[0], "old.db"))) as store:
        ours = "SELECT seq FROM spans WHERE eval_meta ->> 'fingerprint' IS NOT NULL ORDER BY 1"
        before = [{"seq": seq} for (seq,) in store.execute(ours)]
    assert before
    assert (rows(ours), rows(ours.replace("spans", "events"))) == ([], before)
    placed = rows(
        'SELECT substr(output, start + 1, v."end" - start) AS said,'
        " eval_meta ->> 'claim_text' AS claim FROM verdicts v JOIN runs ON pk = run_pk"
    )
    assert len(placed) == len(before)
    assert all(row["said"].startswith(row["claim"].rstrip(".")) for row in placed)


def test_the_first_releases_skips_for_a_missing_field_are_known_as_such(cli):
    skip = "UPDATE scores SET status = 'skipped', value = NULL, reason = ? WHERE score_id = ?"
    reasons = ["The case has no expected.", "There are no claims to check."]
    with closing(sqlite3.connect(unpacked(releases()[0], "old.db"))) as store, store:
        ids = [id_ for (id_,) in store.execute("SELECT score_id FROM scores LIMIT 2")]
        store.executemany(skip, zip(reasons, ids, strict=True))
    query = f"SELECT reason FROM scores WHERE missing_field AND score_id IN {tuple(ids)}"
    found = json.loads(cli("sql", query, "--db", "old.db", "--json").stdout)
    assert found == [{"reason": reasons[0]}]


@each_release
def test_every_lasting_table_of_it_has_a_row(release):
    with closing(sqlite3.connect(unpacked(release, "old.db"))) as store:
        tables = [
            name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        empty = {name for name in tables if not store.execute(f"SELECT 1 FROM {name}").fetchone()}
    assert len(tables) > 20
    assert empty <= PASSING


@pytest.mark.parametrize(
    "new", [{"a": [1]}, {"a": [1, 2]}, {"a": [1, 1], "b": 0}, {"a": [1, 1]}, {"a": 1, "b": None}]
)
def test_a_loss_or_a_change_is_noticed(new):
    old = {"a": [1, 1], "b": None}
    assert list(differences(old, new))
    assert not list(differences(old, old | {"c": 1}))


def test_the_first_releases_runs_gain_the_facts_that_they_would_get_today(db, cli):
    if "://" in db:
        assert cli("restore", unpacked(releases()[0], "backup.db"), "--db", db).returncode == 0
    else:
        unpacked(releases()[0], db)
    with closing(Store(db)) as store, store.read() as tx:
        stored = load_facts(tx, Selection())
        runs = load_runs(tx, Selection(run_ids=list(stored.run_ids)))
    today = [derive(run, Settings()).facts for run in runs]
    for name in ("input_tokens", "output_tokens", "tool_calls", "tool_errors"):
        expected = np.array([getattr(facts, name) for facts in today], float)
        assert np.array_equal(stored[name], expected, equal_nan=True), name
    assert (stored["tool_calls"] > 0).any() and not stored.known("tool_calls").all()
