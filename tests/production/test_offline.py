import json
from dataclasses import asdict
from datetime import timedelta

from pentad.model.run import Span
from pentad.production.filters import parse_filter
from pentad.store.schema.columns import now
from tests.support.production import arrive, collection, scores, trace

STORED = "/v2/evaluate/stored"


def history(workspace):
    def made(run_id, days, **fields):
        spans = [Span(kind="llm", span_id=f"{run_id}-llm", input="q", content=run_id)]
        return trace(run_id, started_at=now() - timedelta(days=days), spans=spans, **fields)

    collection(workspace, sample_rate=0)
    arrive(
        workspace,
        made("old", 30, tags=["vip"], thread_id="long"),
        made("vip", 1, tags=["vip"], thread_id="long"),
        made("plain", 1, thread_id="short", environment="staging"),
        made("case", 1, tags=["vip"], batch_id="b", task_id="t", attempt=1),
    )


def test_a_request_scores_what_matches_in_its_range(fake_judge, any_api):
    history(any_api.workspace)
    asked = {
        "metricCollection": "watch",
        "start": (now() - timedelta(days=7)).isoformat(),
        "filters": asdict(parse_filter(["tags=vip"], "run")),
    }
    dry = any_api.post(STORED, asked | {"dryRun": True})
    assert (dry["matched"], dry["judgeCalls"], fake_judge.calls) == (1, 1, [])
    for _ in range(2):
        started = any_api.post(STORED, asked)
        assert started["inRange"] == 2 and any_api.drain() == []
    assert any_api.get(STORED, id=started["id"]) == {"jobsLeft": 0, "jobsFailed": 0, "waiting": []}
    assert [score.run_id for score in scores(any_api.workspace)] == ["vip"]

    any_api.post(STORED, asked | {"metricCollection": "chat", "dataModel": "THREAD"})
    assert any_api.drain() == []
    assert len(any_api.get("/v2/threads/long")["metricsData"]) == 3
    assert any_api.get("/v2/threads/short")["metricsData"] == []
    assert "ask old" in "".join(fake_judge.prompts)  # a thread is scored whole


def test_a_request_that_could_be_misread_is_refused(api):
    history(api.workspace)
    for more, said in [
        ({"since": "2025-01-01"}, "since"),
        ({"dataModel": "THREAD"}, "multi-turn"),
        ({"start": "2025-02-01", "end": "2025-01-01"}, "before"),
        ({"spanType": "LLM"}, "span type"),
    ]:
        assert said in api.refused(422, "POST", STORED, {"metricCollection": "watch"} | more)


def test_the_command_scores_estimates_and_resumes(fake_judge, workspace, cli):
    history(workspace)
    spans = ("score", "spans", "--collection", "watch", "--span-type", "llm", "--since", "7d")
    assert "Matching spans: 2. Estimate: about 2 calls" in cli(*spans, "--dry-run").stdout
    assert json.loads(cli(*spans, "--environment", "staging", "--json").stdout)["scored"] == 1
    for _ in range(2):  # an error that comes again is still told
        fake_judge.script("junk", "junk")
        failed = cli(*spans)
        assert failed.returncode == 3 and "errors: 1" in failed.stdout
    assert "Matching spans: 2. New scores: 1;" in cli(*spans).stdout
    scored = {score.span_id for score in scores(workspace) if score.status == "scored"}
    assert scored == {"plain-llm", "vip-llm"}
