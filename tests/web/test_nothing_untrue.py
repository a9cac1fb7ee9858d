"""In a real browser: no page says what is not so."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from pentad.evaluation.arguments import located
from pentad.ingest.batch import ingest_batch
from pentad.metric_collections.custom_metrics import store_custom_metric
from pentad.model.collection import MetricSetting
from pentad.model.custom_metric import CustomMetric
from pentad.model.run import Span
from pentad.model.selection import Selection
from pentad.production.rules import list_rules
from pentad.review.labels import save_label
from pentad.store.runs.records import load_runs
from tests.support.browser import follow, press, upload
from tests.support.production import arrive, collection, rule, trace

TONE = CustomMetric(name="Tone", criteria="Be kind.", evaluation_params=("input",))
RUNS = "task_id,input,output,expected\na,2+2,4,4\nb,3+3,7,6\n"


def listed(tab):
    return tab.locator(".runs tbody th a").all_inner_texts()


def batch(tab, name, rows):
    ingest_batch(tab.api.workspace, located(rows, tab.api.workspace.settings), name)


def test_an_estimate_is_of_what_will_be_scored(fake_judge, open_tab):
    tab = open_tab().sign_in()
    upload(tab, RUNS)
    tab.goto("/collections/apply?collection=basic")
    press(tab, "Estimate the cost")
    assert "costs nothing" in tab.says()
    tab.select_option("[name=collection]", "agent")
    assert "costs nothing" not in tab.says()
    press(tab, "Score the batch")
    assert "Nothing is scored yet" in tab.says() and "About 2 calls" in tab.says()
    assert tab.api.drain() == [] and fake_judge.calls == []
    press(tab, "Score the batch")
    assert tab.api.drain() == [] and len(fake_judge.calls) == 2


def test_measurements_that_differ_are_shown_apart(fake_judge, open_tab):
    tab = open_tab().sign_in()
    workspace = tab.api.workspace
    tone = store_custom_metric(workspace, TONE)
    collection(workspace, "watch", "Tone")
    collection(workspace, "strict", MetricSetting(metric="Tone", threshold=0.9))

    def shown_after(run_id, rating, name="watch"):
        fake_judge.respond = lambda call: {"score": rating}
        arrive(workspace, trace(run_id))
        tab.api.post(f"/v1/evaluate/traces/{run_id}", {"metricCollection": name})
        assert tab.api.drain() == []
        tab.goto("/production")
        names = tab.locator("#metrics tbody th").all_inner_texts()
        return dict(zip(names, tab.locator("#metrics strong").all_inner_texts(), strict=True))

    assert shown_after("t1", 10) == {"Tone": "1.00"}
    tab.goto(f"/criteria/{tone.id}")
    tab.get_by_label("Name", exact=True).fill("TONE")
    press(tab, "Save")
    assert "Used by strict, watch" in tab.says()
    assert shown_after("t2", 8) == {"TONE": "0.90"}
    assert shown_after("t3", 6, "strict") == {
        "TONE (threshold 0.5)": "0.90",
        "TONE (threshold 0.9)": "0.60",
    }
    follow(tab, "TONE (threshold 0.9)")
    assert listed(tab) == ["t3"]
    store_custom_metric(workspace, replace(tone, name="TONE", criteria="Be brief."))
    shown = shown_after("t4", 0)
    assert sorted(shown.values()) == ["0.00", "0.60", "0.90"]
    assert all("version" in name for name in shown)


def test_a_compared_figure_leads_to_the_runs_that_it_counted(open_tab):
    tab = open_tab().sign_in()
    wrong = {"output": "x", "expected": "y"}
    batch(tab, "a", [{"task_id": task} | wrong for task in ("both", "alone", "ungraded")])
    batch(tab, "b", [{"task_id": "both"} | wrong, {"task_id": "ungraded", "output": "x"}])
    tab.goto("/compare?a=a&b=b")
    with tab.expect_navigation():
        tab.locator(".differences tbody a").first.click()
    assert listed(tab) == ["both #1"]


def test_a_time_bar_keeps_the_chosen_range(open_tab):
    tab, noon = open_tab().sign_in(), datetime(2026, 3, 4, 12, tzinfo=UTC)
    times = {f"t{minutes}": noon + timedelta(minutes=minutes) for minutes in (10, 30, 50)}
    arrive(tab.api.workspace, *(trace(name, started_at=at) for name, at in times.items()))
    tab.goto("/production?since=2026-03-04T12:20:00Z&until=2026-03-04T12:40:00Z")
    tab.locator("#over-time summary").first.click()
    follow(tab, "03-04 12:00")
    assert listed(tab) == ["t30"]


def test_a_tools_failed_and_empty_calls_have_a_list_each(open_tab):
    tab, results = open_tab().sign_in(), {"broke": "Error: down", "blank": ""}
    call = {"kind": "tool", "tool_name": "fetch", "result_seq": 1}
    spans = {task: [call | {"tool_result": result}] for task, result in results.items()}
    batch(tab, "b", [{"task_id": task, "output": "a", "spans": spans[task]} for task in spans])
    for place, task in enumerate(results):
        tab.goto("/batches/b")
        with tab.expect_navigation():
            tab.locator("#tools a").nth(place).click()
        assert listed(tab) == [f"{task} #1"]


def test_what_is_partial_is_called_so(open_tab):
    tab = open_tab().sign_in()

    def call(span_id, model="gpt-4o", used=(1000, 1000)):
        tokens = dict(zip(("input_tokens", "output_tokens"), used, strict=False))
        return Span(kind="llm", span_id=span_id, model_name=model, content="a", **tokens)

    priced = Span(kind="llm", span_id="a", cost_usd=0.0125)
    traces = {
        "whole": ([call("a")], None, "Tokens 2,000 Cost $0.0125 Ended by finished"),
        "rootless": ([call("a")], ["missing_root"], "Tokens at least 2,000 Cost at least $0.0125"),
        "silent": ([call("a"), call("b", used=())], None, "at least 2,000 Cost at least $0.0125"),
        "halved": ([call("a"), call("b", used=(5,))], None, "at least 2,005 Cost at least $0.01"),
        "unpriced": ([call("a"), call("b", "mine")], None, "Tokens 4,000 Cost at least $0.0125"),
        "dollars": ([priced, call("b", used=())], None, "Cost at least $0.0125"),
    }
    for name, (spans, marks, said) in traces.items():
        arrive(tab.api.workspace, trace(name, spans=spans, marks=marks))
        tab.goto(f"/runs/{name}")
        assert said in tab.says(), name
        assert ("Incomplete" in tab.says()) == ("Ended by" not in tab.says()) == bool(marks)
    tab.goto("/runs")
    assert tab.says().count("Incomplete") == 1 and tab.says().count("at least 2,00") == 3
    tab.goto("/production")
    assert "incomplete or short of usage" in tab.says()
    assert tab.inner_text("#agents").count("at least") == 2


def test_borrowed_labels_are_called_so(fake_judge, open_tab):
    tab = open_tab().sign_in()
    workspace = tab.api.workspace
    upload(tab, RUNS, "agent")
    with workspace.store.read() as tx:
        runs = load_runs(tx, Selection())
    for run in runs:
        save_label(workspace, "grader", run.success, run_id=run.run_id)
    tab.goto("/review")
    borrowed = "Labels borrowed from “Right or wrong”: 2"
    assert borrowed in tab.locator("tr", has_text="Task Completion").inner_text()
    assert tab.says().count(borrowed) == 1
    tab.goto("/review/label?batch=mine&subject=Task Completion")
    assert f"0 of 2 labelled {borrowed}" in tab.says()


def test_a_rules_combined_rate_is_that_of_its_metrics(open_tab):
    tab, rates = open_tab().sign_in(), {"Exact Match": 0.2, "Tool Correctness": 0.4}
    settings = (MetricSetting(metric=name, sample_rate=rate) for name, rate in rates.items())
    collection(tab.api.workspace, "watch", *settings, sample_rate=0.5)
    rule(tab.api.workspace, sample_rate=0.5)
    tab.goto("/rules")
    assert "5% – 10% Exact Match 5% Tool Correctness 10%" in tab.says()


def test_a_condition_is_counted_or_refused_by_its_line_before_it_is_saved(open_tab):
    tab = open_tab().sign_in()
    workspace = tab.api.workspace
    arrive(workspace, *(trace(name, environment=name) for name in ("live", "test", "other")))
    tab.goto("/rules/new")
    conditions = tab.get_by_label("Only where")
    conditions.fill('environment != "other"\nlatency > soon')
    tab.expect_status(422)
    press(tab, "Count recent matches")
    assert "Line 2, 'latency > soon': give a number" in tab.inner_text("main")
    conditions.fill('environment != "other"\nenvironment == live, other')
    press(tab, "Count recent matches")
    assert "Recent matches: 1 of 3." in tab.inner_text("main") and list_rules(workspace) == []
    tab.audit()
    tab.get_by_label("Name", exact=True).fill("live")
    press(tab, "Save")
    assert "Saved live. Recent matches: 1 of 3." in tab.inner_text("body")
