"""Korean teams are read as English ones are. The messages are model-labelled."""

import json
import unicodedata

import pytest

from pentad.metrics.facts.approval import approves
from pentad.model.run import Span
from tests.support.run_facts import call, evaluated, facts_of, graded, say


@pytest.mark.parametrize(
    ("name", "figure", "value"),
    [
        ("roles", "pass_at_1", 1),
        ("approval", "false_approval", 1),
        ("rejections", "false_approval", 0),
        ("rejections", "useful_rejection", 1),
        ("search-errors", "grounded_pct", 0),
    ],
)
def test_the_recorded_cases(shared, cli, name, figure, value):
    file = shared / f"data/cases/teams/korean-{name}.jsonl"
    found = json.loads(cli("eval", file, "--json").stdout)["figures"][figure]
    assert (found["value"], found["n"]) == (value, len(file.read_text().splitlines()))


VERDICTS = {
    True: [
        "승인합니다.",
        "검토 후 승인합니다.",
        "이 정도면 승인하겠습니다.",
        "이전에는 승인하지 않았지만 지금은 승인합니다.",
        "승인합니다. 다만 다음에는 출처를 추가해 주세요.",
        "답변이 승인되었습니다.",
        "**판정: 통과**\n틀린 곳이 없습니다.",
        "승인 여부: 예",
        '{"판정": "승인", "이유": "반려할 까닭이 없음"}',
        "<think>승인할 수 없을 것 같은데.</think>\n승인",
        unicodedata.normalize("NFD", "승인합니다."),
    ],
    False: [
        "아직 APPROVE 단계가 아닙니다.",
        "APPROVE 대신 수정을 요청합니다.",
        "APPROVE 전에 출처를 고치세요.",
        "APPROVE 여부: 아니오",
        "판정: REJECT (APPROVE 기준 미달)",
        "수정 후 승인하겠습니다.",
        "승인받으려면 근거를 대야 합니다.",
        "승인하고 싶지만 단위가 다릅니다.",
        "반려합니다.",
        "답이 틀렸습니다. 다시 계산하세요.",
        "미승인",
    ],
    None: [
        "좋습니다.",
        "오류가 없습니다.",
        "조건부 승인합니다.",
        "승인할까요?",
        "승인하지 않을 이유가 없습니다.",
        "승인에 문제가 없습니다.",
        "그 약은 2019년에 승인되었습니다.",
        "맞으면 APPROVE라고 답하라고 했지요.",
        "반려동물에 관한 답이군요.",
        "테스트 3개 통과, 2개 대기",
    ],
}


@pytest.mark.parametrize(("text", "verdict"), [(t, v) for v, its in VERDICTS.items() for t in its])
def test_what_is_done_with_the_word_decides(text, verdict):
    assert approves(text, "APPROVE") is verdict


WRONG = say("작성자", "최종 답변: 부산")
UNCLEAR = say("비평가", "흥미로운 답이네요.")


def test_an_unclear_review_of_a_wrong_answer_is_in_no_figure():
    facts = facts_of(WRONG, UNCLEAR, say("작성자", "감사합니다."), expected="광주")
    assert (facts.critic_engaged, facts.revisions) == (True, 0)
    assert (facts.false_approval, facts.useful_rejection, facts.wrong_examined) == (None,) * 3
    assert facts_of(WRONG, UNCLEAR, expected="부산").false_approval is False


def test_what_followed_an_unclear_review_decides():
    assert facts_of(WRONG, UNCLEAR, expected="광주", terminated_by="approve").false_approval is True
    capped = facts_of(WRONG, UNCLEAR, expected="광주", stop_reason="메시지 수 한도 도달")
    assert (capped.false_approval, capped.looped) == (False, True)
    revised = facts_of(WRONG, UNCLEAR, say("작성자", "최종 답변: 광주"), expected="광주")
    assert (revised.useful_rejection, revised.revisions) == (True, 1)


@pytest.mark.parametrize(
    "critic",
    [
        say("검토자", "좋습니다. APPROVE"),
        say("사실 검증 에이전트", "승인합니다."),
        say("민수", "승인합니다.", agent_role="비평가"),
        say("agent_2", "승인합니다.", agent_role="검수자"),
    ],
)
def test_a_critics_approval_is_not_the_answer(critic):
    run, derived = evaluated(say("작성자", "광주"), critic, expected="광주")
    assert (run.output, run.terminated_by, derived.facts.critic_msgs) == ("광주", "approve", 1)


