"""Record what frameworks export: `python -m tests.otlp.frameworks.record [SETUP ...]`."""

import gzip
import re
import sys
from base64 import b64encode

from google.protobuf.json_format import Parse
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.harness import ROOT
from tests.otlp.frameworks.loopback import loopback
from tests.otlp.frameworks.setups import RECORDINGS, SETUPS, folder_of, install, run_app

_ID = re.compile(rb'("(?:trace|span|parentSpan)Id":")(\w+)')
_OF_THE_MACHINE = ("host.", "process.", "os.", "service.instance.")


def record(name):
    environment = SETUPS[name].environment
    install(environment)
    with loopback() as server:
        run_app(name, server.url, server.url)
    paths = [folder_of(environment).resolve(), ROOT, sys.base_prefix]
    for signal, kind in (("traces", TracesData), ("logs", LogsData)):
        # Requests that are put end to end are one request.
        sent = [body for path, body in server.exports if path.endswith(f"/v1/{signal}")]
        if body := b"".join(_as_protobuf(each, kind) for each in sent):
            data = kind.FromString(body)
            _drop_the_machine(data, [str(path) for path in paths])
            zipped = gzip.compress(data.SerializeToString(), mtime=0)
            (RECORDINGS / f"{name}.{signal}.pb.gz").write_bytes(zipped)
            print(f"{name}: {len(zipped):,} bytes of {signal}")


def _as_protobuf(body, kind):
    """OTLP's JSON has ids in hex, where protobuf's has base64."""
    if not body.startswith(b"{"):
        return body
    body = _ID.sub(lambda id_: id_[1] + b64encode(bytes.fromhex(id_[2].decode())), body)
    return Parse(body, kind()).SerializeToString()


def _drop_the_machine(message, paths):
    """Tracebacks name its folders, and resources its host."""
    for field, value in message.ListFields():
        if field.name == "attributes":
            for pair in [pair for pair in value if pair.key.startswith(_OF_THE_MACHINE)]:
                value.remove(pair)
        if isinstance(value, str):
            for path in paths:
                value = value.replace(f"{path}/", "")
            setattr(message, field.name, value)
        elif field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                _drop_the_machine(each, paths)


if __name__ == "__main__":
    for each in sys.argv[1:] or SETUPS:
        record(each)
