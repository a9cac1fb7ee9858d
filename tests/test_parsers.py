"""Our own parsers, given a valid input with seeded damage, read it or raise an InputError.

Files of runs are in formats/test_bad_files.py, and whole requests in server/test_fuzz.py.
"""

import base64
import json
import os
import random
from pathlib import Path

import pytest
import sqlalchemy as sa

from pentad.formats.collection_text import collections_as_text, read_collections
from pentad.formats.otlp.assemble import runs_of
from pentad.formats.otlp.from_json import spans_in_json
from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.raw import Rejections
from pentad.formats.otlp.translate import translate
from pentad.ingest.record import prepare
from pentad.metrics.custom import metric_from
from pentad.model.collection import Collection
from pentad.model.custom_metric import CustomMetric
from pentad.model.errors import InputError
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.production.filters import parse_filter
from pentad.production.window import parse_window
from pentad.store.engine.paging import Paging, page_of
from pentad.store.runs.ids import matching
from pentad.store.schema.runs import runs
from tests.metrics.test_custom import HEADINGS
from tests.server.test_fuzz import ODD_TEXTS, SEED, Fuzzer
from tests.support.otlp import as_json, encoded, llm, run_of, span
from tests.support.production import arrive

ROUNDS = 50 * int(os.environ.get("FUZZ_ROUNDS", "6"))
PIECES = [*ODD_TEXTS, *"[]{}:,\"'#&*!|>=~.-?<", "!!int ", "!!bool ", "!!timestamp ", "<<: ", "\t"]
SPANS = [
    span(1, None, {"input.value": "Where?", "output.value": "Here.", "tags": ["a", "b"]}),
    span(2, 1, llm(), error="timed out"),
]
COLLECTION = {
    "name": "support",
    "sampleRate": 0.5,
    "metricSettings": [
        {"metric": {"name": "Pattern Match"}, "threshold": 1, "arguments": {"pattern": "a"}}
    ],
    "customMetrics": [
        {
            "name": "Tone",
            "criteria": "Is it polite?",
            "evaluationParams": ["actualOutput"],
            "rubric": [{"scoreRange": [0, 10], "expectedOutcome": "Any."}],
        }
    ],
}
FILTERS = [
    {"category": "Metadata", "key": "plan.tier", "condition": "Is between", "value": [1, 2]},
    {"category": "Tags", "condition": "Contains only", "value": ["vip"]},
    {"category": "Latency", "condition": "Is less than", "value": 5},
    {"category": "Name", "condition": "Contains", "value": "step"},
]


def spliced(valid, chance):
    start = chance.randrange(len(valid))
    piece = chance.randbytes(1) if isinstance(valid, bytes) else chance.choice(PIECES)
    return valid[:start] + piece + valid[start + chance.choice([0, 1, 1, 5]) :]


def reads_or_refuses(parse, valid, rounds=ROUNDS):
    parse(valid)
    chance, fuzzer = random.Random(SEED), Fuzzer({"components": {"schemas": {}}}, [])
    refused = 0
    for _ in range(rounds):
        damaged = (
            spliced(valid, chance) if isinstance(valid, str | bytes) else fuzzer.mutated(valid)
        )
        try:
            parse(damaged)
        except InputError as error:
            assert str(error)
            refused += 1
        except Exception as error:
            error.add_note(f"given {damaged!r}")
            raise
    assert refused


def assembled(raw_spans):
    for run in runs_of([translate(raw) for raw in raw_spans]):
        prepare(run, Settings())


def test_otlp_in_protobuf():
    reads_or_refuses(lambda body: assembled(spans_in_protobuf(body, Rejections())), encoded(SPANS))


def test_otlp_in_json():
    def parse(resources):
        assembled(spans_in_json({"resourceSpans": resources}, Rejections()))

    reads_or_refuses(parse, as_json(SPANS)["resourceSpans"])


@pytest.mark.parametrize("kind", ["json", "yaml", "toml"])
def test_a_collection_file(kind):
    def parse(text):
        Path(f"a.{kind}").write_text(text, errors="surrogatepass")
        read_collections(Path(f"a.{kind}"), Settings())

    text = collections_as_text([Collection.from_json(COLLECTION, "")], kind)
    reads_or_refuses(parse, text, ROUNDS // 3)


@pytest.mark.parametrize("value", ["!!bool maybe", "!!int ''", "!!timestamp soon"])
def test_a_yaml_value_that_does_not_fit_its_tag(value):
    Path("a.yaml").write_text(f"name: {value}")
    with pytest.raises(InputError, match="does not fit"):
        read_collections(Path("a.yaml"), Settings())


def test_a_collection():
    def parse(body):
        for custom in Collection.from_json(body, "").custom_metrics:
            metric_from(custom)

    reads_or_refuses(parse, COLLECTION)


def test_a_dag():
    reads_or_refuses(lambda n: metric_from(CustomMetric(name="a", dag={"nodes": n})), HEADINGS)


def test_filters(any_workspace):
    arrive(any_workspace, run := run_of(*SPANS))

    def parse(line):
        filter = parse_filter([line], "run")
        with any_workspace.store.read() as tx:
            assert len(matching(tx, Selection().where(filter), "run", [run.run_id])) <= 1, str(
                filter
            )

    groups = {"operator": "OR", "groups": [{"operator": "OR", "filters": FILTERS}]}
    reads_or_refuses(lambda given: parse(json.dumps(given)), groups)
    reads_or_refuses(parse, 'metadata.a.b>=2 AND name ~ "é, b", c AND tags is not empty')


@pytest.mark.parametrize("since", ["1.5d", "0001-01-01T09:00+09:00"])
def test_a_time_window(since):
    reads_or_refuses(lambda text: parse_window(text, "1h"), since)


def test_a_cursor(any_workspace):
    def parse(values):
        cursor = base64.urlsafe_b64encode(json.dumps(values).encode()).decode()
        key = [runs.c.started_at, runs.c.latency_ms, runs.c.run_id, runs.c.pk]
        with any_workspace.store.read() as tx:
            page_of(tx, sa.select(runs.c.pk), key, Paging(cursor=cursor))

    reads_or_refuses(parse, ["2026-03-01T00:00:00+00:00", 1.5, "t1", 7])
