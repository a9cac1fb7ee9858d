import json
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def shown(cli, name):
    printed = cli("collections", "show", name, "--json")
    assert printed.returncode == 0, printed.stderr
    return {k: v for k, v in json.loads(printed.stdout).items() if k not in ("id", "revision")}


def test_a_collection_is_made_and_changed_with_flags_alone(cli):
    made = cli(
        *("collections", "create", "support", "--from", "rag", "--remove", "contextual recall"),
        *("--metric", "Faithfulness=80%", "--set", "Faithfulness.judge=local"),
        *("--metric", "Pattern Match", "--arg", "Pattern Match.pattern=[1]"),
        *("--metric", "Tool Permission", "--arg", 'Tool Permission.allowed_tools=["a", "b"]'),
        *("--criteria", "Tone=The reply is polite.", "--sample-rate", "0.5"),
    )
    assert made.returncode == 0, made.stderr
    cli(
        "collections", "edit", "support", "--set", "Tone.strict=yes", "--set", "Faithfulness.judge="
    )
    collection = shown(cli, "support")
    settings = {each["metric"]["name"]: each for each in collection["metricSettings"]}
    assert "Contextual Recall" not in settings and collection["sampleRate"] == 0.5
    assert settings["Faithfulness"]["threshold"] == 0.8 and "judge" not in settings["Faithfulness"]
    assert settings["Pattern Match"]["arguments"] == {"pattern": "[1]"}
    assert settings["Tool Permission"]["arguments"] == {"allowed_tools": ["a", "b"]}
    assert settings["Tone"]["strictMode"] is True
    assert collection["customMetrics"][0]["criteria"] == "The reply is polite."

    stale = cli("collections", "edit", "support", "--rename", "x", "--revision", "1")
    assert stale.returncode == 2 and "now at revision 2" in stale.stderr
    assert "support" in cli("collections", "list").stdout
    assert cli("collections", "delete", "support").returncode == 0
    assert cli("collections", "show", "support").returncode == 2


@pytest.mark.parametrize("suffix", ["yaml", "json", "toml"])
def test_the_example_in_the_docs_survives_export_and_import(cli, suffix):
    example = re.search(r"```yaml\n(.*?)```", (DOCS / "collections.md").read_text("utf-8"), re.S)
    Path("example.yaml").write_text(example[1], "utf-8")
    imported = cli("collections", "import", "example.yaml")
    assert imported.returncode == 0, imported.stderr
    before = shown(cli, "support")
    assert len(before["customMetrics"]) == 2
    cli("collections", "create", "chat-2", "--multi-turn", "--criteria", "말투=공손한가?")
    cli("collections", "export", "--out", f"all.{suffix}")
    assert "공손한가?" in Path(f"all.{suffix}").read_text("utf-8")
    assert cli("collections", "import", f"all.{suffix}", "--db", "other.db").returncode == 0
    assert (
        cli("collections", "export", "--db", "other.db").stdout
        == cli("collections", "export").stdout
    )


