"""The limits hold: what is past one is refused early, and what is within it fits in 2 GiB.

benchmarks/limits.py tries each at its full size.
"""

import json
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pentad
from benchmarks import limits
from pentad.formats.input_file import InputFile
from pentad.formats.json_list import ListReader
from pentad.formats.json_text import has_more_values
from pentad.formats.read import read_files, read_tasks
from pentad.model.errors import BusyError, InputError, TooLargeError
from pentad.model.selection import Selection
from pentad.model.settings import Limits, ServerSettings, Settings
from pentad.server.body import Bodies
from pentad.store.runs.records import pages_by_id, run_pages
from tests.support import otlp
from tests.support.files import read, runs_in, write
from tests.support.live import stored
from tests.support.verifier import real_verifier

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="ulimit -v binds only on Linux")


@on_linux
@pytest.mark.parametrize("name", ["A line of 200 MB", "A line of 20 million values"])
def test_oversize_input_is_refused_in_2_gib(name):
    limits.peak_of(limits.REFUSED[name], is_taken=False)  # raises on a crash, or if it is taken


@on_linux
def test_a_model_that_has_no_room_is_reported_and_ends_no_process(monkeypatch):
    real_verifier()
    monkeypatch.setattr(limits, "ADDRESS_SPACE_KIB", 900 << 10)
    write('{"output": "The door is red.", "sources": ["The door is red."]}')
    status, said, _ = limits.limited(Path(), "eval", "runs", "--verifier", "local")
    assert status == 0 and "ulimit -v" in said


@pytest.mark.parametrize("opening", ['{"output": "', '[{"output": "', '{\n"output": "', "output\n"])
def test_what_lies_past_the_limit_is_not_read(opening):
    """Or the byte at the end, which is no text, would be the complaint."""
    content = opening.encode() + b"a" * 200_000 + b"\xff"
    with pytest.raises(TooLargeError, match=r"limits\.document_bytes"):
        read(content, limits={"document_bytes": 5000})


def test_a_json_list_need_not_fit_in_memory_at_once():
    rows = [{"output": f"답 {number}"} for number in range(1000)]
    for indent in (None, 1):
        runs = read(json.dumps(rows, indent=indent), limits={"document_bytes": 100})
        assert [run.output for run in runs] == [row["output"] for row in rows]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a,"\\[{🙂'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a,"'), inner, max_size=3),
    max_leaves=8,
)


def items_of(text, size):
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    return list(ListReader(pieces, "f", Limits(), lambda held: None).items())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(VALUES, max_size=5), st.integers(1, 9), st.sampled_from([None, 1]))
def test_a_list_reads_the_same_wherever_its_pieces_end(values, size, indent):
    text = json.dumps(values, indent=indent)
    assert items_of(f"{text}\n{text}", size) == values * 2
    with pytest.raises(InputError, match="cut off"):
        items_of(text[:-1], size)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('[{"a": 1},\n {"a": 2}, {"a" 3, "b": 4}]', "line 2, column 17"),
        ('[{"a": 1}\n{"a": 2}]', "line 2: the JSON has '{' where , or ] belongs"),
    ],
)
def test_a_fault_in_a_long_list_is_placed(text, fault):
    with pytest.raises(InputError, match=fault):
        items_of(text, 4)


def test_values_are_counted_but_not_within_text():
    quoted = json.dumps([r"\",[{" * 50_000, "\\"] * 2)
    assert not has_more_values(quoted, 4) and has_more_values(quoted, 3)


def test_a_server_holds_only_as_many_large_bodies_as_fit():
    bodies = Bodies(ServerSettings())
    with bodies.one() as first, bodies.one() as second:
        first.grow_to(bodies.limit)
        with pytest.raises(BusyError):
            second.grow_to(bodies.limit)


def test_a_request_of_too_many_values_is_refused(api):
    body = '{"a": [' + "0," * Limits().values + "0]}"
    assert api.request("POST", "/v1/traces", content=body).status_code == 413


@pytest.mark.parametrize(
    ("setting", "last"),
    [
        ("run_bytes = 5000", {"output": "a" * 5000}),
        ("run_bytes = 5000", {"events": [{"message_type": "agent_message"}] * 20}),
        ("runs = 1", {"output": "a"}),
    ],
)
def test_an_import_past_a_limit_names_it_and_stores_nothing(setting, last):
    Path("pentad.toml").write_text(f"limits.{setting}")
    with pytest.raises(TooLargeError, match=f"limits.{setting.split()[0]} "):
        pentad.evaluate([{"output": "a"}, last])
    assert stored() == []


def test_files_that_are_held_whole_count_as_one_document():
    small = Settings(limits=Limits(document_bytes=5000))
    with pytest.raises(TooLargeError, match="document_bytes"):
        read_tasks(write('{"input": "a"}\n' * 1000), small)
    spans = [otlp.span(1, None, {"input.value": "a" * 3000})]
    paths = [write(otlp.encoded(spans), name) for name in ("one", "other")]
    assert len(list(read_files(paths[:1], small))) == 1
    with pytest.raises(TooLargeError, match="OTLP files before it"):
        list(read_files(paths, small))


def test_a_workbooks_text_counts_in_each_cell_that_shows_it():
    """Written out here, since a library may or may not share its cells' texts."""
    cell = '<c r="A{}" t="s"><v>0</v></c>'.format
    with zipfile.ZipFile("runs.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
        book.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 3000}</t></si></sst>")
        book.writestr("xl/worksheets/sheet1.xml", "".join(map(cell, range(1, 11))))
    with pytest.raises(TooLargeError, match="document_bytes"):
        runs_in("runs.xlsx", limits={"document_bytes": 20_000})


def test_an_archive_is_read_a_member_at_a_time():
    with zipfile.ZipFile("log.eval", "w") as archive:
        for number in range(10):
            archive.writestr(f"{number}.json", json.dumps("a" * 1000))
    file = InputFile("log.eval", Settings(limits=Limits(document_bytes=5000)))
    assert file.json_member("9.json") == "a" * 1000


def test_large_runs_are_loaded_a_few_at_a_time(any_workspace, monkeypatch):
    step = {"message_type": "agent_message", "content": "a" * 3000}
    cases = [{"output": "a" * 6000}, {"output": "a", "events": [step] * 2}] * 3
    pentad.evaluate([*cases, {"output": "a"}], db=any_workspace.store.location)
    monkeypatch.setattr("pentad.store.runs.sizes.PAGE_BYTES", 10_000)
    pages = list(run_pages(any_workspace.store, Selection()))
    assert list(map(len, pages)) == [2, 2, 2, 1]
    backwards = [run.run_id for page in pages for run in page][::-1]
    by_id = list(pages_by_id(any_workspace.store, any_workspace.project_id, backwards))
    assert [run.run_id for page in by_id for run in page] == backwards and len(by_id) == 3
