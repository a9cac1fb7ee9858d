"""In a real browser: no edit, task or answer is lost."""

from dataclasses import replace

import pytest

from pentad.metric_collections.custom_metrics import (
    get_custom_metric,
    store_custom_metric,
)
from pentad.metric_collections.stored import get_collection, list_collections, update_collection
from pentad.model.custom_metric import CustomMetric
from pentad.model.run import Span
from pentad.model.selection import Selection
from pentad.production.rules import get_rule, store_rule
from pentad.store.runs.records import load_runs
from pentad.tasks.datasets import dataset_tasks
from tests.support.browser import attach, follow, press, upload
from tests.support.files import workbook
from tests.support.production import arrive, collection, rule, trace

TASKS = "id,question,expected\n1,France?,Paris\n2,Italy?,Rome\n"
TONE = CustomMetric(name="Tone", criteria="Be kind.", evaluation_params=("input",))


@pytest.fixture
def tab(open_tab):
    return open_tab().sign_in()


def answering(tab, accept):
    asked = []
    tab.on("dialog", lambda it: (asked.append(it.type), it.accept() if accept else it.dismiss()))
    return asked


def editor(tab):
    made = collection(tab.api.workspace, "watch", "Exact Match")
    tab.goto(f"/collections/{made.id}")
    return made


def test_going_back_does_not_undo_anothers_save(tab):
    workspace, made = tab.api.workspace, editor(tab)
    follow(tab, "Try on a case")
    theirs = replace(made.metrics[0], strict_mode=True, threshold=0.9, include_reason=False)
    update_collection(workspace, replace(made, metrics=(theirs,)))
    tab.go_back()
    tab.get_by_label("Description").fill("mine")
    press(tab, "Save")
    saved = get_collection(workspace, "watch")
    assert (saved.description, saved.metrics) == ("mine", (theirs,))

    watching = rule(workspace)
    tab.goto(f"/rules/{watching.id}")
    follow(tab, "Datasets")
    store_rule(workspace, replace(watching, enabled=False, target="span"))
    tab.go_back()
    press(tab, "Save")
    assert (get_rule(workspace, "watch").enabled, get_rule(workspace, "watch").target) == (
        False,
        "span",
    )

    tone = store_custom_metric(workspace, TONE)
    tab.goto(f"/criteria/{tone.id}")
    follow(tab, "Datasets")
    store_custom_metric(workspace, replace(tone, evaluation_params=("actual_output",)))
    tab.go_back()
    press(tab, "Save")
    assert get_custom_metric(workspace, "Tone").evaluation_params == ("actual_output",)


def test_a_refused_rate_does_not_skip_the_check(tab):
    made = editor(tab)
    tab.goto("/collections")
    tab.expect_status(422)
    update_collection(tab.api.workspace, replace(made, sample_rate=0.3))
    for typed in ("150", "50"):
        tab.get_by_label("Sample rate (%)").fill(typed)
        press(tab, "Save")
    assert "Someone else saved it at 30%" in tab.says()
    press(tab, "Save")
    assert get_collection(tab.api.workspace, "watch").sample_rate == 0.5


def test_renaming_says_what_stops_and_production_shows_it(tab):
    editor(tab)
    step = Span(kind="llm", span_id="s", metric_collection="Watch")
    arrive(tab.api.workspace, trace(metric_collection="watch"), trace("t2", spans=[step]))
    tab.expect_status(409)
    tab.get_by_label("Name", exact=True).fill("guard")
    press(tab, "Save")
    assert "by the name “watch”: 2." in tab.says() and get_collection(tab.api.workspace, "watch")
    press(tab, "Save")
    assert "Saved guard." in tab.says()
    tab.goto("/production")
    assert "ask for “watch”: 1. No single-turn collection has that name" in tab.says()


def test_deleting_names_the_traces_and_even_a_rule_added_meanwhile(tab):
    workspace = tab.api.workspace
    editor(tab)
    answering(tab, accept=True)
    arrive(workspace, trace(metric_collection="watch"))
    press(tab, "Delete")
    assert "ask for this collection: 1." in tab.says()
    rule(workspace, name="late")
    press(tab, "Delete")
    assert "deleted with it: late" in tab.says() and list_collections(workspace)
    tab.audit()
    press(tab, "Delete")
    assert list_collections(workspace) == []


def test_leaving_edits_asks_first_and_a_new_metric_joins_them(tab):
    editor(tab)
    asked = answering(tab, accept=False)
    tab.get_by_label("Description").press_sequentially("mine")
    store_custom_metric(tab.api.workspace, TONE)
    tab.get_by_text("Add metrics", exact=True).click()
    press(tab, "Refresh this list")
    assert asked == [] and tab.locator("[name=add][value=Tone]").count() == 1
    with tab.expect_event("dialog"):
        tab.get_by_role("link", name="Try on a case").click(no_wait_after=True)
    assert asked == ["beforeunload"] and tab.get_by_label("Description").input_value() == "mine"
    press(tab, "Save")
    follow(tab, "Try on a case")
    assert len(asked) == 1 and "with the saved settings" in tab.says()


