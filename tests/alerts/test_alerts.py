import html
import json
import random
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from pentad.alerts.alert import Alert, create_alert, get_alert
from pentad.alerts.check import check_project, rehearse, traffic_of
from pentad.alerts.deliver import deliver_project
from pentad.model.score import Score
from pentad.store.queue import jobs, waits
from pentad.store.schema.columns import now
from pentad.store.schema.jobs import jobs as job_table
from pentad.store.scoring.scores import save_scores
from tests.support.browser import Visitor
from tests.support.production import arrive, collection, trace
from tests.support.receivers import PRIVATE_PATH, mail_server
from tests.support.routes import stored_rows
from tests.support.server import until

ODD = "<!channel> *v8* <http://a.example|x> =?utf-8?q?=0ABcc:_c@a.example?= {name} 한"


def configure(text):
    Path("pentad.toml").write_text(Path("pentad.toml").read_text() + text)


def traces(workspace, chance, minutes_ago, n=150, version="v7", *, scored=True):
    """Over ten minutes, or up to now. Returns what scores them."""
    draw, start = random.Random(minutes_ago), now() - timedelta(minutes=minutes_ago)
    step, fields = timedelta(minutes=min(10, minutes_ago)) / n, {"metadata": {"prompt": version}}
    ids = [f"{minutes_ago}-{at}" for at in range(n)]
    arrive(
        workspace, *(trace(i, started_at=start + at * step, **fields) for at, i in enumerate(ids))
    )

    def score():
        values = {each: float(draw.random() < chance) for each in ids}
        about = {"metric": "Task Completion", "status": "scored"}
        with workspace.store.write() as tx:
            save_scores(tx, 1, [Score(run_id=i, value=v, **about) for i, v in values.items()])

    return score() if scored else score


def watch(workspace, name="watch", **fields):
    given = {"notify": ["ops"]} | ({} if "kind" in fields else {"figure": "task completion"})
    create_alert(workspace, Alert(name=name, **given | fields))


def check(workspace):
    check_project(workspace)
    deliver_project(workspace)
    return get_alert(workspace, "watch")["status"]


def events(hook):
    return [message["event"] for message in hook.taken]


def test_an_alert_made_after_the_fall_names_its_cause_and_links_to_it(cli, hook, api):
    api.http.app.state.watcher.stop()  # or it would send messages of its own
    configure('[server]\nurl = "https://pentad.example/"\n')
    assert cli("demo", "--production").returncode == 0
    for line in ("any --where metadata.region!=kr", "bound --below 0.85", "hour --window 1h"):
        figure = "--figure claim_verified_rate --notify ops"
        assert cli("alerts", "create", *shlex.split(f"{line} {figure}")).returncode == 0
    for _ in range(2):
        found = json.loads(cli("alerts", "check", "--json").stdout)["alerts"]
    assert [each["status"] for each in found] == ["firing", "firing", "too few"]
    assert sorted(message["alert"] for message in hook.taken) == ["any", "bound"]
    for message in hook.taken:
        assert message["explained_by"][0]["value"] == "v8" and "= v8 is new" in message["text"]
        assert message["low"] < 0.785 - 0.95 < message["high"]
        assert ("region" in message["link"]) == (message["alert"] == "any")
        page = Visitor(api).get(message["link"].removeprefix("https://pentad.example"))
        assert "metadata.prompt_version = v8 is new" in html.unescape(page.text)


@pytest.mark.parametrize("bound", [{}, {"below": 0.8}, {"below": 0.8, "window": "1h"}], ids=str)
def test_it_fires_once_on_late_scores_and_clears_once_on_recovery(any_workspace, hook, bound):
    workspace = any_workspace
    collection(workspace)
    watch(workspace, **bound)
    assert check(workspace) == "too few"
    traces(workspace, 0.95, 400, 300)
    score = traces(workspace, 0.5, 300, version="v8", scored=False)
    assert check(workspace) != "firing"
    score()
    assert check(workspace) == check(workspace) == "firing"  # though traffic has stopped
    traces(workspace, 0.5, 200, 400, "v8")
    assert check(workspace) == "firing" and events(hook) == ["fired"]
    traces(workspace, 0.95, 50, 200)
    assert check(workspace) == check(workspace) == "ok"
    traces(workspace, 0.3, 20, version="v9")
    assert check(workspace) == "firing" and events(hook) == ["fired", "cleared", "fired"]
    assert "v8" in hook.taken[0]["text"] and "v9" in hook.taken[2]["text"]
    assert hook.taken[1]["after"] > 0.85 and hook.taken[2]["after"] < 0.45


