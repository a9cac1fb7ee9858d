"""Judges through the real SDKs, against a loopback server."""

import asyncio
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from pentad.judge_calls import ledger
from pentad.judge_calls.judges import judge_for
from pentad.judges import throttle
from pentad.judges.judge import JudgeDefeated
from pentad.metric_collections.plan import plan
from pentad.model.case import Case
from pentad.model.errors import InputError
from pentad.model.settings import Price
from pentad.scoring.step import perform, tasks_for
from pentad.store.projects.names import ensure_project
from pentad.workspace import open_workspace
from tests.support.fake_judge import Answer
from tests.support.judging import by_case, collection_of, configured, numbered_cases, scores_of
from tests.support.masks import hidden

SECRET = "sk-" + "a1b2c3d4" * 4


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(throttle, "FIRST_BACKOFF_SECONDS", 0.001)


@pytest.fixture(params=["openai:gpt-4o-mini", "anthropic:claude-haiku-4-5"])
def either(request, workspace, fake_judge):
    return configured(workspace, judge=request.param)


def outcomes(scores):
    return [score.value if score.status == "scored" else score.status for score in scores]


def test_one_bad_reply_is_an_error_on_that_score_alone(either, fake_judge):
    fenced = 'My verdict:\n```json\n{"score": 0.8}\n```'
    fake_judge.respond = by_case(fenced, Answer('{"score": 0.', finish="length"), {"score": 1})
    scores = scores_of(either, numbered_cases(3))
    assert outcomes(scores) == [0.8, "error", 1.0]
    assert "token limit" in scores[1].reason and scores[1].raw == '{"score": 0.'
    assert scores[1].passed is None and scores[1].cost_usd > 0
    assert len(fake_judge.calls) == 3


def test_passing_is_computed_from_the_score_and_never_assumed(either, fake_judge):
    replies = {"score": 0}, {"reason": "unsure"}, {"score": 0.75, "pass": False}, {"score": 7}
    fake_judge.respond = by_case(*replies)
    scores = scores_of(either, numbered_cases(4))
    assert outcomes(scores) == [0, "error", 0.75, "error"]
    assert [score.passed for score in scores] == [False, None, True, None]
    assert scores[3].raw == '{"score": 7}'
    assert len(fake_judge.calls) == 6  # each malformed reply is asked for once more


def test_nothing_checked_is_never_a_perfect_score(either, fake_judge):
    answers = "It has free parking.", "", "It opens at nine. It has a large garden."
    cases = [
        Case(
            input="Tell me of the shop.", output=answer, retrieval_context=["The shop opens at 9."]
        )
        for answer in answers
    ]
    fake_judge.respond = lambda call: (
        call.valid(verdict="unsupported") if "parking" in call.prompt else {"verdicts": []}
    )
    scores = scores_of(either, cases, collection_of("Faithfulness"))
    assert outcomes(scores) == [0, 0, "error"]
    assert scores[0].verdicts[0]["verdict"] == "unsupported"


def test_rate_limits_are_waited_out_within_the_concurrency(either, fake_judge):
    fake_judge.latency, fake_judge.gathers = 0.02, 4
    fake_judge.script(*[Answer(status=429, retry_after=1)] * 5)
    scores = scores_of(configured(either, concurrency=4), numbered_cases(20))
    assert outcomes(scores) == [1] * 20
    assert len(fake_judge.calls) == 25 and fake_judge.most_in_flight == 4
    times = [call.at for call in fake_judge.calls]
    assert times[4] - times[0] >= 1 and times[-1] - times[4] >= 1


def test_exhausted_retries_are_visible_errors(either, fake_judge):
    fake_judge.respond = by_case(None, Answer(status=503), Answer(hang_up=True))
    workspace = configured(either, retries=2)
    scores = scores_of(workspace, numbered_cases(3))
    assert outcomes(scores) == [1, "error", "error"]
    assert "503" in scores[1].reason and "after 3 tries" in scores[1].reason
    assert "answers other questions" in scores[1].reason
    assert sum("case " in prompt for prompt in fake_judge.prompts) == 1 + 2 * 4
    _, steps = plan(workspace, collection_of())
    [task] = tasks_for(numbered_cases(2)[1], steps)
    assert isinstance(asyncio.run(perform(task)).busy, JudgeDefeated)  # so a job is tried again