@pytest.mark.parametrize(("extra", "threshold"), [({}, 0.7), ({"revision": 3}, 0.3)])
def test_the_hosted_services_maxima_become_minima(cli, extra, threshold):
    settings = [
        {"metric": {"id": 4, "name": name}, "threshold": 0.3, "evalMode": None, "newKey": 1}
        for name in ("Toxicity", "Faithfulness")
    ]
    listed = [
        {"id": "c1", "name": "theirs", "multiTurn": False, "metricsSettings": settings} | extra
    ]
    reply = {"success": True, "data": {"metricCollections": listed}, "deprecated": False}
    Path("reply.json").write_text(json.dumps(reply))
    printed = cli("collections", "import", "reply.json")
    assert [s["threshold"] for s in shown(cli, "theirs")["metricSettings"]] == [threshold, 0.3]
    assert ("now a minimum of 0.7" in printed.stderr) == (not extra)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.yaml", BOMB, "aliases stand for more than 4 MiB"),
        ("c.yaml", "a: &a [*a]", "aliases stand for"),
        ("c.yaml", "a: !!python/name:os.getcwd ''", "line 1: not valid YAML"),
        ("c.yaml", "name: a\nname: b", "line 2: not valid YAML: the key 'name' is given twice"),
        ("c.yaml", "[" * 400 + "]" * 400, "nests more than 100"),
        ("c.yaml", "metrics: [{name: Bias, treshold: 0.9}]", "Did you mean 'threshold'?"),
        ("c.yaml", "metrics: [{name: Bias, threshold: high}]", "'high' is not a number"),
        ("c.yaml", "metrics: [{name: Bias, threshold: .nan}]", "nan is not a number"),
        ("c.yaml", "metrics: [{threshold: 1}]", "metricSettings[0].metric is missing"),
        ("c.yaml", "metrics: [{name: Bias, strict: 1, strictMode: 0}]", "given twice"),
        ("c.yaml", "hosted: {}\nmetrics: [{name: Bias, threshold: no}]", "has 2 problems"),
        ("c.yaml", "customMetrics: [{name: T, rubric: [{scoreRange: [1]}]}]", "needs scoreRange"),
        ("c.yaml", "customMetrics: [{name: T, algorithm: DAG}]", "it has no `dag`"),
        ("c.yaml", "metrics: Bias", "'Bias' is not a list"),
        ("c.yaml", "metrics: [T]\ncustomMetrics: [{name: T}]", "Metric 'T': it needs"),
        ("c.yaml", "just words", "is not an object"),
        ("c.yaml", "# nothing", "holds no collection"),
        ("c.json", '{"name": "a",\n "metrics": [', "line 2: the JSON is cut off"),
        ("c.json", " " * 2**20 + "{}", "over 1 MiB"),
        ("c.toml", "", "holds no collection"),
        ("c.yaml", "```yaml\nname: a\n```", "inside a ``` fence"),
        ("c.yaml", "name: a\nmetrics:\xa0[Bias]", "line 2: a no-break space"),
        ("c.toml", "name = a", "line 1"),
        ("c.toml", "a = " + "[" * 5000 + "]" * 5000, "nests more than 100"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_cause(cli, name, content, message):
    Path(name).write_text(content, "utf-8")
    printed = cli("collections", "import", name)
    assert printed.returncode == 2 and message in printed.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_a_file_as_people_save_it_is_read(cli, encoding):
    text = """\
Name: 고객 지원
Sample_Rate: 50%
metric_settings:
  - &usual {metric: answer relevancy, threshold: "0,8", Strict Mode: "no"}
  - {<<: *usual, metric: {Name: FAITHFULNESS}, judge: Local}
"""
    Path("c.yml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    cli("collections", "import", "c.yml")
    collection = shown(cli, "고객 지원")
    read = [(s["metric"]["name"], s["threshold"]) for s in collection["metricSettings"]]
    assert read == [("Answer Relevancy", 0.8), ("Faithfulness", 0.8)]
    assert collection["sampleRate"] == 0.5


def test_flags_and_arguments_are_read_as_people_type_them(cli):
    text = """\
name: 도구
multiTurn: 아니요
metrics:
  - {metric: Bias, strictMode: 예, includeReason: N/A, activated: " O ", arguments: "-"}
  - {metric: Pattern Match, activated: X, arguments: '{"pattern": "a+"}'}
"""
    Path("c.yaml").write_text(text, "utf-8")
    assert cli("collections", "import", "c.yaml").returncode == 0
    bias, pattern = shown(cli, "도구")["metricSettings"]
    assert (bias["strictMode"], bias["includeReason"], bias["activated"]) == (True, True, True)
    assert (pattern["activated"], pattern["arguments"]) == (False, {"pattern": "a+"})

    Path("c.yaml").write_text(text.replace("예", "글쎄").replace('+"}', "+"), "utf-8")
    refused = cli("collections", "import", "c.yaml").stderr
    assert "'글쎄' is not true or false" in refused and "is not an object" in refused


def test_the_hosted_services_custom_metrics_are_imported_beside_its_collections(cli):
    tone = {"id": "m1", "name": "Tone", "algorithm": "GEVAL", "criteria": "Polite?", "dag": None}
    metrics = [
        tone | {"requiredParameters": ["actualOutput"]},
        {"name": "Mine", "algorithm": "CODE"},
    ]
    listed = [{"name": "theirs", "metricSettings": [{"metric": {"name": "Tone"}}]}]
    Path("metrics.json").write_text(json.dumps({"success": True, "data": {"metrics": metrics}}))
    Path("reply.json").write_text(json.dumps({"data": {"metricCollections": listed}}))
    Path("none.json").write_text(json.dumps({"data": {"metrics": []}}))
    printed = cli("collections", "import", "reply.json", "metrics.json", "none.json", "--json")
    assert [each["name"] for each in json.loads(printed.stdout)] == ["theirs"]
    assert "Mine is left out" in printed.stderr
    assert shown(cli, "theirs")["customMetrics"][0]["criteria"] == "Polite?"