def test_a_fall_that_is_over_is_shown_in_a_trial_and_not_sent(workspace, hook):
    for chance, ago in ((0.95, 400), (0.5, 300), (0.95, 30)):
        traces(workspace, chance, ago)
    watch(workspace)
    assert check(workspace) == "ok" and hook.taken == []
    (past,) = rehearse(traffic_of(workspace), Alert(name="", figure="Task Completion"))["episodes"]
    assert past["fired"] < past["cleared"] and past["difference"] < -0.2


def test_ten_traces_are_too_few(workspace, hook, cli):
    traces(workspace, 0, 10, 10)
    watch(workspace, below=0.9)
    assert "too few to say" in cli("alerts", "check").stdout and hook.taken == []


def test_silence(any_workspace, hook):
    workspace = any_workspace
    watch(workspace, kind="silence", window="30m", where=["metadata.prompt=v7"])
    assert check(workspace) == "ok"
    traces(workspace, 1, 90, 2)
    traces(workspace, 1, 5, 2, "v8")
    arrive(workspace, trace(started_at=now() + timedelta(9), metadata={"prompt": "v7"}))
    assert check(workspace) == check(workspace) == "firing"
    traces(workspace, 1, 2, 2)
    assert check(workspace) == "ok" and events(hook) == ["fired", "cleared"]
    assert rehearse(traffic_of(workspace), Alert(name="", kind="silence"))["count"] == 1


def test_stalled_scoring_clears_when_the_work_is_done(any_workspace, hook):
    workspace = any_workspace
    watch(workspace, kind="stalled")
    with workspace.store.write() as tx:
        row = {"project_id": 1, "kind": "score", "key": "k", "status": "queued", "payload": {}}
        row |= dict.fromkeys(("revision", "attempts", "takeovers"), 0)
        tx.execute(job_table.insert(), row | {"created_at": now() - timedelta(1), "due_at": now()})
    assert check(workspace) == "ok"
    with workspace.store.write() as tx:
        jobs.wait(tx, *jobs.claim(tx, "test", 1, 60), "It is away.", "judge", "key")
    assert check(workspace) == "firing" and "wait for a judge" in hook.taken[0]["text"]
    with workspace.store.write() as tx:
        assert waits.release(tx, "judge", "key") == 1
    assert check(workspace) == "firing"
    with workspace.store.write() as tx:
        jobs.finish(tx, *jobs.claim(tx, "test", 1, 60))
    assert check(workspace) == "ok" and events(hook) == ["fired", "cleared"]


def test_checks_at_once_send_one_message(any_workspace, hook):
    traces(any_workspace, 0.3, 20)
    watch(any_workspace, below=0.8)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(check, [any_workspace] * 6)) == {"firing"}
    assert len(hook.requests) == 1


def test_failures_are_retried_in_order_and_give_no_address_away(workspace, hook, cli, api):
    hook.statuses += [307, 500]
    traces(workspace, 0.3, 40)
    api.http.app.state.watcher.stop()  # or it would make attempts of its own
    watch(workspace, below=0.8)
    failed = [cli("alerts", "check")]
    traces(workspace, 1, 20)
    failed.append(cli("alerts", "check"))
    assert [each.returncode for each in failed] == [3, 3] and "307" in failed[0].stdout
    shown = [failed, stored_rows(workspace.store), api.get("/api/alerts/watch")]
    shown += [api.get("/api/alerts"), Visitor(api).get("/alerts/one", name="watch").text]
    assert "answered 500" in shown[-1] and shown[-2]["alerts"][0]["undelivered"] == ["ops"]
    assert "quietword" not in str(shown) + repr(workspace.settings)
    assert cli("alerts", "check").returncode == 0 and events(hook) == ["fired", "cleared"]
    assert {path for path, _, _ in hook.requests} == {PRIVATE_PATH}
    assert len({headers["webhook-id"] for _, headers, _ in hook.requests[:3]}) == 1


