"""Every name in the two specifications is found where it belongs."""

import json
import re
import shlex
from contextlib import closing
from dataclasses import asdict, fields
from pathlib import Path
from typing import get_args

import pytest
import yaml

import pentad
from pentad.board import compare
from pentad.board.findings import CHECKS
from pentad.evaluation.workspace import open_workspace
from pentad.figures.figure import all_figures
from pentad.formats.run_file import run_from_mapping
from pentad.metrics.graders import GRADER_NAMES, JUDGE
from pentad.model.run import ClaimLabel, FailureStage, Status, TerminatedBy, Verdict
from tests.promises.surface import json_keys, variables, view_columns
from tests.promises.tour import BEFORE, printed, write_lines
from tests.support.commands import all_commands, command_at, flags_of

GRADERS = (*GRADER_NAMES, JUDGE)
# Backticked text that is an example, a formula, a path or another program's word.
EXAMPLES = {
    *("FINAL ANSWER:", "SOURCES:", "Error", "APPROVE", '{"approved": true}', "max_steps"),
    *("[1]", "[1][2]", "[1, 2]", "[doc-3]", "1,200", "1200", "a + b", "a+b", "a - b", "+"),
    *("percentile_cont(0.95)", "_ms", "v_", "search", "retriev", "critic", "review", "check"),
    *("verif", "model", "function", "../data/mast/taxonomy.json", "../reference/entailment.md"),
    *("scoreboard.md", ".sql", "postgresql://"),
}
# In the tables of figures, these are no figures of a batch.
PER_RUN = {"objective_correct", "sources_present", "n_search", "n_search_ok", "grounded"}
PER_RUN |= {"n_facts", "n_grounded"}
PER_TOOL = {"calls", "errors", "avg_latency"}


class Spec:
    """A page, whose words are ticked off as they are looked up."""

    def __init__(self, path):
        text = path.read_text("utf-8")
        self.blocks = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
        self.text = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
        self.sections = dict(re.findall(r"^#+ (.*)\n((?:(?!#).*\n?)*)", self.text, re.MULTILINE))
        self.left = set(quoted(self.text)) - EXAMPLES

    def section(self, start):
        [text] = [text for title, text in self.sections.items() if title.startswith(start)]
        return text

    def rows(self, start):
        """The backticked words of each cell, under the header."""
        lines = [line for line in self.section(start).splitlines() if line.startswith("| ")]
        assert len(lines) > 1
        return [list(map(quoted, re.split(r"(?<!\\)\|", line)[1:-1])) for line in lines[1:]]

    def find(self, words, place):
        assert set(words) <= set(place), f"Not found: {sorted(set(words) - set(place))}"
        self.left -= set(words)


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def is_a_field(name):
    """Of the run file, where an unknown column goes into the metadata."""
    try:
        run = run_from_mapping({"input": "?", "events": [], name: "1"}, "")
    except pentad.PentadError as error:
        return f"'{name}'" in str(error)  # it was read, and wants another kind of value
    return name not in (run.metadata or {})


def test_a_made_up_name_is_no_field():
    assert is_a_field("gold_source_ids") and not is_a_field("gold_river_ids")


@pytest.fixture
def views():
    workspace = open_workspace()
    with closing(workspace.store):
        return view_columns(workspace)


def test_the_names_of_the_scoreboard(shared, tour, views):
    spec = Spec(shared / "spec" / "scoreboard.md")
    board = tour["stored"]["commands"]["board before --by team"]
    figures = board["figures"]

    for [axis], _, headlines in spec.rows("The scoreboard"):
        on_axis = {name for name in figures if figures[name]["axis"] == axis}
        assert set(headlines) == {name for name in on_axis if all_figures()[name].headline}
        spec.find([axis, *headlines], {axis, *on_axis})

    choices = {"status": Status, "terminated_by": TerminatedBy, "failure_stage": FailureStage}
    for names, meaning in spec.rows("Recorded per run"):
        spec.find(names, views["runs"])
        if names[0] in choices:
            words = set(meaning) - EXAMPLES - {"stop_reason"}
            spec.find(words, get_args(choices[names[0]]))

    columns, types, *others = spec.section("Recorded per event").split("\n- ")
    spec.find(set(quoted(columns)) - {"{reason_code, summary}"}, views["events"])
    events = next(rows for rows in tour["outputs"]["sql"] if "message_type" in rows[0])
    spec.find(quoted(types)[1:], {event["message_type"] for event in events})
    spec.find(quoted(others[-1])[2:], {field.name for field in fields(Verdict)})
    reason = {"reason_code": "model", "summary": "Next."}
    choice = {"message_type": "selector_decision", "selector_reason": reason}
    assert run_from_mapping({"events": [choice]}, "").spans[0].selector_reason == reason
    spec.left -= {"{reason_code, summary}", *reason}

    per_run = {name for columns in views.values() if "run_id" in columns for name in columns}
    for title in ("Outcome", "Cost and efficiency", "Grounding", "Verification"):
        for names, _ in spec.rows(title):
            spec.left -= set(names)
            # `_recall_` stands for the row's first name with that part in place of `_f1_`.
            names = {names[0].replace("_f1_", name) if name[0] == "_" else name for name in names}
            spec.find(names & PER_RUN, per_run)
            spec.find(names & PER_TOOL, board["tools"][0])
            spec.find(names - PER_RUN - PER_TOOL, figures)

    for names, _, held in spec.rows("SQL views"):
        whole = [names[0] + "_summary" if name == "…_summary" else name for name in names]
        spec.find(whole, views)
        columns = {column for name in whole for column in views[name]}
        columns |= {"cite_*"} if {"cite_precision", "cite_recall", "cite_f1"} <= columns else set()
        spec.find(set(held) - EXAMPLES, columns)
        spec.left -= set(names)

    spec.find([code for [code], *_ in spec.rows("Cross-checks")], [c.__name__ for c in CHECKS])

    # What is left is named in passing, perhaps in a formula such as `recency >= 0.5`.
    elsewhere = {*figures, *figures["pass_at_1"], *per_run, *board["tools"][0], *GRADERS}
    elsewhere |= {*get_args(ClaimLabel), *get_args(TerminatedBy), *flags_of("eval"), "none"}
    words = {word for text in spec.left for word in re.findall(r"-*[a-z][\w-]*", text)}
    assert not {word for word in words - elsewhere - {"false"} if not is_a_field(word)}


