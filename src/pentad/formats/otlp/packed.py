"""Spans as they wait to be settled: masked, a line of JSON for each run, and compressed.

Two packs that are joined end to end are one pack.
"""

import sys
from collections.abc import Iterable, Iterator
from datetime import datetime

import orjson

from pentad.formats.otlp.grouping import SpanGroup
from pentad.formats.otlp.notes import Arrived
from pentad.model.run import Source, Span
from pentad.text.masking import masked_json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LEVEL = 1  # quicker than writing what it saves


def pack(groups: Iterable[SpanGroup]) -> tuple[bytes, int]:
    """With its size before compression. Spans are masked together, as a run is."""
    lines = b"".join(
        b'["%b",%b]\n' % (group.trace_ids[0].encode(), masked_json(group.spans)) for group in groups
    )
    return zstd.compress(lines, _LEVEL), len(lines)


def unpack(packed: bytes) -> Iterator[Arrived]:
    """Each under the first trace of its run. Their links tell the others."""
    for line in zstd.decompress(packed).split(b"\n")[:-1]:
        trace_id, spans = orjson.loads(line)
        for fields in spans:
            span = Span(**fields)
            if started_at := fields["started_at"]:
                span.started_at = datetime.fromisoformat(started_at)
            if documents := fields["documents"]:
                span.documents = [Source(**each) for each in documents]
            yield Arrived(trace_id, span)
