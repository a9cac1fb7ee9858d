"""Recordings as runs."""

import gzip

from pentad.formats.otlp.from_protobuf import spans_in_protobuf
from pentad.formats.otlp.joining import join_logs
from pentad.formats.otlp.logs import logs_in_protobuf
from pentad.formats.otlp.raw import Rejections
from pentad.formats.otlp.translate import translate
from tests.otlp.frameworks.setups import RECORDINGS


def recorded(name, signal="traces"):
    path = RECORDINGS / f"{name}.{signal}.pb.gz"
    return gzip.decompress(path.read_bytes()) if path.exists() else b""


def arrived(name):
    """Its spans, each with its log records."""
    spans = list(map(translate, spans_in_protobuf(recorded(name), Rejections())))
    records = logs_in_protobuf(recorded(name, "logs"), Rejections())
    join_logs([each.span for each in spans], records)
    return spans