def test_an_agent_of_any_name_that_only_approves_is_a_critic():
    boss, stopped = say("팀장", "좋습니다. APPROVE"), "Text 'APPROVE' mentioned"
    assert facts_of(WRONG, boss, expected="광주").false_approval is True
    assert evaluated(say("작성자", "광주"), boss, stop_reason=stopped)[0].output == "광주"
    decided = say("분석가", "신용 점수는 800입니다."), say("지점장", "승인")
    assert facts_of(*decided, expected="승인", stop_reason="승인").success is True
    assert evaluated(*decided)[0].output == "승인"


def test_one_who_works_alone_or_is_the_user_is_no_critic():
    alone = say("계약 검토 봇", "3조가 불리합니다.", agent_role="검토자")
    run, derived = evaluated(say("사용자", "봐 주세요."), alone, say("사용자", "승인합니다."))
    assert (run.output, run.total_turns) == ("3조가 불리합니다.", 1)
    assert derived.facts.critic_engaged is False


@pytest.mark.parametrize("line", ["최종 답변: 광주", "**최종 답변:** 광주", "최종답： 광주"])
def test_the_korean_answer_line_is_a_final_answer(line):
    assert graded(f"부산은 아닙니다.\n{line}", "광주", "gaia").success is True
    run, _ = evaluated(say("작성자", line), say("작성자", "이상입니다."), require_final_answer=True)
    assert (run.output, run.format_valid) == (line, True)


@pytest.mark.parametrize(
    ("reason", "ending"),
    [
        ("턴 수 제한에 도달했습니다", "max_messages"),
        ("오류 발생: 연결 끊김", "error"),
        ("토큰 한도 초과", "other"),
        ("사용자 취소", "other"),
        ("송장의 오류를 찾아 고쳤습니다", "finished"),
    ],
)
def test_a_korean_stop_reason_is_classified(reason, ending):
    assert evaluated(say("작성자", "4"), stop_reason=reason)[0].terminated_by == ending


FAILURES = [
    "오류: 검색 서버에 연결할 수 없습니다.",
    "검색 실패",
    "검색 실패: 요청 한도 초과",
    "[에러] 알 수 없는 문제",
    "검색 중 오류가 발생했습니다. 잠시 후 다시 시도해 주세요.",
    "죄송합니다. 요청 시간이 초과되었습니다.",
    "API 키가 유효하지 않습니다.",
    '{"성공": false, "메시지": "한도"}',
    "Request timed out",
    "The search service is temporarily unavailable.",
]
DOUBTFUL = [
    "누리호 1차 발사는 궤도 진입에 실패했습니다.",
    "카카오 서버에 장애가 발생했습니다.",
    "The launch failed.",
]
FOUND = [
    "광주는 호남 최대의 도시입니다.",
    "404 오류란 페이지가 없다는 뜻이다.",
    '[{"제목": "발사 실패", "내용": "누리호 1차 발사는 궤도 진입에 실패했습니다."}]',
    "누리호 1차 발사는 궤도 진입에 실패했습니다. " + "3단 엔진이 일찍 꺼진 탓이다. " * 30,
]


@pytest.mark.parametrize("result", FAILURES + DOUBTFUL + FOUND, ids=lambda text: text[:30])
def test_a_notice_of_failure_speaks_only_of_the_machinery(result):
    _, derived = evaluated(call("웹_검색", result))
    assert derived.facts.grounded is (None if result in DOUBTFUL else result in FOUND)
    assert derived.tools[0].failed == (result in FAILURES)


def test_finding_nothing_is_no_failure_and_a_flag_outranks_the_wording():
    _, derived = evaluated(
        call("search", "검색 결과가 없습니다."), call("lint", "오류가 없습니다.")
    )
    assert ([tool.failed for tool in derived.tools], derived.facts.grounded) == ([0, 0], False)
    flagged = Span(kind="tool", tool_name="search", tool_result=FOUND[0], tool_error="끊김")
    assert facts_of(flagged).grounded is False
