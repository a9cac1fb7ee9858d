"""Where finished runs go. `deliver` raises BusyError where trying again may help."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from pentad.experiments.recording import Recording
from pentad.formats.otlp.raw import STATUS_ERROR, RawSpan
from pentad.model.errors import BusyError, InputError
from pentad.model.records import stated
from pentad.model.run import Run
from pentad.model.settings import Settings

if TYPE_CHECKING:
    import httpx2

    from pentad.workspace import Workspace

_REQUEST_SECONDS = 10.0
_REQUEST_BYTES = 8 << 20


@dataclass(frozen=True)
class Finished:
    run_id: str
    recording: Recording
    fields: Mapping[str, object] = field(default_factory=dict)  # of Run

    @property
    def is_only_spans(self) -> bool:
        """Spans are merged with any that come later. A team's run is stored whole."""
        return all(isinstance(entry, RawSpan) for entry in self.recording)

    def spans(self) -> list[RawSpan]:
        """Copies, since reading one takes its attributes apart."""
        spans = [entry for entry in self.recording if isinstance(entry, RawSpan)]
        return [replace(span, attributes=dict(span.attributes)) for span in spans]

    def run(self) -> Run:
        from pentad.experiments.transcript import Transcript

        run = Transcript(self.recording).finish()
        return replace(run, run_id=self.run_id, **stated(**self.fields))


class LocalStore:
    def __init__(self, settings: Settings) -> None:
        self.name = "its database"
        # No server may be there to work off a job that nobody asked for.
        self._settings = replace(settings, online=replace(settings.online, light_traffic=0))
        self._workspace: Workspace | None = None

    def deliver(self, finished: list[Finished]) -> None:
        from pentad.formats.otlp.translate import translate
        from pentad.ingest.merge import merge_spans
        from pentad.ingest.record import prepare, record
        from pentad.store.engine.store import Store
        from pentad.workspace import Workspace

        settings = self._settings
        workspace = self._workspace = self._workspace or Workspace(Store(settings.db), settings)
        spans = [span for each in finished if each.is_only_spans for span in each.spans()]
        merge_spans(workspace, map(translate, spans))
        if whole := [prepare(each.run(), settings) for each in finished if not each.is_only_spans]:
            with workspace.store.write() as tx:
                record(tx, workspace, whole)

    def close(self) -> None:
        if self._workspace:
            self._workspace.store.close()


class Server:
    def __init__(self, url: str, api_key: str | None) -> None:
        if not api_key:
            raise InputError("A server needs a key: set PENTAD_API_KEY.")
        self.name, self._key = url, api_key.strip()
        self._http: httpx2.Client | None = None

    def deliver(self, finished: list[Finished]) -> None:
        from pentad.formats.runs.run_file import run_to_mapping
        from pentad.text.masking import mask_value, masking_by, may_need_masking
        from pentad.text.masking.masker import Masker
        from pentad.text.masking.masks import Key

        # The store's key is not here. This one is the same in all that send with it.
        with masking_by(Masker(Key(self._key))):
            recorded = (each.spans() for each in finished if each.is_only_spans)
            masked = (mask_value(spans) if may_need_masking(spans) else spans for spans in recorded)
            self._post_all("v1/traces", b"resourceSpans", map(_resource_spans, masked))
            whole = (run_to_mapping(each.run()) for each in finished if not each.is_only_spans)
            self._post_all("api/runs", b"runs", whole)

    def close(self) -> None:
        if self._http:
            self._http.close()

    def _post_all(self, path: str, key: bytes, items: Iterable[Any]) -> None:
        from pentad.text.masking import masked_json

        bodies: list[list[bytes]] = []
        size = _REQUEST_BYTES
        for item in map(masked_json, items):
            if (size := size + len(item)) > _REQUEST_BYTES:
                bodies.append([])
                size = len(item)
            bodies[-1].append(item)
        for body in bodies:
            self._post(path, b'{"%s":[%s]}' % (key, b",".join(body)))

    def _post(self, path: str, body: bytes) -> None:
        import httpx2

        self._http = self._http or httpx2.Client(
            base_url=self.name,
            headers={"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"},
            timeout=_REQUEST_SECONDS,
        )
        try:
            reply = self._http.post(path, content=body)
        except httpx2.TransportError as error:
            raise BusyError(f"There is no answer ({error}).") from error
        if reply.status_code == 429 or reply.is_server_error:
            raise BusyError(f"It answers {reply.status_code}.")
        if not reply.is_success:
            raise InputError(f"It answers {reply.status_code}: {reply.text[:200]}")


Destination = LocalStore | Server


def _resource_spans(spans: list[RawSpan]) -> dict[str, Any]:
    """As OTLP writes them in JSON."""
    written = [
        {
            "traceId": span.trace_id,
            "spanId": span.span_id,
            "parentSpanId": span.parent_id or "",
            "name": span.name,
            "startTimeUnixNano": str(span.start_ns),
            "endTimeUnixNano": str(span.end_ns),
            "attributes": _pairs(span.attributes),
            "status": {"code": STATUS_ERROR if span.failed else 0, "message": span.status_message},
            "events": [{"name": name, "attributes": _pairs(told)} for name, told in span.events],
        }
        for span in spans
    ]
    resource = {"attributes": _pairs(spans[-1].resource)}
    return {"resource": resource, "scopeSpans": [{"spans": written}]}


def _pairs(attributes: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"key": key, "value": _value(value)} for key, value in attributes.items()]


def _value(value: Any) -> dict[str, Any]:
    if isinstance(value, list | tuple):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    if isinstance(value, Mapping):
        return {"kvlistValue": {"values": _pairs(value)}}
    kind = {bool: "boolValue", int: "intValue", float: "doubleValue"}.get(type(value))
    return {kind or "stringValue": value if kind in ("boolValue", "doubleValue") else str(value)}
