import re
from pathlib import Path

from tests.board.test_ranking import GOOD, NEAR, POOR, design
from tests.support.browser import NARROW, press
from tests.support.cascades import run_cascade

MARKED_UP = "<b>{near}</b>"


def three_designs(workspace):
    for name, results, cost in (("good", GOOD, 1), (MARKED_UP, NEAR, 0.2), ("poor", POOR, 0.1)):
        design(workspace, name, results, cost_usd=cost, latency_ms=1000 * cost)


def test_designs_are_chosen_on_the_page_and_by_the_api(open_tab, workspace):
    three_designs(workspace)
    tab = open_tab().sign_in(to="/compare")
    for name in ("good", MARKED_UP, "poor"):
        tab.get_by_role("checkbox", name=name).check()
    press(tab, "Rank")
    assert f"the cheapest is {MARKED_UP}, at $0.2000" in tab.inner_text(".summary")
    assert tab.locator("#frontier circle").count() == 3
    tab.audit()
    tab.expect_status(422)
    tab.goto("/compare?batch=good&detect=much")
    assert "from 2 to 20" in tab.inner_text("main") and "Enter a number" in tab.inner_text("main")
    found = tab.api.get("/api/ranking", batch=["poor", "good", MARKED_UP])
    assert found["contenders"] == ["good", MARKED_UP]
    assert "settle" in tab.api.get("/api/compare", a="good", b=MARKED_UP, detect=10)


def test_designs_and_cascades_on_a_phone_in_korean(open_tab, workspace):
    three_designs(workspace)
    run_cascade()
    tab = open_tab(viewport=NARROW, color_scheme="dark", locale="ko-KR").sign_in()
    for path, said in {
        f"/compare?batch=good&batch=poor&batch={MARKED_UP}": "선두는 good",
        f"/compare?a=good&b={MARKED_UP}": "차이를 확인하려면",
        "/batches/cascade?by=escalated": "실행 안 함",
        "/runs/cascade/t3/1": "저비용 답변",
        "/runs?batch=cascade&by=escalated&key=False": "t1",
    }.items():
        assert tab.goto(path).ok and said in tab.inner_text("main")
        tab.audit()


def test_a_comparison_is_summed_up_in_korean(workspace, cli, monkeypatch):
    three_designs(workspace)
    monkeypatch.setenv("LC_ALL", "ko_KR.UTF-8")
    cli("compare", "good", "poor", "--html", "two.html")
    summary = Path("two.html").read_text("utf-8").split('"card summary">')[1].split("</p>")[0]
    assert "통과율은 악화되었습니다" in summary
    assert set(re.findall("[a-z]{2,}", summary)) <= {"good", "poor", "pt", "ms", "lt"}  # &lt;


def test_the_report_has_the_chart(workspace, cli):
    three_designs(workspace)
    cli("compare", "good", "poor", MARKED_UP, "--html", "designs.html")
    page = Path("designs.html").read_text("utf-8")
    assert page.count("</title></circle>") == 3 and MARKED_UP not in page and "<a " not in page