def test_users_text_stays_text_in_each_channel(workspace, hook, cli, monkeypatch):
    monkeypatch.setenv("MAIL_WORD", "sesame")
    traces(workspace, 0.95, 60)
    traces(workspace, 0.4, 30, version=f"{ODD}\nBcc: d@a.example")
    with mail_server("sesame") as box:
        configure(
            f'secret = "open"\n[channels.slack]\nkind = "slack"\nurl = "{hook.url}"\n'
            f'[channels.mail]\nurl = "{box.url}"\nto = ["a@a.example"]\n'
            'username = "me"\nsecret_env = "MAIL_WORD"\n'
        )
        notify = shlex.split("--notify ops --notify slack --notify mail")
        cli("alerts", "create", ODD, "--figure", "Task Completion", *notify)
        assert cli("alerts", "check").returncode == 0
        monkeypatch.setenv("MAIL_WORD", "wrong")
        assert "answered 535" in cli("alerts", "test", "mail").stderr
        configure("starttls = true\n")  # which this server lacks, so nothing may be sent
        assert "SMTPNotSupportedError" in cli("alerts", "test", "mail").stderr
    (_, headers, body), slack = hook.requests[0], hook.taken[1]
    assert ODD in Webhook(b"open").verify(body, headers)["text"]
    title, text, link = (block["text"] for block in slack["blocks"])
    assert title["type"] == text["type"] == "plain_text" and slack["mrkdwn"] is False
    assert "&lt;!channel&gt;" in text["text"] and "<" not in slack["text"]
    assert link["text"].startswith("<http://127.0.0.1:8700/production?")
    ((recipients, mail),) = box.taken
    assert recipients == ["a@a.example"] and "Bcc" not in mail and "\n" not in mail["Subject"]
    assert mail.get_content_type() == "text/plain" and ODD in mail.get_content()


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--figure error_rat --notify ops", "Did you mean"),
        ("--silence --notify opz", "There are ops"),
        ("--silence", "Name a channel"),
        ("--notify ops", "Name a figure"),
        ("--silence --notify ops --where colour=red", "Environment"),
        ("--silence --notify ops --window soon", "such as 30m"),
        ("--silence --notify ops --window 99999999999w", "up to 7d"),
        ("--silence --notify ops --below 1", "no bound"),
        ("--figure pass_at_1 --below 85 --notify ops", "0.85"),
        ("--figure pass_at_1 --below nan --notify ops", "bound of nan"),
        ("--figure pass_at_1 --below 0.5 --above 0.9 --notify ops", "one bound"),
        ("--silence --notify bare", "needs a url"),
    ],
)
def test_bad_input_is_refused(cli, line, said):
    configure('[channels.bare]\nurl = "quietword"\n' * ("bare" in line))
    done = cli("alerts", "create", "x", *line.split())
    assert done.returncode == 2 and said in done.stderr and "quietword" not in done.stderr
    assert json.loads(cli("alerts", "list", "--json").stdout) == []


def test_the_api_names_channels_alone_and_keeps_projects_apart(hook, api):
    body = {"name": "a/b", "kind": "silence", "notify": ["ops"]}
    assert "quietword" not in api.refused(422, "POST", "/api/alerts", body | {"notify": [hook.url]})
    assert "url" in api.refused(422, "POST", "/api/alerts", body | {"url": hook.url})
    assert api.post("/api/alerts?dry_run=true", body)["count"] == 0
    assert api.post("/api/alerts", body)["window"] == "1h"
    api.refused(409, "POST", "/api/alerts", body)
    api.other("another").refused(404, "DELETE", "/api/alerts/a/b")
    api.delete("/api/alerts/a/b")
    assert api.get("/api/alerts") == {"alerts": [], "channels": ["ops"]} and not hook.requests


def test_two_servers_and_a_kill_send_each_message_once(any_workspace, db, hook, serve):
    workspace = any_workspace
    configure("[alerts]\ncheck_seconds = 0.1\n[jobs]\nretry_seconds = 0.05\n")
    lasting = Path("pentad.toml").read_text()
    configure("lease_seconds = 2\n")  # for the first alone: a live sender's must not run out
    traces(workspace, 0.3, 40)
    watch(workspace, below=0.8)
    hook.open.clear()
    first = serve("--db", db)
    until(lambda: hook.requests)
    first.kill()  # while it waits for the answer
    hook.statuses.append(503)
    hook.open.set()
    Path("pentad.toml").write_text(lasting)
    servers = [serve("--db", db) for _ in range(2)]
    until(lambda: hook.taken)
    traces(workspace, 1, 20)
    until(lambda: hook.taken[1:])
    assert [server.stop() for server in servers] == [0, 0]
    assert events(hook) == ["fired", "cleared"] and len(hook.requests) == 4
    assert hook.taken[0]["link"].startswith(tuple(f"{server.url}/" for server in servers))
    logs = "".join(server.log for server in servers)
    assert "answered 503" in logs and "quietword" not in logs and "Traceback" not in logs


def test_a_worker_checks_alerts(postgres_url, hook, cli):
    pytest.importorskip("dbos")
    configure("[alerts]\ncheck_seconds = 0.1\n")
    cli(*shlex.split("alerts create x --silence --window 1s --notify ops --db"), postgres_url)
    with subprocess.Popen(
        [sys.executable, "-m", "pentad", "worker", "--db", postgres_url]
    ) as worker:
        try:
            until(lambda: hook.taken)
        finally:
            worker.kill()
    assert events(hook) == ["fired"]