def test_a_server_may_say_whether_to_retry(either, fake_judge):
    fake_judge.script(
        Answer(status=400, should_retry="true"), Answer(status=500, should_retry="false")
    )
    assert outcomes(scores_of(either, numbered_cases(1))) == ["error"]
    assert len(fake_judge.calls) == 2


def test_a_reply_that_anthropic_disowns_is_asked_for_again(workspace, fake_judge):
    fake_judge.script(Answer(finish="schema_enforcement_failed"))
    [score] = scores_of(
        workspace, numbered_cases(1), collection_of(judge="anthropic:claude-haiku-4-5")
    )
    assert (score.value, len(fake_judge.calls)) == (1, 2)


def test_a_wrong_key_is_neither_retried_nor_tried_for_every_case(either, fake_judge):
    fake_judge.respond = lambda call: Answer("Incorrect key test-key", status=401)
    scores = scores_of(configured(either, concurrency=2), numbered_cases(30))
    assert outcomes(scores) == ["error"] * 30
    assert len(fake_judge.calls) <= 2
    assert all("Check its key" in s.reason and "test-key" not in s.reason + s.raw for s in scores)


def test_a_refusal_is_an_error_that_keeps_its_text(either, fake_judge):
    fake_judge.script(Answer("I will not.", finish="refusal"))
    [score] = scores_of(either, numbered_cases(1))
    assert (score.status, score.raw) == ("error", "I will not.") and "refused" in score.reason


def test_secrets_stay_home_and_korean_is_sent_as_korean(either, fake_judge):
    case = Case(input="환불되나요?", output=f"키는{SECRET} 입니다\x00\ud800")
    assert outcomes(scores_of(either, [case])) == [1]
    sent = fake_judge.calls[0].raw.decode()
    assert "환불되나요?" in sent and "키는§ 입니다" in hidden(sent) and SECRET not in sent


def test_a_server_without_structured_output_gets_the_schema_in_the_prompt(either, fake_judge):
    refusal = Answer("This model does not support a JSON schema", status=400)
    fake_judge.respond = lambda call: refusal if call.sent_schema else None
    assert outcomes(scores_of(configured(either, concurrency=1), numbered_cases(3))) == [1] * 3
    assert [bool(call.sent_schema) for call in fake_judge.calls] == [True, False, False, False]


def test_a_server_that_ignores_the_schema_is_noticed_once(workspace, fake_judge):
    fake_judge.respond = lambda call: None if "JSON Schema" in call.prompt else "Looks fine to me."
    assert outcomes(scores_of(workspace, numbered_cases(1))) == [1]
    assert outcomes(scores_of(workspace, numbered_cases(4))) == [1] * 4
    assert len(fake_judge.calls) == 2 + 3


def test_a_model_that_takes_no_temperature_is_asked_without(workspace, fake_judge):
    refusal = Answer("'temperature' does not support 0 with this model", status=400)
    fake_judge.respond = lambda call: refusal if "temperature" in call.body else None
    assert outcomes(scores_of(workspace, numbered_cases(3))) == [1] * 3


def test_a_fault_of_one_request_is_not_retried_and_spares_the_rest(workspace, fake_judge):
    fake_judge.respond = by_case(Answer("Too long", status=400), Answer(body=b"<html>"), None)
    scores = scores_of(configured(workspace, concurrency=1), numbered_cases(3))
    assert outcomes(scores) == ["error", "error", 1]
    assert sum("case 0." in prompt for prompt in fake_judge.prompts) == 1
    assert "Too long" in scores[0].reason and scores[1].raw == "<html>"


@pytest.mark.parametrize(
    ("answer", "most_calls"),
    [
        (Answer(status=500), 3),  # two tries and a probe
        (Answer(status=429, retry_after=86400), 1),
        (Answer(status=429, error={"code": "insufficient_quota"}), 1),
        (Answer(status=429, error={"error_code": "enforced_spend_limit_reached"}), 1),
        (Answer("No such model", status=404), 1),
    ],
)
def test_a_judge_that_cannot_work_is_given_up_on(workspace, fake_judge, answer, most_calls):
    fake_judge.respond = lambda call: answer
    scores = scores_of(configured(workspace, concurrency=1, retries=1), numbered_cases(40))
    assert outcomes(scores) == ["error"] * 40 and len(fake_judge.calls) == most_calls


