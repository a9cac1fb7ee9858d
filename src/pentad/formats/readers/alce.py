"""ALCE result files: `{args, data: [{question, output, docs}]}`, where `[n]` cites `docs[n-1]`."""

from collections.abc import Iterator
from typing import Any

from pentad.formats import values as v
from pentad.formats.input_file import InputFile
from pentad.model.run import Located, Run, Source

_KEPT = ("answer", "answers", "claims", "qa_pairs")  # references for ALCE's own accuracy measures


def recognises(file: InputFile) -> bool:
    data = file.first.get("data")
    item = data[0] if isinstance(data, list) and data else None
    return isinstance(item, dict) and item.keys() >= {"question", "output", "docs"}


def read(file: InputFile) -> Iterator[Located]:
    for _, document in file.records():
        results = v.mapping(document) or {}
        for number, item in enumerate(v.parts(results, "data"), 1):
            where = f"{file.name}, item {number}"
            with v.reading(where):
                runs = _runs(item, number, v.part(results, "args"))
            yield from (Located(run, where) for run in runs)


def _runs(item: dict[str, Any], number: int, args: dict[str, Any]) -> list[Run]:
    """With several samples a question, `output` is a list: each is an attempt."""
    given = v.need(item, "output", v.anything)
    outputs = given if isinstance(given, list) else [given]
    return [
        Run(
            task_id=v.take(item, "sample_id", v.label) or str(number),
            model_name=v.take(args, "model", v.label),
            temperature=v.take(args, "temperature", v.amount),
            seed=v.take(args, "seed", v.integer),
            input=v.take(item, "question", v.text),
            output=v.text(output),
            sources=[_source(doc, n) for n, doc in enumerate(v.parts(item, "docs"), 1)],
            metadata={key: item[key] for key in _KEPT if key in item} or None,
        )
        for output in outputs
    ]


def _source(doc: dict[str, Any], number: int) -> Source:
    # Snippet retrieval puts the text that the model saw under `sent`.
    text = v.take(doc, "sent", v.text) or v.take(doc, "text", v.text) or ""
    return Source(str(number), text, v.take(doc, "title", v.text), v.take(doc, "url", v.text))
