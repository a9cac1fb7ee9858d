import copy
import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pentad.formats.runs.column_names import FIELDS
from pentad.ingest.record import prepare
from pentad.model.errors import InputError, TooLargeError
from pentad.model.settings import Settings
from pentad.store.runs.rows import run_row, span_columns
from tests.support import logs
from tests.support.files import read, runs_in, workbook, write

GOOD = '{"output": "a"}\n'


def archive(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", " is empty"),
        (" \n\n", " is empty"),
        (gzip.compress(b""), " is empty"),
        ("[]", " holds no runs"),
        (GOOD + '{"output": "cu', ", line 2: the JSON is cut off"),
        ('[\n{"output": "a"},\n', ", line 2: the JSON is cut off"),
        (GOOD + "\n{'output': 1}\n", ", line 3, column 2: not valid JSON"),
        ("# made today\n" + GOOD, ", line 1: JSON has no comments"),
        (GOOD + "7\n", ", line 2: a run is an object"),
        ('[{"output": "a"}, {"reply": "b"}]', ", item 2: there is no 'output'"),
        (GOOD.encode() + '{"output": "서울"}'.encode("cp949"), ", line 2: the text is not UTF-8"),
        (gzip.compress(GOOD.encode() * 50)[:-12], ": the gzip data is cut off"),
        (archive(a="b" * 100)[:-30], ": the zip archive is cut off"),
        (archive(a="b"), " is a zip archive, but no"),
        (archive(**{"xl/workbook.xml": "<"}), ": the workbook is damaged"),
        (b"PAR1\x00\x01", " is Parquet"),
        (bytes(range(256)), ".* format that pentad knows"),
    ],
)
def test_a_broken_file_names_the_place_and_the_cause(content, message):
    with pytest.raises(InputError, match=f"^runs{message}"):
        read(content)


def test_a_missing_file_and_a_folder():
    with pytest.raises(InputError, match="absent does not exist"):
        runs_in("absent")
    with pytest.raises(InputError, match="is a folder"):
        runs_in(".")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ('"total_tokens": 9223372036854775808', "'total_tokens'.* not a whole number"),
        ('"seed": 9223372036854775808', "'seed'.* not a whole number"),
        ('"total_tokens": -1', "'total_tokens'"),
        ('"hops": 1.5', "'hops'"),
        ('"hops": true', "'hops'"),
        ('"cost_usd": 1e999', "'cost_usd': inf is not a number"),
        ('"latency_ms": ' + "9" * 400, "'latency_ms'"),
        ('"seed": ' + "9" * 5000, "thousands of digits"),
        ('"attempt": 0', "attempts count from 1"),
        ('"started_at": "0001-01-01T00:00:00+09:00"', "'started_at'"),
        ('"status": "compleeted"', "Did you mean 'completed'"),
        ('"failure_stage": "routing"', "needs a 'root_cause'"),
        (f'"task_id": "{"가" * 600}"', "'task_id'.*1,600 bytes"),
        ('"events": [{"content": "x"}]', r"'events\[0\]': 'message_type' is missing"),
        (
            '"events": [{"message_type": "evaluator_score", "eval_meta": {"confidence": 7}}]',
            r"'events\[0\].eval_meta.confidence': 7 is not a number from 0 to 1",
        ),
        ('"sources": "[\\"cut"', "'sources'.* not a list"),
    ],
    ids=lambda value: value[:30],
)
def test_a_value_that_cannot_be_stored_is_refused(fields, message):
    with pytest.raises(InputError, match=f"^runs, line 2.*{message}"):
        read(GOOD + f'{{"output": "a", {fields}}}')


def test_a_long_integer_id_stays_exact():
    assert read([{"task_id": 10**30 + 1, "output": "a"}])[0].task_id == str(10**30 + 1)


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(depth):
    def nested(levels):
        return f'{{"output": "a", "x": {"[" * (levels - 1)}{"]" * (levels - 1)}}}'

    assert len(read(nested(100))) == 1
    with pytest.raises(TooLargeError, match=r"line 1: .*limits.nesting"):
        read(nested(depth))


@pytest.mark.parametrize(
    ("content", "name", "limit"),
    [
        (GOOD * 1000, "runs", "file_bytes"),
        (GOOD * 1000, "runs.gz", "decompressed_bytes"),
        ("output\n" + "a\n" * 5000, "runs.gz", "decompressed_bytes"),
        (archive(**{"header.json": " " * 10_000}), "runs", "decompressed_bytes"),
        (archive(**{"xl/workbook.xml": " " * 10_000}), "runs", "document_bytes"),
        (json.dumps({"output": "a" * 10_000}), "runs.gz", "document_bytes"),
        (json.dumps({"runs": [{"output": "a"}] * 1000}, indent=1), "runs.gz", "document_bytes"),
    ],
    ids=range(7),
)
def test_a_file_past_a_limit_names_the_setting(content, name, limit):
    with pytest.raises(TooLargeError, match=f"over the limit of 5,000 bytes.*limits.{limit}"):
        read(content, name, limits={limit: 5000})


