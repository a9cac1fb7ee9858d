import dataclasses
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from pentad.formats.settings_file import load_settings
from pentad.model.errors import InputError
from pentad.model.settings import Price, Settings
from tests.support.files import write


def load(content, **arguments):
    write(content, "pentad.toml")
    return load_settings(**arguments)


def test_a_file_sets_what_it_names_and_leaves_the_rest():
    settings = load(
        '\ufeff[critic]\nnames = ["검토"]\n[prices."solar-pro2.1"]\ninput = 1\noutput = 2.5\n'
    )
    assert (settings.critic.names, settings.critic.approval_word) == (("검토",), "APPROVE")
    assert settings.prices == {"solar-pro2.1": Price(input=1.0, output=2.5)}


def test_arguments_beat_the_environment_and_that_beats_the_file(monkeypatch):
    assert load('db = "file"').db == "file"
    monkeypatch.setenv("PENTAD_DB", "environment")
    assert load_settings().db == "environment"
    assert load_settings(db="argument").db == "argument"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('verifer = "none"', "no key 'verifer'. Did you mean 'verifier'"),
        ("[limits]\nnestin = 3", "no key 'limits.nestin'. Did you mean 'nesting'"),
        ('[limits]\ndb = "a"', "belongs at the top"),
        ("nesting = 3", r"belongs under \[limits\]"),
        ("[prices.gpt-4.1]\ninput = 1", "needs quotes"),
        ("[prices.m]\ninput = 1", "prices.m.output is missing"),
        ("[prices.m]\ninput = -1\noutput = 1", "prices.m.input: it must be 0 or more, not -1"),
        ("[prices.m]\ninput = nan\noutput = 1", "prices.m.input: nan is not a number"),
        ("[limits]\nnesting = 0", "must be above 0"),
        ("[limits]\nnesting = true", "True is not a whole number"),
        ('[limits]\nsql_seconds = "10"', "'10' is not a number"),
        ("[findings]\nflaky_tasks = 15", "at most 1,"),
        ('[critic]\nnames = "critic"', "is not a list"),
        ('[critic]\nnames = [""]', "cannot be empty"),
        ("critic = 1", "critic: 1 is not .*a table"),
        ("db = a.db", "not valid TOML.*line 1"),
        ('judge = "검토"'.encode("cp949"), "not UTF-8"),
    ],
)
def test_a_wrong_file_says_what_to_change(content, message):
    with pytest.raises(InputError, match=f"(?s)^pentad.toml.*{message}"):
        load(content)


def test_a_named_file_must_exist(monkeypatch):
    monkeypatch.setenv("PENTAD_CONFIG", "absent.toml")
    with pytest.raises(InputError, match="PENTAD_CONFIG names absent"):
        load_settings()


def names_in(record):
    for name, type_ in get_type_hints(record).items():
        tables = [one for one in (type_, *get_args(type_)) if dataclasses.is_dataclass(one)]
        yield from names_in(tables[0]) if tables else [name]


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
    assert [name for name in names_in(Settings) if f"`{name}`" not in page] == []
