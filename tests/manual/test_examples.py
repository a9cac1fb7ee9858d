"""Every fenced example of the manual runs, or is read by the code that would read it."""

import ast
import asyncio
import inspect
import json
import os
import re
import shlex
import shutil
import tomllib
from functools import cache
from pathlib import Path

import pytest
import yaml

from pentad.formats.settings_file import load_settings
from pentad.integrations import pytest_plugin
from pentad.metrics import registry
from tests.manual.pages import CONTRIBUTING, MANUAL, examples_of, name_of, tokens_of
from tests.manual.shell import check_flags, run_shell
from tests.manual.supplies import python_names, supply_files, supply_store
from tests.promises.tour import printed, server
from tests.support.commands import scratch
from tests.support.fake_judge import FakeJudge
from tests.support.needs import ROOT
from tests.support.verifier import real_verifier
from tests.support.word_verifier import rule_by_words

# A diagram, the settings of another program, or what test_migrating.py or test_node.py runs.
NOT_RUN = ("", "text", "nginx", "js", "ts", "bash")


@pytest.fixture(scope="module")
def supplies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("supplies")
    with FakeJudge() as judge, scratch(folder, judge.environment):
        os.environ["PENTAD_VERIFIER"] = os.environ["PENTAD_JUDGE"]
        judge.respond = rule_by_words
        supply_files()
        return folder, supply_store()


@pytest.mark.parametrize("page", list(filter(examples_of, MANUAL)), ids=name_of)
def test_a_pages_examples_work_in_order(page, supplies, fake_judge, serve, monkeypatch):
    folder, key = supplies
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    variables = {"KEY": key, "PENTAD_API_KEY": key, "COMMIT": "nightly", "BASE_COMMIT": "main"}
    variables["PENTAD_VERIFIER"] = fake_judge.environment["PENTAD_JUDGE"]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    registry.all_metrics()
    monkeypatch.setattr(registry, "_metrics", dict(registry._metrics))  # examples register some
    monkeypatch.setattr(pytest_plugin, "sessions", [])  # or it stores where pytest was started
    monkeypatch.syspath_prepend(".")
    address = cache(lambda: serve(key=None).url)
    names = cache(python_names)  # a later example may use those of an earlier one
    for example in examples_of(page):
        print(f"{name_of(page)}, line {example.map[0] + 1}")
        if re.search(r"judge=local|rag-local", example.content):
            real_verifier()
        match example.info:
            case "sh" | "console":
                run_shell(example, address)
            case "python":
                run_python(example.content, names(), f"line_{example.map[0]}.py")
            case "yaml":
                read_yaml(example.content)
            case "toml":
                read_toml(example.content)
            case "json":
                read_json(example.content)
            case language:
                assert language in NOT_RUN


@pytest.mark.parametrize("page", [*MANUAL, CONTRIBUTING], ids=name_of)
def test_a_command_in_a_sentence_exists_with_its_flags(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    for token in inline:
        if token.type == "code_inline" and token.content.startswith("pentad "):
            check_flags(shlex.split(token.content)[1:])


def run_python(source, names, file_name):
    path = Path(file_name).absolute()
    path.write_text(source, "utf-8")  # a metric's version is a digest of its source
    result = eval(compile(source, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(result):
        asyncio.run(result)
    for name in [name for name in names if name.startswith("test_")]:
        names.pop(name)()
    if "@pentad.trace" in source:
        assert "[d1]" in names["answer"](names["question"])
    if "pentad.trace" in source:
        names["pentad"].trace.flush()


def read_yaml(text):
    if "scrape_configs" not in yaml.safe_load(text):  # Prometheus' settings
        Path("example.yaml").write_text(text, "utf-8")
        printed("collections import example.yaml --db example.db")


def read_toml(text):
    if "project" in (tables := tomllib.loads(text)):
        assert list(tables["project"]["entry-points"]) == [registry.ENTRY_POINT]
        return
    Path("pentad.toml").write_text(text, "utf-8")
    load_settings()
    Path("pentad.toml").unlink()  # so that no later example calls a judge that it names


def read_json(text):
    body = json.loads(text)
    if "operator" in body:
        body = {"metricCollection": "basic", "filters": body}
    if "metricCollection" in body:
        with server(works=False) as api:
            api.post("/v2/evaluate/stored", body)
    else:
        Path("example.json").write_text(json.dumps({"output": "?"} | body), "utf-8")
        assert printed("eval example.json")["n_ungraded"] == 0


def test_the_readmes_designs_lead_to_the_choice_that_it_names():
    shutil.copytree(ROOT / "examples", "examples")
    (example,) = (e for e in examples_of(ROOT / "README.md") if "designs.py" in e.content)
    run_shell(example, None)
    found = printed("compare small large cascade")
    assert (found["contenders"], found["cheapest"]) == (["large", "cascade"], "cascade")
    assert round(found["designs"][1]["low"], 2) == -0.09
