"""Saved OTLP export requests: JSON, one or one a line, or protobuf.

A trace may be spread over several requests, and so over several files.
"""

import re
from collections.abc import Iterable, Iterator

from pentad.formats.input_file import InputFile
from pentad.formats.otlp.from_json import is_request, spans_in_json
from pentad.formats.otlp.notes import Arrived
from pentad.formats.otlp.raw import RawSpan, Rejections
from pentad.model.errors import InputError
from pentad.model.run import Located
from pentad.model.settings import TraceSettings
from pentad.text.masking import storable

_LEAST_BYTES_A_SPAN = 256  # as it is counted, since even an empty one takes room in memory
_LENGTH_BYTES = 4  # the Collector's file exporter puts its length before each request
# A request opens with its first resource, and a span with the tags and lengths of its two ids.
_REQUEST = re.compile(rb"(\0...)?\n[\x80-\xff]{0,4}[^\x80-\xff][\n\x12]", re.DOTALL)
_SPAN = re.compile(rb"\n\x10.{16}\x12\x08", re.DOTALL)


def recognises(file: InputFile) -> bool:
    return _is_protobuf(file) or is_request(file.first)


def _is_protobuf(file: InputFile) -> bool:
    return bool(_REQUEST.match(file.head) and _SPAN.search(file.head))


def read(file: InputFile) -> Iterator[Located]:
    return read_together([file])


def read_together(files: Iterable[InputFile]) -> Iterator[Located]:
    from pentad.formats.otlp.assemble import runs_of
    from pentad.formats.otlp.translate import translate

    arrived: list[Arrived] = []
    file_of, held, named = {}, 0, TraceSettings()
    for file in files:
        named = file.settings.traces
        file.check_held(held := held + file.size, " and any OTLP files before it")
        for raw in _spans(file):
            file.check_held(len(arrived) * _LEAST_BYTES_A_SPAN, " and any OTLP files before it")
            file_of[raw.trace_id] = file.name
            arrived.append(translate(raw))
    runs = runs_of(arrived, named)
    for run in sorted(runs, key=lambda run: (str(run.spans[0].started_at), run.run_id)):
        trace_id, run.run_id = str(run.run_id), None
        run.metadata = {"trace_id": trace_id} | (run.metadata or {})
        yield Located(run, f"{file_of.get(trace_id, 'OTLP')}, trace {trace_id}")


def _spans(file: InputFile) -> Iterator[RawSpan]:
    """Unlike a sender, a file can be mended, so one bad span stops the reading."""
    rejected = Rejections()
    for where, spans in _requests(file, rejected):
        try:
            yield from spans
        except InputError as error:
            raise InputError(f"{where}: {error} Save or copy it again.") from None
        if rejected.count:
            raise InputError(f"{where}: {rejected.message} Mend or remove it.")


def _requests(file: InputFile, rejected: Rejections) -> Iterator[tuple[str, Iterator[RawSpan]]]:
    if not _is_protobuf(file):
        for where, request in file.records():
            if not is_request(request):
                raise InputError(f"{where}: it has no 'resourceSpans', as the first object has.")
            yield where, spans_in_json(storable(request), rejected)  # for its lone surrogates
        return
    from pentad.formats.otlp.from_protobuf import spans_in_protobuf

    content, start = file.content(), 0
    if content.startswith(b"\n"):
        yield file.name, spans_in_protobuf(content, rejected)
        return
    while start < len(content):
        body = start + _LENGTH_BYTES
        start = body + int.from_bytes(content[start:body])
        if start > len(content):
            raise InputError(f"{file.name} is cut off. Save or copy it again.")
        yield f"{file.name}, at byte {body}", spans_in_protobuf(content[body:start], rejected)