def test_a_gzip_bomb_is_refused_before_any_of_it_is_parsed():
    limits = {"decompressed_bytes": len(GOOD) * 1000}
    assert len(read(GOOD * 1000, "runs.gz", limits=limits)) == 1000
    with pytest.raises(TooLargeError, match="decompressed_bytes"):
        read("{broken}\n" + GOOD * 1000, "runs.gz", limits=limits)


@pytest.mark.parametrize("filler", ["a,b\n", ",", "\n", "\r"])
def test_cells_are_counted_before_they_are_made_but_not_within_quotes(filler, monkeypatch):
    monkeypatch.setattr("pentad.formats.tables.rows.MOST_CELLS", 100)
    assert len(read(f'input,output\nq,"a{filler * 200}"\n')) == 1
    with pytest.raises(TooLargeError, match="over 100 cells"):
        read(f'input,output\nq,a\n{filler * 200}"cut off')


def test_json_lines_need_not_fit_in_memory_at_once():
    assert len(read(GOOD * 1000, limits={"document_bytes": 100})) == 1000


def test_a_stray_cell_at_the_far_corner_of_a_sheet_is_refused():
    import openpyxl

    book = openpyxl.load_workbook(workbook(a=[["output"], ["a"]]))
    book.active["XFD1048576"] = 1
    book.save("far.xlsx")
    with pytest.raises(TooLargeError, match="reaches XFD1048576"):
        runs_in("far.xlsx")


def reads_or_refuses(content):
    """Whatever is read can also be graded and laid out as rows."""
    try:
        for run in read(content):
            prepare(run, Settings())
            run_row(run)
            numbers = [n for span in run.spans for n in (span.seq, span.result_seq) if n]
            assert len(numbers) == len(set(numbers))
            for span in run.spans:
                span_columns([(1, 0, span)])
    except InputError as error:
        assert str(error)


seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from(["\ud800", "\x00", "[", "{}", "['a']", "1e999", "1,5", "9999-12-31", "tool"]),
)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["id", "text", "name", "role", "type", "x"]), inner)
    ),
    max_leaves=5,
)


@seeded
@given(st.sampled_from([b"", b"{", b"[{", b"PK\x03\x04", b"\x1f\x8b", b"output\n"]), st.binary())
def test_any_bytes_give_runs_or_an_input_error(start, rest):
    reads_or_refuses(start + rest)


@seeded
@given(st.dictionaries(st.sampled_from(sorted(FIELDS)), values, max_size=3))
def test_any_value_in_any_field_gives_a_run_or_an_input_error(row):
    reads_or_refuses([{"output": "a"} | row])


def places(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("log", logs.ALL.values(), ids=logs.ALL)
@seeded
@given(st.data())
def test_any_value_anywhere_in_a_log_gives_runs_or_an_input_error(log, data):
    log = copy.deepcopy(log)
    everywhere = list(places(log))
    parent, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
    parent[key] = data.draw(values)
    reads_or_refuses(log)


@pytest.fixture(scope="module")
def packed_files(tmp_path_factory):
    book = workbook(tmp_path_factory.mktemp("book") / "a.xlsx", a=[["output"], ["a"]])
    inspect = {
        "header.json": json.dumps(logs.INSPECT),
        "samples/1.json": json.dumps(logs.INSPECT["samples"][0]),
    }
    return [Path(book).read_bytes(), archive(**inspect), gzip.compress(GOOD.encode() * 9)]


@seeded
@given(st.integers(0, 2), st.integers(0, 10_000), st.binary(min_size=1, max_size=4))
def test_a_damaged_archive_gives_runs_or_an_input_error(packed_files, which, place, damage):
    content = packed_files[which]
    place %= len(content)
    reads_or_refuses(content[:place] + damage + content[place + len(damage) :])


def test_a_bad_last_row_exits_2_and_stores_nothing(cli):
    result = cli("eval", write(GOOD * 300 + '{"output": "a", "hops": "x"}', "runs.jsonl"))
    assert result.returncode == 2
    assert "runs.jsonl, line 301, 'hops'" in result.stderr
    assert json.loads(cli("sql", "SELECT count(*) AS n FROM runs", "--json").stdout) == [{"n": 0}]
