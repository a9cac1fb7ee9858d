"""Recordings as runs."""

import gzip
from collections import defaultdict

from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.logs import logs_in_protobuf, with_logs
from pentad.formats.otlp.raw import Rejections
from tests.otlp.frameworks.setups import RECORDINGS


def recorded(name, signal="traces"):
    path = RECORDINGS / f"{name}.{signal}.pb.gz"
    return gzip.decompress(path.read_bytes()) if path.exists() else b""


def raw_spans(name):
    """Each with its log records."""
    records = defaultdict(list)
    for record in logs_in_protobuf(recorded(name, "logs")):
        records[record.span_id].append(record)
    spans = spans_in_protobuf(recorded(name), Rejections())
    return [with_logs(span, records[span.span_id]) for span in spans]
