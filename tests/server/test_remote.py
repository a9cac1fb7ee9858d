import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import pentad
from pentad.integrations.remote import GZIP_ABOVE
from pentad.model.errors import BusyError, InputError, NotFoundError, PentadError
from tests.support.server import in_process

CASES = [
    {"task_id": f"t{n}", "input": f"{n}?", "output": "1", "expected": str(n), "team": "ab"[n % 2]}
    for n in range(4)
]
LINES = "\n".join(map(json.dumps, CASES))
EXACT = {"name": "exact", "metricSettings": [{"metric": {"name": "Exact Match"}}]}


def upload(api, content=LINES, **form):
    return api.request("POST", "/api/batches", data=form, files={"file": ("runs.jsonl", content)})


def test_a_server_gives_the_output_and_the_report_that_a_local_run_gives(
    cli, serve, own_port, tmp_path, monkeypatch
):
    server = serve("--db", str(tmp_path / "server.db"), port=own_port)
    monkeypatch.setenv("PENTAD_API_KEY", server.key)
    long_case = {"task_id": "long", "said": "x" * GZIP_ABOVE, "output": "1"}
    (tmp_path / "runs.jsonl").write_text(f"{LINES}\n{json.dumps(long_case)}")
    (tmp_path / "exact.json").write_text(json.dumps(EXACT))
    demo = Path(pentad.__file__).parent / "evaluation/demo/runs.jsonl"
    command = ["eval", tmp_path / "runs.jsonl", demo, "--collection", tmp_path / "exact.json"]
    command += ["--verifier", "none"]
    for flags in ([], ["--json"]):
        here, there = cli(*command, *flags), cli(*command, *flags, "--server", server.url)
        assert "Exact Match" in here.stdout
        assert there.stdout.splitlines() == here.stdout.splitlines()
        assert there.stderr.splitlines()[1:] == here.stderr.splitlines()[1:]

    server.post("/v2/metric-collections", EXACT)
    server.post("/v1/datasets/sums", {"goldens": [{"input": "1?", "expectedOutput": "1"}]})
    reports = [
        pentad.evaluate(CASES, EXACT, batch="a/b"),
        pentad.evaluate(CASES, "exact", batch="a/b", server=server.url),
    ]
    for report in reports:
        assert len(report.scores) == 4
        report.scores[:] = sorted(
            (replace(score, score_id=None, created_at=None) for score in report.scores),
            key=lambda score: score.run_id,
        )
    assert reports[0] == reports[1]
    joined = pentad.evaluate([{"input": "1?", "output": "1"}], tasks="sums", server=server.url)
    assert joined.figures["pass_at_1"].value == 1
    with pytest.raises(NotFoundError, match="Did you mean 'exact'"):
        pentad.evaluate(CASES, "exakt", server=server.url)
    with pytest.raises(PentadError, match="refused the key"):
        pentad.evaluate(CASES, server=server.url, api_key="wrong")
    server.kill()
    with pytest.raises(BusyError, match="No answer"):
        pentad.evaluate(CASES, server=server.url)


def test_a_busy_server_is_asked_again_and_a_redirect_is_not_followed():
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response([429, 503, 307][len(paths)])
            paths.append(self.path)
            self.send_header("Retry-After", "0")
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        with pytest.raises(InputError, match="redirects to /elsewhere"):
            pentad.evaluate(CASES, server=f"http://127.0.0.1:{mock.server_port}", api_key="k")
        mock.shutdown()
    assert paths == ["/api/batches"] * 3


def test_an_upload_is_stored_at_once_and_scored_by_the_next_server(any_workspace):
    with in_process(any_workspace, jobs={"in_server": False}) as api:
        assert upload(api, collection_json=json.dumps(EXACT)).json()["data"]["added"] == 4
        assert [(b["n_runs"], b["pending"]) for b in api.get("/api/batches")["batches"]] == [(4, 1)]
        assert api.get("/api/scores")["scores"] == []
    with in_process(any_workspace) as api:
        assert api.drain() == []
        assert api.get("/api/batches/runs")["pending"] == 0
        first = api.get("/api/scores", limit=3)
        second = api.get("/api/scores", cursor=first["next_cursor"])
        assert sorted(s["value"] for s in first["scores"] + second["scores"]) == [0, 0, 0, 1]
        assert [group["key"] for group in api.get("/api/board", by="team")["groups"]] == ["a", "b"]
        assert api.get("/api/board", production=True, since="1h")["n_runs"] == 0
        assert api.get("/api/findings")["findings"] == api.get("/api/board")["findings"]
        assert api.get("/api/compare", a="runs", b="runs")["n_tasks"] == 4
        assert [run["task_id"] for run in api.get("/api/runs", success=True)["runs"]] == ["t1"]
        assert api.get("/api/runs/runs/t1/1")["scores"][0]["passed"] is True


def test_an_upload_names_no_file_or_command_and_a_bad_one_stores_nothing(api, tmp_path):
    (tmp_path / "exact.json").write_text(json.dumps(EXACT))
    (tmp_path / "tasks.jsonl").write_text(LINES)
    judged = [{"metric": {"name": "Answer Relevancy"}, "judge": "command:true"}]
    for status, options in [
        (404, {"collection": str(tmp_path / "exact.json")}),
        (404, {"tasks": str(tmp_path / "tasks.jsonl")}),
        (422, {"judge": "command:true"}),
        (422, {"verifier": f"local:{tmp_path}"}),
        (422, {"collection_json": json.dumps(EXACT | {"metricSettings": judged})}),
        (422, {"content": json.dumps(CASES[0] | {"database": "x.db"})}),
        (422, {"colection": "exact"}),
    ]:
        assert upload(api, **options).status_code == status, options
    assert upload(api, LINES + "\n{").json()["error"].startswith("runs.jsonl, line 5")
    assert api.get("/api/batches")["batches"] == []


def test_scores_that_come_with_cases_reach_the_server(serve, tmp_path, monkeypatch):
    server = serve("--db", str(tmp_path / "server.db"))
    monkeypatch.setenv("PENTAD_API_KEY", server.key)
    row = {"user_input": "q", "response": "a", "faithfulness": 0.4}
    Path("ragas.json").write_text(json.dumps(row))
    for cases in ([row], "ragas.json"):
        assert pentad.evaluate(cases, server=server.url).metrics["faithfulness"].mean == 0.4
