import ast
import random
import re
import tomllib

import numpy as np
from jinja2 import nodes

from pentad.accounts import joining, passwords, people, provider, sign_on
from pentad.board.findings import CHECKS, Evidence, find_all, signs_in
from pentad.figures.figure import AXES, all_figures
from pentad.figures.runs import Runs
from pentad.model.facts import FACT_NAMES, values_of
from pentad.model.settings import FindingMargins
from pentad.server import access
from pentad.server.web.templating import TEMPLATES, environment
from pentad.server.web.views.board_view import FINDINGS, told
from pentad.server.web.words import CATALOGUES, korean, language, preferred
from tests.support.boards import any_facts

# Which argument holds the message.
TRANSLATORS = {"_": 0, "later": 0, "_n": 1}
NUMBER = re.compile(r"(?<!\w)(?!0 claims)\d+(?:\.\d+|%)?")


def messages_in_use():
    for path in TEMPLATES.rglob("*.html"):
        for call in environment().parse(path.read_text("utf-8")).find_all(nodes.Call):
            at = TRANSLATORS.get(getattr(call.node, "name", None))
            if at is not None and isinstance(call.args[at], nodes.Const):
                yield call.args[at].value
    for path in TEMPLATES.parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            at = TRANSLATORS.get(getattr(getattr(call, "func", None), "id", None))
            if at is not None and isinstance(call.args[at], ast.Constant):
                yield call.args[at].value


def refusals_of_accounts():
    """They are raised below the pages, which translate them when they show them."""
    for module in (access, joining, passwords, people, provider, sign_on):
        constants = (said for name, said in vars(module).items() if name.isupper())
        yield from (said for said in constants if isinstance(said, str) and " " in said)


def test_every_message_has_its_korean():
    used = {*messages_in_use(), *refusals_of_accounts()}
    assert len(used) > 30
    assert sorted(used - set(korean())) == []


def test_a_translation_names_the_same_values_and_agrees_across_pages():
    for path in CATALOGUES.glob("*.toml"):
        for english, said in tomllib.loads(path.read_text("utf-8")).items():
            assert set(re.findall(r"{\w+", english)) == set(re.findall(r"{\w+", said)), english
            assert korean()[english] == said, f"{path.name}: {english}"


def test_the_browsers_first_known_language_is_taken():
    assert preferred("ko-KR,ko;q=0.9,en;q=0.8") == "ko"
    assert preferred("de, en-GB;q=0.8, ko;q=0.5") == "en"
    assert preferred("kok-IN") == preferred("") == "en"


def test_every_figure_and_axis_has_its_korean():
    used = {text for f in all_figures().values() for text in (f.label, f.meaning, f.needs)}
    used |= {*AXES.values(), *map(str.capitalize, AXES)}
    assert sorted(used - set(korean())) == []


def test_every_finding_has_a_title():
    assert {check.__name__ for check in CHECKS} | {"regression"} == set(FINDINGS)


def test_every_wording_of_a_finding_is_told_in_korean_from_its_parameters():
    draw, findings = random.Random(0), {}
    ids = np.array(list("abcd"), dtype=object)
    for _ in range(2500):
        known = draw.choice([0.25, 0.4, 0.9])
        values = np.array([values_of(any_facts(draw, known)) for _ in ids], float).T
        runs = Runs(
            dict(zip(FACT_NAMES, values, strict=True)), ids, np.array([0, 0, 1, 1]), ids[:2]
        )
        findings |= {f.template: f for f in find_all(Evidence(signs_in(runs), FindingMargins(), 0))}
    assert findings.keys() == tomllib.loads((CATALOGUES / "findings.toml").read_text()).keys()
    for finding in findings.values():
        assert NUMBER.findall(told(finding)) == NUMBER.findall(finding.message)
        assert not set(re.findall(r"\w+_\w+", told(finding))) & set(all_figures())
    english = language.set("ko")
    try:
        for finding in findings.values():
            assert re.search("[가-힣]", told(finding))
            assert sorted(NUMBER.findall(told(finding))) == sorted(NUMBER.findall(finding.message))
    finally:
        language.reset(english)
