from pentad.model.selection import Selection
from pentad.store.scoring.scores import load_scores
from tests.support.browser import NARROW, follow, press, upload

TOOLS = "task_id,input,output,tools_called,expected_tools\na,q,a,search,search;book\n"


def test_a_tightened_threshold_changes_the_next_result(open_tab):
    tab = open_tab().sign_in(to="/collections")
    tab.audit()
    tab.get_by_role("link", name="New collection").click()
    tab.get_by_label("Name", exact=True).fill("tools")
    tab.get_by_label("Find a metric").fill("expected tool calls")
    assert tab.locator(".offer:visible").count() == 1
    tab.get_by_label("Tool Correctness").check()
    press(tab, "Add the ticked metrics")
    tab.fill("[name=sample_rate]", "50")
    tab.fill("[name='toolcorrectness.sample_rate']", "20")
    assert tab.inner_text("output") == "10%"
    press(tab, "Save")
    editor = tab.url
    upload(tab, TOOLS)

    def results():
        tab.goto(f"{editor}/try")
        for name, text in {
            "output": "a",
            "tools_called": "search",
            "expected_tools": "search, book",
        }.items():
            tab.fill(f"[name={name}]", text)
        press(tab, "Evaluate")
        tried = tab.inner_text("#scores .badge")
        follow(tab, "Apply to a batch")
        press(tab, "Score the batch")
        tab.get_by_text("tools: 1 scored").wait_for()
        with tab.api.workspace.store.read() as tx:
            return tried, [(score.value, score.passed) for score in load_scores(tx, Selection())]

    assert results() == ("Passed", [(0.5, True)])
    tab.goto(editor)
    tab.audit()
    tab.get_by_label("Threshold").fill("0.9")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    assert results() == ("Failed", [(0.5, False)])


def test_labels_from_the_keyboard_calibrate_the_grader(open_tab):
    tab = open_tab(viewport=NARROW, color_scheme="dark").sign_in()
    # The grader passes four; a person would also pass one of the four that it fails.
    answers = ["yes"] * 4 + ["Yes indeed"] + ["no"] * 3
    rows = [f"t{n},q{n},{answer},yes,exact\n" for n, answer in enumerate(answers)]
    upload(tab, "task_id,input,output,expected,grader\n" + "".join(rows))
    tab.goto("/review")
    follow(tab, "Start labelling")

    def key(letter):
        with tab.expect_navigation():
            tab.keyboard.press(letter)

    first = tab.inner_text(".item")
    assert "Passed" not in first and "Failed" not in first
    key("n")
    tab.audit()
    key("u")
    assert tab.inner_text(".item") == first
    key("s")
    assert tab.inner_text(".item") != first
    tab.goto(tab.url.replace("skip=1", "skip=0"))
    for _ in answers:
        key("n" if tab.locator(".item .text").nth(1).inner_text() == "no" else "y")
    assert "8 of 8" in tab.inner_text(".calibration")
    shown = [tab.inner_text(f"#{name} strong") for name in ("tpr", "tnr", "corrected")]
    assert [float(text.rstrip("%")) for text in shown] == [80, 100, 62.5]