def test_a_slow_reply_times_out_and_is_asked_again(workspace, fake_judge):
    fake_judge.respond = lambda call: Answer(latency=60) if len(fake_judge.calls) == 1 else None
    assert outcomes(scores_of(configured(workspace, timeout_seconds=0.5), numbered_cases(1))) == [1]


def test_the_limit_holds_across_threads_and_event_loops(workspace, fake_judge):
    fake_judge.latency, fake_judge.gathers = 0.05, 3
    limited, cases = configured(workspace, concurrency=3), numbered_cases(18)
    with ThreadPoolExecutor(3) as threads:
        parts = list(threads.map(lambda n: scores_of(limited, cases[n::3]), range(3)))
    assert [outcomes(part) for part in parts] == [[1] * 6] * 3
    assert fake_judge.most_in_flight == 3


def test_requests_a_minute_are_shared_through_the_store(any_workspace, fake_judge):
    # Two settings make two lines, as two workers would have.
    workers = [configured(any_workspace, requests_per_minute=600, concurrency=n) for n in (8, 9)]
    cases, started = numbered_cases(8), time.monotonic()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(scores_of, workers, [cases[:4], cases[4:]]))
    assert len(fake_judge.calls) == 8 and fake_judge.calls[-1].at - started >= 0.69


def test_a_repeat_costs_nothing(any_workspace, fake_judge):
    first = scores_of(any_workspace, numbered_cases(1) * 3)
    [again] = scores_of(any_workspace, numbered_cases(1), collection_of(threshold=0.9))
    [call] = fake_judge.calls
    [paid] = [score for score in first if score.cost_usd]
    assert paid.input_tokens == len(call.prompt) // 4
    assert paid.cost_usd == pytest.approx(
        (paid.input_tokens * 0.15 + paid.output_tokens * 0.6) / 1e6
    )
    assert (again.value, again.reason, again.cost_usd) == (paid.value, paid.reason, 0)


def test_the_cache_is_not_shared_between_judges_or_projects(workspace, fake_judge):
    with workspace.store.write() as tx:
        other_project = replace(workspace, project_id=ensure_project(tx, "other"))
    other_judge = configured(workspace, judge="openai:gpt-4o")
    for each in (workspace, other_judge, other_project, configured(workspace, cache=False)):
        scores_of(each, numbered_cases(1))
    assert len(fake_judge.calls) == 4


def test_only_valid_replies_are_cached_and_a_repair_is_recorded(workspace, fake_judge):
    fake_judge.script("No.", "No!", '{"score": 0.5,}')
    assert outcomes(scores_of(workspace, numbered_cases(1))) == ["error"]
    [score] = scores_of(workspace, numbered_cases(1))
    assert (score.value, score.raw) == (0.5, '{"score": 0.5,}')


def test_spending_stops_at_the_cap(workspace, fake_judge):
    prices = {"gpt-4o-mini": Price(input=1000, output=0)}
    scores = scores_of(configured(workspace, prices=prices, max_cost_usd=1.0), numbered_cases(20))
    stopped = [score for score in scores if score.status == "error"]
    assert 0.5 < sum(score.cost_usd for score in scores) <= 1.0
    assert len(stopped) == 20 - len(fake_judge.calls) > 0
    assert "spending cap of $1 is reached" in stopped[0].reason


def test_the_daily_cap_outlives_the_process(db, fake_judge, monkeypatch):
    started = ledger.now()
    monkeypatch.setattr(ledger, "now", lambda: started)  # midnight would renew the cap
    prices, spent = {"gpt-4o-mini": Price(input=1000, output=0)}, []
    for cases in (numbered_cases(2), numbered_cases(20)):
        opened = open_workspace(db=db)
        capped = configured(opened, prices=prices, daily_cost_usd=1.0, concurrency=1)
        spent.append(sum(score.cost_usd for score in scores_of(capped, cases)))
        opened.store.close()
    assert min(spent) > 0 and 0.7 < sum(spent) <= 1.0