def test_the_names_of_the_interface(shared, tour, fake_judge, api):
    spec = Spec(shared / "spec" / "interface.md")
    outputs = tour["outputs"]
    write_lines("runs.jsonl", BEFORE)
    Path("pentad.toml").write_text("[judges.named]\nmodel = 'command:cat'")
    printed("eval runs.jsonl --judge named")
    spec.find([".pentad/pentad.db", "pentad.toml"], [str(path) for path in Path().rglob("*")])

    for [variable, *flags], _ in spec.rows("Settings"):
        spec.find([variable], variables())
        spec.find(flags, flags_of("eval"))
    spec.find(["OPENAI_BASE_URL"], fake_judge.environment)  # by which the tour reached its judge
    for judge in ("openai:MODEL", "anthropic:MODEL", "command:CMD"):
        printed("verify", Path(tour["folder"], "claims.jsonl"), *judged_by(judge))
        spec.left.remove(judge)
    helped = re.split(r"[ ,]+", flags_of("eval")["--verifier"].help)
    spec.find(["local", "local:HUB_NAME_OR_FOLDER", "none"], helped)

    for usages, meaning in spec.rows("Commands"):
        for usage in usages:
            name, rest = command_at(usage.removeprefix("pentad ").split())
            assert name, usage
            spec.find(re.findall(r"--[a-z-]+", " ".join([*rest, *meaning])), flags_of(name))
            if rest and re.match(r"\[?[A-Z]", rest[0]):
                assert all_commands()[name].params[0].param_type_name == "argument", usage
            for groups in re.findall(r"--by ([^]]+)", usage):
                assert all(printed(f"board --by {by}")["groups"] for by in groups.split(r"\|"))
            spec.left.discard(usage)
        for keys in [text for text in meaning if text.startswith("{")][-1:]:
            assert names_in(keys) <= top_keys(outputs[name]), usage
            spec.left -= {keys, *names_in(keys)}
    spec.left.remove("{id, claim, sources: [text…]}")  # the shape of the tour's claims.jsonl

    for route in [text for text in spec.left if re.match("(GET|POST) /", text)]:
        body = yaml.safe_load(spec.blocks[1]) if route.startswith("POST") else None
        assert api.request(*route.split(), body).status_code == 200
        spec.left.remove(route)
    [collection] = api.get("/v2/metric-collections")["metricCollections"]
    spec.find(
        ["judge", "arguments"], top_keys(printed("collections show rag-strict")["metricSettings"])
    )
    assert collection["name"] == "rag-strict"

    run_file = spec.section("The run file")
    spec.find(
        set(quoted(run_file.split("decides:")[1].split("\n-")[0]))
        - EXAMPLES
        - {"database", "format_valid"},
        GRADERS,
    )
    example = json.loads(spec.blocks[0])
    assert all(map(is_a_field, example))
    [claims] = [text for text in spec.left if text.startswith("[{")]
    claim = {"claim_id": "c", "claim_text": "It is.", "cited_ids": ["d1"]}
    assert asdict(run_from_mapping(example | {"claims": [claim]}, "").claims[0]) == claim
    assert names_in(claims) == set(claim)
    spec.left.remove(claims)
    spec.left -= set(filter(is_a_field, quoted(run_file)))

    board = json.loads(spec.blocks[2])
    assert paths_in([board]) <= paths_in(outputs["board"])
    [compared] = [text for text in spec.left if text.startswith('{"a"')]
    difference = outputs["compare"][0]["figures"]["pass_at_1"]
    assert names_in(compared) <= set(difference)
    spec.left -= {compared, *names_in(compared), *board}
    spec.find(["better", "worse", "no_evidence"], get_args(compare.Verdict))

    python = spec.blocks[3]
    assert {*re.findall(r"pentad\.(\w+)", python), "aevaluate"} <= set(pentad.__all__)
    exec(python.split("\n\n")[0], {"pentad": pentad, "cases": [example]})

    spec.find(spec.left, [*all_commands(), *outputs["board"][0]["figures"], *example])


def judged_by(judge):
    """The option for a judge of that kind, whose reply is valid."""
    reply = json.dumps({"sentences": [1], "verdict": "supported", "certainty": 0.9})
    return "--verifier", judge.replace("CMD", shlex.join(["echo", reply]))


def names_in(shape):
    return set(re.findall(r"\w+", shape))


def paths_in(outputs):
    return {item.partition("=")[0] for item in json_keys(outputs)}


def top_keys(outputs):
    return {path.partition(".")[0] for path in paths_in(outputs)}
