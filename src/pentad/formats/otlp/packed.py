"""Spans as they wait to be settled: masked, a line of JSON for each run, and compressed.

Two packs that are joined end to end are one pack.
"""

from collections.abc import Iterable, Iterator

import msgspec

from pentad.formats.otlp.grouping import SpanGroup
from pentad.formats.otlp.notes import Arrived
from pentad.formats.otlp.raw import LogRecord
from pentad.model.errors import PentadError
from pentad.model.run import Span
from pentad.text.compression import CompressionError, compressed, decompressed
from pentad.text.masking import masked_json
from pentad.text.masking.masks import OPENING

_HAS_MASKS = bytes.fromhex("502a4d18 00000000")  # an empty frame that decompressing skips
_LINE = msgspec.json.Decoder(tuple[str, list[Span], list[LogRecord]])


class DamagedPack(PentadError):
    pass


def pack(groups: Iterable[SpanGroup]) -> tuple[bytes, int]:
    """With its size before compression. Spans are masked together, as a run is."""
    lines = b"".join(
        b'["%b",%b,%b]\n' % (each.trace_ids[0].encode(), masked_json(each.spans), _logs_of(each))
        for each in groups
    )
    packed = compressed(lines)
    return packed + _HAS_MASKS * (OPENING.encode() in lines), len(lines)


def has_masks(packed: bytes) -> bool:
    """False only where nothing in it was masked."""
    return _HAS_MASKS in packed


def _logs_of(group: SpanGroup) -> bytes:
    return masked_json(group.logs) if group.logs else b"[]"


def mentions(packed: bytes, name: str) -> bool:
    """Whether an id, such as a trace's or a user's, stands in it. Of a damaged pack, yes."""
    try:
        return masked_json(name) in decompressed(packed)
    except CompressionError:
        return True


def unpack(packed: bytes) -> Iterator[Arrived | LogRecord]:
    """Each under the first trace of its run. Their links tell the others."""
    try:
        runs = list(map(_LINE.decode, decompressed(packed).split(b"\n")[:-1]))
    except (CompressionError, msgspec.DecodeError) as error:
        raise DamagedPack(f"These spans cannot be read back: {error}.") from error
    for trace_id, spans, logs in runs:
        for span in spans:
            yield Arrived(trace_id, span)
        yield from logs
