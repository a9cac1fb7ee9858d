"""In a real browser: from a fall in quality to a gate, and finding what failed."""

from pathlib import Path

import pytest

from pentad.alerts.alert import Alert, create_alert
from pentad.alerts.check import check_project
from pentad.alerts.deliver import deliver_project
from pentad.board.build import build_board
from pentad.evaluation.demo.traffic import load_demo_traffic
from tests.labels.test_failures import mixed_traffic
from tests.support.browser import NARROW, follow, press
from tests.support.help_desk import hold_to_the_gate
from tests.support.production import arrive, trace
from tests.support.receivers import webhook
from tests.support.server import until, with_settings


@pytest.fixture
def hook(isolated):
    with webhook() as receiver:
        Path("pentad.toml").write_text(f'[channels.ops]\nurl = "{receiver.url}"\n')
        yield receiver


def test_from_a_webhooks_message_to_the_claims_to_a_dataset_to_a_gate(hook, fake_judge, open_tab):
    tab = open_tab()
    workspace = with_settings(tab.api.workspace, server={"url": tab.api.url})
    load_demo_traffic(workspace)
    create_alert(workspace, Alert(name="claims", figure="claim_verified_rate", notify=["ops"]))
    check_project(workspace)
    deliver_project(workspace)
    until(lambda: hook.taken)
    (message,) = hook.taken
    assert "metadata.prompt_version = v8 is new" in message["text"]
    tab.sign_in(to=message["link"])
    assert "metadata.prompt_version = v8 is new" in tab.says()
    assert f"to {message['after']:.1%} on" in tab.says()
    assert "Worse with it: Citation" in tab.says()
    with tab.expect_navigation():
        tab.select_option("[name=since]", "")
    assert "until" not in tab.url
    assert tab.locator(".marks strong").all_inner_texts() == ["Prompt version v8 first seen"]
    rated = tab.locator("#over-time .chart", has_text="End users' rating")
    day = build_board(workspace.store, workspace.traces, workspace.settings, by="day").groups[9]
    with tab.expect_navigation():
        rated.locator(".target").nth(9).click()
    assert f" {day.figures['user_rating'].n} runs" in tab.says()
    assert tab.locator("td.own").first.inner_text() == "0.0%"
    tab.goto(message["link"])
    follow(tab, "Its failing claims")
    assert "Sunday delivery is free" in tab.says() and "Delivery costs 4 euros" in tab.says()
    assert not tab.locator(".claim.good").count()
    tab.fill("[name=dataset]", "invented")
    press(tab, "Add to the dataset")
    assert "New tasks: 4." in tab.inner_text("body") and "1 source" in tab.says()
    hold_to_the_gate(tab.inner_text("#next"), fake_judge)


def test_lists_say_what_failed_and_causes_are_saved_together(open_tab):
    tab = open_tab()
    mixed_traffic(tab.api.workspace)
    tab.sign_in(to="/runs?production=1&result=failed")
    assert tab.locator("tbody tr").count() == 13 and "Ungraded" not in tab.says()
    assert tab.locator(".faults", has_text="Tool refund").count() == 3
    tab.goto("/runs?result=passed")
    assert tab.locator("tbody tr").count() == 1
    tab.goto("/review/causes?production=1")
    tab.select_option("[name=cause-t1]", "No cause")
    tab.get_by_text("Add a cause of your own").click()
    tab.fill("[name=name]", "<b>{Locked}</b>")
    press(tab, "Add the cause")
    for run in ("t2", "t3"):
        tab.select_option(f"[name=cause-{run}]", "<b>{Locked}</b>")
    press(tab, "Save")
    tab.goto("/failures?production=1")
    largest = tab.locator(".failures > li").first
    largest.locator("summary").click()
    largest.locator("select").select_option("Premature termination")
    with tab.expect_navigation():
        largest.get_by_role("button", name="Set the cause").click()
    follow(tab, "3 runs")
    tab.get_by_text("Add all these runs to a dataset").click()
    tab.fill("[name=dataset]", "locked")
    press(tab, "Add to the dataset")
    assert "Runs: 3." in tab.inner_text("body")
    tab.goto("/production")
    said = " ".join(tab.inner_text("#causes").split())
    for row in ("Premature termination 4 by people", "<b>{Locked}</b> 2 by", "No cause 1 by"):
        assert row in said


def test_a_view_is_saved_and_deleted_on_the_page(open_tab):
    tab = open_tab()
    arrive(tab.api.workspace, trace("a", environment="staging"), trace("b", environment="live"))
    tab.sign_in(to="/production?environment=staging&since=7d")
    assert tab.locator("#environments option").count() == 2
    tab.get_by_text("Save this view").click()
    tab.fill("[name=name]", "스테이징")
    press(tab, "Save")
    assert "view=" in tab.url and "1 run " in tab.says()
    tab.get_by_text("Save this view").click()
    tab.on("dialog", lambda dialog: dialog.accept())
    press(tab, "Delete")
    assert "2 runs" in tab.says() and not tab.locator("[name=view]").count()
    tab.goto("/production?until=2001-01-01")
    assert "too few to say" in tab.says() and "how to send data" not in tab.says()
    follow(tab, "Before: 2001-01-01 00:00 UTC ✕")
    assert "2 runs" in tab.says()


def test_the_pages_fit_a_phone_in_korean(open_tab):
    tab = open_tab(locale="ko", viewport=NARROW)
    mixed_traffic(tab.api.workspace)
    tab.sign_in(to="/failures?production=1")
    assert "refund 도구 실패" in tab.says()
    for page in ("/failures", "/runs", "/production"):
        tab.goto(f"{page}?production=1")
        tab.audit()