def test_an_unpriced_model_costs_an_unknown_amount_and_cannot_be_capped(workspace, fake_judge):
    [score] = scores_of(configured(workspace, judge="openai:our-own"), numbered_cases(1))
    assert score.cost_usd is None and score.input_tokens > 0
    with pytest.raises(InputError, match=r'\[prices."our-own"\]'):
        judge_for(configured(workspace, judge="openai:our-own", max_cost_usd=5))


def test_a_named_judge_has_its_own_address_key_and_options(workspace, fake_judge, monkeypatch):
    monkeypatch.setenv("OUR_KEY", "ours")
    common = {"model": "openai:qwen", "base_url": f"{fake_judge.url}/own"}
    keyed = common | {"api_key_env": "OUR_KEY", "max_output_tokens": 99, "options": {"seed": 7}}
    named = configured(workspace, named={"open": common, "keyed": keyed})
    for name in ("open", "keyed"):
        [score] = scores_of(named, numbered_cases(1), collection_of(judge=name))
        assert (score.judge, score.settings["judge"]) == ("openai:qwen", name)
    first, second = fake_judge.calls
    assert first.path == "/own/chat/completions" and "test-key" not in str(first.headers)
    assert second.headers["authorization"] == "Bearer ours"
    assert (second.body["seed"], second.body["max_tokens"]) == (7, 99)


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        (None, "No judge is set"),
        ("opnai:gpt-4o", "Did you mean 'openai:gpt-4o'"),
        ("fst", "Did you mean 'fast'"),
        ("openai:gpt-4o", "set OPENAI_API_KEY"),
        ("anthropic:claude-haiku-4-5", "set ANTHROPIC_API_KEY"),
        ("command:no-such-program -p", "'no-such-program' was not found"),
        ("command:cat 'open", "cannot be read"),
        ("fast", "Give a URL such as"),
    ],
)
def test_a_judge_that_cannot_be_called_is_refused_at_once(workspace, judge, message):
    named = {"fast": {"model": "openai:small", "base_url": "localhost:8000"}}
    with pytest.raises(InputError, match=message):
        judge_for(configured(workspace, named=named), judge)


def command(workspace, script, **judging):
    Path("judge.py").write_text(script)
    line = shlex.join([sys.executable, "-S", str(Path("judge.py").absolute())])
    return configured(workspace, judge=f"command:{line} ';touch made'", **judging)


def test_a_command_reads_the_prompt_and_runs_in_no_shell(workspace):
    script = "import sys; open('read', 'wb').write(sys.stdin.buffer.read()); print({'score': 0.6})"
    [score] = scores_of(command(workspace, script), [Case(input="안녕", output="$(touch made)")])
    assert (score.value, score.input_tokens, score.cost_usd) == (0.6, None, None)
    read = Path("read").read_text("utf-8")
    assert "안녕" in read and "JSON Schema" in read and not Path("made").exists()


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("import sys; sys.exit('Not logged in')", "status 1 (Not logged in)"),
        ("while True: print('x' * 9999)", "more than 1 MiB"),
    ],
)
def test_a_failing_command_is_an_error(workspace, script, reason):
    [score] = scores_of(command(workspace, script, retries=0), numbered_cases(1))
    assert score.status == "error" and reason in score.reason


def test_a_command_that_hangs_is_ended(workspace):
    script = "import os, time; open('pids', 'a').write(f'{os.getpid()} '); time.sleep(600)"
    [score] = scores_of(command(workspace, script, retries=0, timeout_seconds=1), numbered_cases(1))
    assert "no reply in 1 s" in score.reason
    started = Path("pids").read_text().split()  # the call and the probe, if each got that far
    assert started and not any(Path("/proc", pid).exists() for pid in started)


def test_cancelling_a_caller_frees_its_slot(workspace, fake_judge):
    from pentad.scoring.apply import score_cases

    single = configured(workspace, concurrency=1)
    fake_judge.script(Answer(latency=600))

    async def cancelled():
        scoring = asyncio.create_task(score_cases(single, numbered_cases(5), collection_of()))
        while not fake_judge.calls:
            await asyncio.sleep(0.01)
        scoring.cancel()
        await asyncio.wait([scoring])

    asyncio.run(cancelled())
    assert outcomes(scores_of(single, numbered_cases(5))) == [1] * 5
