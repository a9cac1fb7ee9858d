import json
import re
from collections import Counter

import numpy as np
import pytest

from pentad.board.labelled import Label
from pentad.review.agreement import agreement
from pentad.store.review.labels import Judged
from pentad.store.schema.annotations import holds
from pentad.store.schema.columns import now
from tests.support.accounts import member, text_of
from tests.support.browser import Visitor
from tests.support.server import in_process

PAGE = "/review/label?batch=mine&subject=grader"


def upload(api, count):
    rows = ({"task_id": f"q{n}", "output": "4", "expected": "4"} for n in range(count))
    file = ("mine.jsonl", "\n".join(map(json.dumps, rows)))
    assert Visitor(api).post("/start/upload", files={"file": file}).status_code == 303
    api.drain()


def dealt(reviewer):
    found = re.search(r'name="run_id" value="([^"]+)"', reviewer.get(PAGE).text)
    return found and found[1]


def say(reviewer, run_id, verdict="pass"):
    assert reviewer.post(PAGE, {"run_id": run_id, "verdict": verdict}).status_code == 303


def test_items_are_dealt_out_and_only_some_overlap(any_api):
    upload(any_api, 30)
    team = [member(any_api, "reviewer", name) for name in "abc"]
    given = []
    while items := [(each, item) for each in team if (item := dealt(each))]:
        for reviewer, item in items:  # all have one before them, and only then answer
            say(reviewer, item)
            given.append((reviewer.person.id, item))
    times = Counter(Counter(item for _, item in given).values())
    assert len(set(given)) == len(given) and times.total() == 30
    assert set(times) == {1, 2} and times[2] < 14
    said = text_of(team[0].get("/review"))
    assert f"Right or wrong {times[2]} 100" in said and "c@corp.example" in said


def test_an_item_stays_with_its_reviewer_until_they_have_gone(workspace):
    with in_process(workspace, review={"overlap": 0}) as api:
        upload(api, 1)
        a, b = member(api, "reviewer", "a"), member(api, "reviewer", "b")
        assert dealt(member(api, "viewer")) == dealt(a) == dealt(a) is not None
        assert dealt(b) is None
        with workspace.store.write() as tx:
            tx.execute(holds.update().values(expires_at=now()))
        assert dealt(b)


def test_a_dispute_goes_to_a_third_and_each_keeps_their_own_label(any_workspace, cli):
    def calibrated():
        done = cli("calibrate", "--batch", "mine", "--json", "--db", any_workspace.store.location)
        found = json.loads(done.stdout)
        return found["examiners"]["grader"]["disagreements"], found["agreement"].get("grader")

    with in_process(any_workspace, review={"overlap": 1}) as api:
        upload(api, 1)
        a, b, c = (member(api, "reviewer", name) for name in "abc")
        say(a, item := dealt(a))
        assert (dealt(a), dealt(Visitor(api)), dealt(b), dealt(c)) == (None, None, item, None)
        say(b, item, "fail")
        assert calibrated()[0] == []  # the first stands
        say(c, dealt(c), "fail")
        wrong, agreed = calibrated()
        assert wrong == agreed["disputed"] == [item]
        assert (agreed["people"]["value"], agreed["judge"]["value"]) == (0, 0.5)
        say(b, item, "undo")
        db = any_workspace.store.location
        assert cli("label", item, "--fail", "--by", "A@corp.example", "--db", db).returncode == 0
        said = text_of(a.get(f"/runs/{item}"))
        assert re.findall(r"(\w)@corp.example Right or wrong (\w+)", said) == [
            ("c", "No"),
            ("a", "No"),
        ]


def agreement_of(rows):
    """Rows of the judge's verdict and two people's labels."""
    judged = [Judged(str(n), None, None, None, bool(row[0]), None) for n, row in enumerate(rows)]
    voices = ({"a": bool(a), "b": bool(b)} for _, a, b in rows)
    labels = {each.item: Label(True, True, v) for each, v in zip(judged, voices, strict=True)}
    return agreement(judged, labels)


def test_agreement_is_as_worked_by_hand():
    found = agreement_of([(1, 1, 1)] * 5 + [(0, 0, 0)] * 2 + [(1, 0, 0), (1, 1, 0), (0, 0, 1)])
    # People pass 12 of 20, so two would agree 0.52 by chance. The judge passes 0.7, giving 0.54.
    assert (found.n, found.people.value, found.judge.value) == pytest.approx((10, 0.8, 0.8))
    assert found.people_kappa.value == pytest.approx(0.28 / 0.48)
    assert found.judge_kappa.value == pytest.approx(0.26 / 0.46)
    alike = agreement_of([(1, 1, 1)] * 3)
    assert alike.people_kappa.value is alike.judge_kappa.value is None
    assert alike.people.low < 0.5 and alike.people.high == 1


def test_the_intervals_hold_the_truth_about_as_often_as_they_say():
    random, held = np.random.default_rng(1), Counter()
    truths = {"people": 0.82, "judge": 0.74, "people_kappa": 1 - 0.18 / (2 * 0.66 * 0.34)}
    truths["judge_kappa"] = 1 - 0.26 / (0.66 * 0.38 + 0.34 * 0.62)
    for _ in range(300):  # 70% are right; the judge errs on a fifth, and a person on a tenth
        rows = (random.random((40, 1)) < 0.7) ^ (random.random((40, 3)) < [0.2, 0.1, 0.1])
        found = agreement_of(rows)
        held.update(
            n for n, true in truths.items() if (e := getattr(found, n)).low <= true <= e.high
        )
    assert len(held) == 4 and min(held.values()) >= 0.92 * 300, held
