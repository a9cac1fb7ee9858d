"""In a real browser: names, refusals and second clicks lead where they should."""

from dataclasses import replace

from pentad.evaluation.arguments import located
from pentad.ingest.batch import ingest_batch
from pentad.metric_collections.custom_metrics import store_custom_metric
from pentad.metric_collections.stored import get_collection, update_collection
from pentad.model.collection import MetricSetting
from pentad.model.custom_metric import CustomMetric
from pentad.model.run import Span, Turn
from pentad.store.review.labels import load_labels
from tests.support.browser import attach, follow, press
from tests.support.production import arrive, collection, rule, trace


def test_odd_and_long_names_can_be_told_apart_and_opened(open_tab):
    tab, long = open_tab(), "suite/" * 12
    workspace = tab.api.workspace
    rows = [
        {"task_id": long + end, "attempt": n, "output": output, "expected": "4"}
        for end in "ab"
        for n, output in enumerate("45", 1)
    ]
    ingest_batch(workspace, located(rows, workspace.settings), "..")
    steps = [Span("other", 0, span_id="p", name="publish"), Span("llm", 1, content="Hello.")]
    arrive(workspace, trace("t", thread_id="..", spans=steps))
    tab.sign_in(to="/batches")
    follow(tab, "..")
    assert tab.inner_text("h1") == ".." and "pass^2: all 2 attempts pass" in tab.says()
    assert "pass_any" not in tab.says() and "--tasks" not in tab.says()
    tab.goto("/runs?batch=..")
    names = tab.locator("tbody th a").all_inner_texts()
    assert len(set(names)) == 4
    follow(tab, names[0])
    assert long in tab.text_content("main")
    tab.goto("/threads?q=ask")
    follow(tab, "..")
    assert "ask t" in tab.says()
    tab.goto("/runs/t")
    assert "publish" not in tab.inner_text("#timeline")
    follow(tab, "With the framework's own (2)")
    assert "publish" in tab.inner_text("#timeline")


def test_refusals_say_what_is_in_the_way(open_tab):
    tab = open_tab()
    workspace = tab.api.workspace
    tone = CustomMetric(name="Tone", criteria="Be kind.", evaluation_params=("input",))
    store_custom_metric(workspace, tone)
    rule(workspace, collection(workspace, "care", "Tone").name)
    tab.expect_status(409, 422)
    tab.sign_in(to="/rules")
    assert "Rules that use care will give errors" in tab.says() and "judge" in tab.says()
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.goto("/criteria/Tone")
    press(tab, "Delete")
    assert "First remove it from: care." in tab.says() and "meanwhile" not in tab.says()
    tab.goto("/start")
    for _ in range(2):
        attach(tab, "")
        with tab.expect_navigation():
            tab.locator("form[action='/start/upload'] button").first.click()
    follow(tab, "한국어")
    assert tab.url.endswith("/start")


def test_a_second_click_saves_once_and_differences_stay_while_merging(open_tab):
    tab = open_tab()
    workspace = tab.api.workspace
    both = (MetricSetting(metric=name) for name in ("Exact Match", "errored"))
    collection(workspace, "care", *both)
    tab.expect_status(409)
    tab.clock.set_fixed_time("2026-03-04T12:00:00Z")  # so both clicks come at once
    tab.sign_in(to="/collections/care")
    tab.fill("[name=description]", "Mine")
    posts = []

    def slowly(route):
        posts.append(route.request.method)
        route.fulfill(status=204)

    tab.route("**/collections/care", slowly)
    save = tab.get_by_role("button", name="Save", exact=True)
    with tab.expect_response("**/collections/care"):
        save.click()
    tab.evaluate("addEventListener('submit', (event) => (window.held = event.defaultPrevented))")
    save.click()
    assert tab.evaluate("window.held") is True and posts == ["POST"]
    tab.unroute("**/collections/care")
    tab.reload()
    update_collection(workspace, replace(get_collection(workspace, "care"), description="Theirs"))
    press(tab, "Save")
    with tab.expect_navigation():
        tab.locator("[name=remove]").last.click()
    assert "Theirs" in tab.inner_text(".versions")


def test_labels_are_undone_one_by_one_and_corrected_afterwards(open_tab):
    tab = open_tab().sign_in()
    workspace = tab.api.workspace
    rows = [{"input": f"Question {n}?", "output": "4", "expected": "4"} for n in range(4)]
    ingest_batch(workspace, located(rows, workspace.settings), "b")
    tab.goto("/review/label?batch=b&subject=grader")
    tab.fill("[name=note]", "Too terse.")
    for label in ("No", "Yes", "Yes", "Undo the last label", "Undo the last label"):
        press(tab, label)
    assert "1 of 4" in tab.says()
    tab.get_by_text("Where you and the judge differ").click()
    with tab.expect_navigation():
        tab.locator(".calibration a", has_text="Question").click()
    tab.locator("#labels > summary").click()
    assert "Too terse." in tab.says()
    tab.get_by_text("Correct it").click()
    tab.select_option("#labels select", "pass")
    tab.fill("#labels textarea", "Terse, but right.")
    press(tab, "Save")
    with workspace.store.read() as tx:
        (label,) = load_labels(tx, workspace.batch("b"))
    assert (label.passed, label.explanation, label.sampled) == (True, "Terse, but right.", True)


def test_a_long_conversation_says_that_it_is_cut_short(open_tab):
    tab = open_tab()
    arrive(tab.api.workspace, trace("t", turns=[Turn("user", "Hello.")] * 501))
    tab.sign_in(to="/runs/t")
    assert "The first 500 of 501 are shown." in tab.says()


def test_an_evaluation_that_comes_to_wait_for_its_judge_says_so_by_itself(open_tab):
    tab = open_tab()
    tab.sign_in(to="/jobs")
    pages = ['<p id="work" data-pending>Waiting</p>', '<p id="work">Finished</p>']
    tab.route("**/jobs", lambda route: route.fulfill(body=pages[0]))
    tab.evaluate(
        """document.body.insertAdjacentHTML("beforeend", '<p id="work" data-pending>Going</p>');
        followWork()"""
    )
    tab.locator("#work", has_text="Waiting").wait_for()
    del pages[0]
    tab.locator("#work", has_text="Finished").wait_for()
