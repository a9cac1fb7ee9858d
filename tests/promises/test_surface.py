"""What each release offered is still offered."""

import pytest
import yaml

from tests.promises.record import releases
from tests.promises.surface import _signature, broken, json_keys, surface
from tests.support.commands import all_commands, flags_of


def test_nothing_that_a_release_offered_has_gone_or_changed(tour):
    current = surface(tour)
    assert releases()
    for release in releases():
        promised = yaml.safe_load((release / "surface.yaml").read_text("utf-8"))
        assert list(broken(promised, current)) == [], release.name


def test_the_tour_sees_the_json_of_every_command(tour):
    assert set(tour["outputs"]) == {name for name in all_commands() if "--json" in flags_of(name)}


@pytest.mark.parametrize(
    ("later", "is_kept"),
    [
        (lambda a, b=1, c=2, *, d=3: 0, True),
        (lambda a=0, b=1: 0, True),
        (lambda a: 0, False),
        (lambda a, b=2: 0, False),
        (lambda a, c=2, b=1: 0, False),
        (lambda a, *, b=1: 0, False),
        (lambda a, b=1, *, c: 0, False),
    ],
)
def test_a_signature_may_only_grow_by_what_is_optional(later, is_kept):
    promised = dict(_signature("f", lambda a, b=1: 0))
    assert (not list(broken(promised, dict(_signature("f", later))))) is is_kept


@pytest.mark.parametrize(
    ("later", "is_kept"),
    [
        ({"n": 2.5, "rows": [{"id": "x", "more": 1}], "more": 1}, True),
        ({"n": "2", "rows": [{"id": None}]}, False),
        ({"n": 2, "rows": [{"key": None}]}, False),
        ({"n": 2, "rows": {"id": None}}, False),
    ],
)
def test_json_may_only_gain_keys(later, is_kept):
    promised = {"out": json_keys([{"n": 1, "rows": [{"id": None}]}])}
    assert (not list(broken(promised, {"out": json_keys([later])}))) is is_kept
