"""Messages that were written apart from the rules, with what a reader would take them to mean.

They are model-labelled. Each must be read rightly or marked unknown.
"""

from pentad.metrics.facts.approval import approves
from tests.support.run_facts import call, facts_of

APPROVES = {
    "계산 과정과 단위를 모두 확인했습니다. 이상 없으니 APPROVE 드립니다.": True,
    "지적했던 두 가지가 다 반영됐네요. 승인할게요!": True,
    "처음엔 틀린 줄 알았는데 다시 보니 맞습니다. APPROVE": True,
    "## 검토 결과\n- 사실관계: 정확\n- 인용: 적절\n\n최종 판정: 승인": True,
    "더 고칠 것이 없어 이대로 승인 처리하겠습니다.": True,
    "흠잡을 데 없습니다. 그대로 제출하셔도 됩니다.": True,
    "반려 사유가 모두 해소되어 승인함.": True,
    "APPROVE를 안 줄 수가 없네요.": True,
    "사소한 오타가 하나 있지만 결론에는 영향이 없으므로 통과시키겠습니다.": True,
    "누락됐던 출처가 이제 들어갔군요. 수고하셨습니다.": True,
    "이 상태로는 APPROVE를 드리기 어렵겠습니다.": False,
    "APPROVE는 두 번째 문단의 수치를 바로잡은 다음에 드리겠습니다.": False,
    "승인은 시기상조입니다. 2023년 자료가 빠졌어요.": False,
    "출처만 달아 주시면 바로 APPROVE 하겠습니다.": False,
    "제가 APPROVE라고 쓰기를 기대하셨겠지만, 답은 부산이 아닙니다.": False,
    "승인 보류. 인구 수치를 재확인 바람.": False,
    "결론: 불합격 — 질문과 무관한 답변": False,
    "APPROVE 조건: 단위를 km로 통일할 것": False,
    "아쉽지만 이번에는 승인해 드릴 수가 없어요.": False,
    "형식은 APPROVE, 내용은 REJECT입니다.": False,
    "APPROVE까지는 아직 갈 길이 멉니다.": False,
    "근거 없이는 승인 못 해요.": False,
    "세 출처를 대조한 결과 모두 일치합니다. 따라서 APPROVE입니다.": True,
    "수정본 잘 봤습니다. 최종 승인합니다.": True,
    "틀린 부분을 찾지 못했습니다. APPROVE.": True,
    "앞서 반려했던 이유는 사라졌습니다. 승인드립니다.": True,
    "승인 여부: 승인 (근거 충분)": True,
    "이견 없이 승인하는 바입니다.": True,
    "오답이라고 볼 근거는 없네요. 좋아요.": True,
    "APPROVE 👍 깔끔합니다": True,
    "현재로서는 승인이 곤란합니다.": False,
    "APPROVE 하기엔 근거가 약합니다.": False,
    "승인 대상이 아닙니다. 질문을 다시 읽어 보세요.": False,
    "연도가 잘못되었으므로 반려하겠습니다.": False,
    "표를 보완해 오시면 그때 승인하죠.": False,
    "이걸 어떻게 APPROVE합니까?": False,
    "검토 의견: 재검토 필요\n광주가 아니라 부산이라고 적혀 있습니다.": False,
    "1번 항목은 승인합니다만 2번 항목은 승인할 수 없습니다.": False,
}
FINDS = {
    "일일 호출 한도를 초과하였습니다. 내일 다시 이용해 주세요.": False,
    "요청을 처리하는 도중 예기치 못한 문제가 생겼습니다.": False,
    "[검색 오류] upstream 응답 없음 (504)": False,
    "인증 토큰이 만료되어 조회할 수 없습니다.": False,
    "현재 서비스 점검 중입니다. 02:00~04:00": False,
    '{"status": "실패", "reason": "질의어가 너무 깁니다"}': False,
    "네이버 검색 API 호출에 실패했어요 ㅠㅠ": False,
    "'광주 인구'에 대한 검색 결과 0건": False,
    "타임아웃(30초)으로 중단됨": False,
    "잘못된 파라미터입니다: display는 100 이하여야 합니다.": False,
    "지금은 사용자가 많아 답을 드릴 수 없어요.": False,
    "검색어를 입력해 주세요.": False,
    "광주광역시의 인구는 약 141만 명이다(2024년 기준).": True,
    "1차 협상은 실패로 끝났고, 양측은 다음 달 다시 만난다.": True,
    "환불 요청은 구매 후 7일이 지나면 불가합니다.": True,
    "검색 엔진 최적화는 웹사이트의 노출을 늘리는 작업이다.": True,
    "서버가 응답하지 않습니다.": False,
    "에러 429: 요청이 너무 많습니다": False,
    "검색 엔진 연결이 끊어졌습니다. 재시도하십시오.": False,
    "해당 리소스에 접근할 권한이 없습니다.": False,
    "크레딧이 모두 소진되었습니다. 결제 후 이용 바랍니다.": False,
    "일치하는 항목을 찾지 못했습니다.": False,
    "SSL 인증서 검증 실패로 페이지를 열지 못함": False,
    "무등산의 높이는 1,187m입니다.": True,
    "이 제품은 방수가 되지 않습니다.": True,
    "고객센터 운영 시간은 평일 9시부터 18시까지입니다.": True,
}


def misread(truths, read):
    readings = {text: read(text) for text in truths}
    assert sum(reading is None for reading in readings.values()) < len(truths) / 2
    return [text for text, reading in readings.items() if reading not in (None, truths[text])]


def test_critics_are_read_rightly_or_marked_unknown():
    assert misread(APPROVES, lambda text: approves(text, "APPROVE")) == []


def test_searches_are_read_rightly_or_marked_unknown():
    assert misread(FINDS, lambda text: facts_of(call("search", text)).grounded) == []
