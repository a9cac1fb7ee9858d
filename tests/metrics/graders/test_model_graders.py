import pytest

from tests.support.run_facts import facts_of, graded

INVOICE = {"no": "A-17", "total": 1200, "buyer": {"name": "김민지", "city": "Busan"}}


@pytest.mark.parametrize(
    ("output", "accuracy"),
    [
        ('{"no": "a-17", "Total": "1,200", "buyer": {"name": "김민지", "city": "Busan."}}', 1),
        ('So:\n```json\n{"no": "A-17", "total": 1200.0, "buyer": {"name": "김"}}\n```', 0.5),
        ('Like {"no": "?"}, so {"no": "A-17", "city": "Busan", "extra": 1}', 0.25),
        ("{'no': 'A-17', 'total': 1200, 'buyer': None}", 0.5),
        ("- **No**: A-17\n- total: 1,200\nbuyer.city: Busan", 0.75),
        ('{"no": "A-17", "total": 12', 0),
        ('{"no":' * 3000, 0),
        ("I could not find it.", 0),
    ],
    ids=range(8),
)
def test_fields_count_by_path(output, accuracy):
    facts = facts_of(output=output, expected=INVOICE, grader="fields")
    assert (facts.field_accuracy, facts.success) == (accuracy, accuracy == 1)


def test_fields_in_lists_and_nulls():
    expected = '{"tags": ["a", "b"], "note": null}'
    assert graded('{"tags": ["a", "b"]}', expected, "fields").field_accuracy == 1
    assert (
        graded('{"tags": ["a", "c"], "note": {"x": 1}}', expected, "fields").field_accuracy == 1 / 3
    )
    assert graded("nothing", expected, "fields").field_accuracy == 0
    assert graded('{"f": "a+b"}', {"f": "a + b"}).only_spacing
    assert "needs an object" in graded("{}", "Oslo", "fields").error


MODELS = [
    "## Sets\nI\n## Decision Variables\nx\n## Objective Function\nmax 3x\n## Constraints\nx <= 4",
    "1. Parameters: c\n2. Variables: x\n3. Objective: maximise 3x\n4. Constraints: x <= 4",
    "**Sets and indices**\nI\n**Variables** (binary)\nx\n**Objective**\nMax 3x\nsubject to x <= 4",
    "Sets: I. Variables: x. Objective: maximize 3x. Constraints: minimum order of 2.",
    "Input parameters:\nc\nBinary variables:\nx\nMaximize 3x\ns.t. x <= 4",
    '{"sets": [], "decision_variables": ["x"], "objective": "max 3x", "constraints": []}',
    "### 집합 및 파라미터\nI\n### 의사결정 변수\nx\n### 목적함수\n이익 최대화\n### 제약\n최소 2개",
    "[매개변수]\nc\n[결정변수]\nx\n[목적 함수]\n이익을 최대로 한다\n[제약식]\nx <= 4",
]


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_a_whole_model_has_its_sections_and_direction(model):
    facts = facts_of(output=model, grader="structure")
    assert (facts.success, facts.structure_pass, facts.objective_correct) == (True, True, None)
    assert facts_of(output=model, expected="max", grader="objective").objective_correct is True
    assert facts_of(output=model, expected="최소화", grader="objective").success is False
    both = facts_of(output=model, expected={"objective": "min"}, grader="structure")
    assert (both.structure_pass, both.objective_correct) == (True, False)


@pytest.mark.parametrize(
    "model",
    [
        "Sets: I\nVariables: x\nObjective: max x\nI left out the constraints.",
        "## 매개변수\nc\n## 목적함수\n최대화\n## 제약조건\nx",
        "## 매개 변수\nc\n## 목적함수\n최대화\n## 제약조건\nx",
        "## Assets\nI\n## Variables\nx\n## Objective\nx\n## Constraints\nx",
        "",
    ],
    ids=range(5),
)
def test_a_missing_section_fails(model):
    assert graded(model, grader="structure").structure_pass is False


@pytest.mark.parametrize(
    "expected",
    [
        ["Summary", ["Risks", "위험"]],
        {"sections": ["summary", "위험"]},
        {"Summary": [], "Risks": ["위험"]},
        "Summary, 위험",
        '["Summary", "위험"]',
    ],
)
def test_the_task_may_name_its_sections(expected):
    assert graded("# Summary\nok\n위험: 없음", expected, "structure").success is True
    assert graded("# Summary\nok", expected, "structure").success is False


@pytest.mark.parametrize(
    ("output", "direction"),
    [
        ("Given a maximum of 40 hours, we minimize cost.", "min"),
        ("We do not minimize cost; we maximize profit.", "max"),
        ("최대화가 아니라 비용 최소화 문제입니다.", "min"),
        ("One might maximize. FINAL ANSWER: min", "min"),
        ("Variables: x\n$$\\min \\sum c x$$", "min"),
        ("prob = LpProblem('p', LpMaximize)", "max"),
        ("Objective: minimize the maximum lateness", "min"),
        ("The minimum order is 5 and it takes ten minutes.", None),
        ("Maximum", "max"),
    ],
)
def test_the_stated_direction(output, direction):
    passed = [wanted for wanted in ("max", "min") if graded(output, wanted, "objective").success]
    assert passed == ([direction] if direction else [])


def test_an_objective_task_without_a_direction_is_not_graded():
    assert '"max" or "min"' in graded("max x", "42", "objective").error
