"""Saved export requests."""

import gzip
import json
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToJson

from pentad.formats.read import read_files
from pentad.model.errors import InputError
from pentad.model.settings import Settings
from tests.support.otlp import as_json, encoded, llm, request_of, span

ROOT, CHILD = span(1, None, {"input.value": "질문"}, error="boom"), span(2, 1, llm())
BOTH = encoded([ROOT, CHILD])


def read(content):
    Path("saved").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [located.run for located in read_files(["saved"], Settings())]


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(BOTH, mtime=0),
        encoded([CHILD]) + encoded([ROOT]),
        b"".join(len(body).to_bytes(4) + body for body in (encoded([CHILD]), encoded([ROOT]))),
        json.dumps(as_json([ROOT, CHILD]), indent=2),
        f"{json.dumps(as_json([CHILD]))}\n{json.dumps(as_json([ROOT]))}\n",
        MessageToJson(request_of([ROOT, CHILD])),
        MessageToJson(request_of([ROOT, CHILD]), preserving_proto_field_name=True),
    ],
    ids=["gzip", "appended", "with lengths", "json", "lines", "base64 ids", "snake case"],
)
def test_every_way_of_saving_gives_the_same_run(content):
    [run] = read(content)
    assert [run] == read(BOTH)
    assert (run.input, run.status, len(run.spans)) == ("질문", "crashed", 2)


def test_protobuf_that_starts_as_json_does():
    bodies = [encoded([span(1, name="x" * length)]) for length in range(1, 100)]
    assert len(read(next(body for body in bodies if body.startswith(b"\n{")))) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BOTH[:-9], "saved: .* cut off"),
        (len(BOTH).to_bytes(4) + BOTH[:-9], "saved is cut off"),
        (json.dumps(as_json([ROOT, span(2, trace=0)])), "saved, line 1: Span 2: its trace id"),
        (json.dumps(as_json([ROOT])) + '\n{"output": 1}', "line 2: it has no 'resourceSpans'"),
    ],
    ids=["cut", "cut with lengths", "bad span", "mixed"],
)
def test_a_damaged_file_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_files_of_one_trace_are_one_run_beside_other_formats():
    files = {"a.pb": encoded([CHILD]), "b.csv": b"output\nyes\n", "c.pb": encoded([ROOT])}
    for name, content in files.items():
        Path(name).write_bytes(content)
    assert [len(item.run.spans) for item in read_files(files, Settings())] == [0, 2]


def test_a_file_with_no_span_is_refused(tmp_path):
    path = tmp_path / "empty.json"
    path.write_text('{"resourceSpans": []}')
    with pytest.raises(InputError, match="holds no runs"):
        list(read_files([path], Settings()))
