"""Lists in cells, paths into objects, and shapes that pentad does not know."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pentad.formats.runs.run_parts import passages
from pentad.model.errors import InputError
from tests.support.files import read, write


def table(**cells):
    text = io.StringIO()
    csv.writer(text).writerows([cells, cells.values()])
    return text.getvalue()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("ab'\" \n\r\\,[]|.(가", min_size=1, max_size=40), min_size=1, max_size=5))
def test_a_list_reads_the_same_however_it_was_printed(items):
    array = np.array(items, dtype=object)
    for cell in (
        json.dumps(items),
        str(items),
        str(array),
        repr(array),
        str(list(np.array(items))),
    ):
        assert passages(cell) == items, cell


def test_printed_documents_and_numbers_are_lists_too():
    cell = (
        "[Document(metadata={'page': 1}, page_content='One.\\nTwo.'), Document(page_content='B')]"
    )
    (run,) = read(table(output="a", sources=cell, gold_source_ids="[1 2]"))
    assert [source.text for source in run.sources] == ["One.\nTwo.", "B"]
    assert run.gold_source_ids == ["1", "2"]


@pytest.mark.parametrize(
    "cell", [str(np.array(["a"] * 2000)), "['a' 'b", "[Document(page_content=open('x'))]"]
)
def test_a_shortened_or_broken_list_is_refused(cell):
    with pytest.raises(InputError, match="is not a list"):
        read(table(output="a", sources=cell))


@pytest.mark.parametrize("path", ["steps.-1.said", "steps[-1].said", "steps.2.said"])
def test_a_path_counts_from_either_end_and_goes_into_a_cell(path):
    steps = [{"said": word} for word in "abc"]
    columns = {"input": "steps.1.said", "output": path}
    for content in ([{"steps": steps}], table(id="x", steps=str(steps))):
        (run,) = read(content, columns=columns)
        assert (run.input, run.output) == ("b", "c")


def test_flattened_names_are_offered_and_read_as_columns_and_within_paths():
    rows = [{"inputs.query": "q", "inputs.response": word} for word in "ab"]
    with pytest.raises(InputError, match=r"'rows' item 1: .* and 'inputs\.response'"):
        read({"rows": rows, "metrics": {}})
    (run,) = read([{"tries": rows}], columns={"output": "tries.-1.inputs.response"})
    assert run.output == "b"


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ({"input": "q", "output": {"answer": "a", "ms": 3}}, "--map output=output.answer"),
        ({"input": "q", "output": [{"text": "a"}]}, "--map output=output.0.text"),
        ({"output": "a", "expected": {"answer": "a"}}, "--map expected=expected.answer"),
        ({"input": ["q", "r"], "output": ["a", "b"], "model": "m"}, "holds a list"),
        ({"question": ["q", "r"], "answer": ["a"]}, "lengths differ: 'question' 2, 'answer' 1"),
        ({"span_id": "2", "parent_id": "1", "input": "q", "output": "a"}, "a step of a trace"),
        ({"call": {"gave": {"words": "a"}}}, "with text at call.gave.words"),
        ({"cases": [{"output": "a"}, {"output": "b"}]}, "If each item of 'cases' is a run"),
    ],
)
def test_an_unknown_shape_is_refused_with_what_it_holds(row, says):
    with pytest.raises(InputError, match=says):
        read([row])


def test_an_object_is_read_whole_when_asked_or_with_a_notice(cli):
    (run,) = read([{"output": {"answer": "a"}}], columns={"output": "output"})
    assert run.output == '{"answer": "a"}'
    (run,) = read([{"output": {"answer": "a"}, "expected": {"answer": "a"}}])
    assert (run.output, run.expected) == ('{"answer": "a"}', {"answer": "a"})
    done = cli("eval", write([{"input": {"question": "Oslo?", "k": 3}, "output": "3 C"}]))
    assert "'input' holds objects or lists, which are read whole" in " ".join(done.stderr.split())