def test_edits_outlast_being_signed_out(tab):
    editor(tab)
    tab.get_by_label("Description").fill("mine")
    for key in (tab.api.other("another").key, tab.api.key):
        if key != tab.api.key:
            tab.context.clear_cookies()
        tab.get_by_role("button", name="Save", exact=True).click()
        with tab.expect_popup() as opened:
            tab.get_by_role("link", name="Sign in in a new tab").click()
        opened.value.fill("[name=key]", key)
        with opened.value.expect_navigation():
            opened.value.press("[name=key]", "Enter")
    press(tab, "Save")
    assert get_collection(tab.api.workspace, "watch").description == "mine"


def send_tasks(tab, text, columns=""):
    tab.goto("/datasets")
    tab.get_by_label("Dataset", exact=True).fill("set")
    tab.get_by_label("Columns with other names").fill(columns)
    attach(tab, text)
    press(tab, "Upload tasks")


def held(tab):
    return {item.run.input: item.run.expected for item in dataset_tasks(tab.api.workspace, "set")}


def runs(tab):
    with tab.api.workspace.store.read() as tx:
        return load_runs(tx, Selection())


def test_a_second_task_file_is_added_and_each_change_can_be_undone(tab):
    answering(tab, accept=True)
    send_tasks(tab, TASKS)
    send_tasks(tab, "id,question,expected\n1,Peru?,Lima\n")
    assert "Tasks added: 1. Updated: 0." in tab.says() and len(held(tab)) == 3
    follow(tab, "set")
    press(tab, "Undo")
    assert list(held(tab)) == ["France?", "Italy?"]
    tab.audit()
    press(tab, "Redo")
    press(tab, "Delete")
    press(tab, "Restore")
    assert list(held(tab)) == ["France?", "Italy?", "Peru?"]
    tab.expect_status(409)
    tab.api.post("/v1/datasets/set", {"goldens": [{"input": "Chad?"}]})
    press(tab, "Undo")
    assert "changed meanwhile" in tab.says() and len(held(tab)) == 4


def test_a_run_added_to_its_dataset_leaves_the_answer(tab):
    send_tasks(tab, "question,expected\nFrance?,Paris\n")
    upload(tab, "question,answer\nFrance?,Lyon\n")
    tab.goto(f"/runs/{runs(tab)[0].run_id}#review")
    tab.get_by_label("Dataset", exact=True).fill("set")
    press(tab, "Add to the dataset")
    assert held(tab) == {"France?": "Paris"}


def test_answers_come_from_a_dataset_in_another_order(tab):
    send_tasks(tab, TASKS)
    upload(tab, "id,question,answer\n1,Italy?,Rome\n2,France?,Paris\n", tasks="set")
    follow(tab, "Open the board")
    assert tab.inner_text("#pass_at_1 strong") == "100.0%"


def test_a_second_sheet_numbered_from_1_is_no_second_attempt(tab, tmp_path):
    header = ["id", "question", "answer", "expected"]
    path = workbook(a=[header, [1, "q", "x", "x"]], b=[header, [1, "r", "x", "y"]])
    upload(tab, (tmp_path / path).read_bytes())
    assert "tasks of their own" in tab.says()
    follow(tab, "Open the board")
    assert "2 tasks" in tab.says() and tab.locator("#flaky").count() == 0


def test_a_corrected_answer_replaces_its_row(tab):
    upload(tab, "question,answer,expected\nFrance?,Paris,Lyon\n")
    upload(tab, "question,answer,expected\nFrance?,Paris,Paris\n", replace=True)
    assert [run.success for run in runs(tab)] == [True]


def test_unknown_columns_are_named_and_can_be_mapped(tab):
    tab.expect_status(422)
    send_tasks(tab, "번호,문의,모범\n1,q,a\n")
    assert "'문의' and '모범'" in tab.says() and "--map" not in tab.says()
    send_tasks(tab, "번호,문의,모범\n1,q,a\n", "input=문의\nexpected=모범")
    assert held(tab) == {"q": "a"}

    file = '질문,답변,참고 자료\nq,일곱 날입니다 [1].,"환불 안내\n환불은 일곱 날 안에 됩니다."\n'
    upload(tab, file)
    tab.reload()
    assert "not read: '참고 자료'" in tab.says() and "Columns with other names" in tab.says()
    upload(tab, file, columns="sources=참고 자료", replace=True)
    assert "not read" not in tab.says()
    tab.goto(f"/runs/{runs(tab)[0].run_id}")
    assert tab.get_by_text("1 source", exact=True).count() == 1
