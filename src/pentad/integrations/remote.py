"""The client of a pentad server: `--server` and `pentad.evaluate(server=...)`."""

import gzip
import os
import secrets
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2
import orjson
from pydantic import TypeAdapter, ValidationError

from pentad.board.build import Board
from pentad.formats.collection_text import FORMATS
from pentad.formats.input_file import InputFile
from pentad.formats.runs.export import json_lines
from pentad.formats.settings_file import load_settings
from pentad.metric_collections.stored import only_collection_in
from pentad.metrics.registry import all_metrics
from pentad.model import errors
from pentad.model.collection import Collection
from pentad.model.options import Options
from pentad.model.progress import Progress
from pentad.model.run import Located
from pentad.model.score import Score
from pentad.tasks.datasets import names_a_file
from pentad.text.masking import masking_by
from pentad.text.masking.masker import Verbatim

HANG_UP_SECONDS = 15.0  # with one that took the first request and hung up, and may not be pentad
PATIENCE_SECONDS = 120.0  # with a server that is busy, or that has gone away after answering
LONGEST_PAUSE = 2.0
GZIP_ABOVE = 1 << 16
_TIMEOUT = httpx2.Timeout(600.0, connect=10.0)  # an upload is stored before it is answered
_ERRORS = {
    400: errors.InputError,
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.TooLargeError,
    422: errors.InputError,
}

Runs = str | os.PathLike[str] | Iterable[Located]  # a file, or what was read already


class Remote:
    """Every request that it makes is safe to send twice."""

    def __init__(self, url: str, api_key: str | None, progress: Progress) -> None:
        key = (api_key or os.environ.get("PENTAD_API_KEY", "")).strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise errors.InputError(
                "A server needs a key: set PENTAD_API_KEY to one from `pentad keys create`."
            )
        self.url, self._progress = _checked_url(url), progress
        self.settings = load_settings()  # for the limits of what is read here
        self._has_answered = False
        self._deadline: float | None = None  # of an outage, for all threads together
        self._http = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=_TIMEOUT,
            follow_redirects=False,
        )

    def close(self) -> None:
        self._http.close()

    def evaluate(
        self,
        runs: Sequence[Runs],
        batch: str,
        options: Options,
        tasks: Runs | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Board:
        """Upload, wait for the server's work, and fetch the board."""
        form = {
            name: value for name, value in vars(options).items() if value and name != "collection"
        }
        form |= {"batch": batch, "map": [f"{f}={column}" for f, column in (columns or {}).items()]}
        match self.collection(options.collection):
            case str(name):
                form["collection"] = name
            case dict(whole):
                form["collection_json"] = orjson.dumps(whole).decode()
        files = [("file", self._file(each, "cases")) for each in runs]
        if isinstance(tasks, str) and not names_a_file(tasks):
            form["tasks"] = tasks
        elif tasks is not None:
            files.append(("tasks", self._file(tasks, "tasks")))
        with self._progress.task("Uploading"):
            uploaded = self._request("POST", "api/batches", data=form, files=files)
        for notice in uploaded["notices"]:
            self._progress.say(notice)
        return self.assessed_board(uploaded["id"], uploaded["job"])

    def assessed_board(self, batch_id: str, job: str) -> Board:
        self._wait(batch_id, job)
        sent = self._request("GET", "api/board", params={"batch": batch_id, "native": True})
        board: Board = self._as(Board, dict.fromkeys(f.name for f in fields(Board)) | sent)
        return board

    def ask(self, kind: str, name: str, arguments: bytes, answer: Any) -> Any:
        """Have the server call one of `server.commands`. `answer` is the type that it returns."""
        path = f"api/commands/{kind}/{name}"
        if kind == "read":
            reply = self._request("GET", path, params={"arguments": arguments.decode()})
        else:
            headers = {"Idempotency-Key": secrets.token_hex(16)}
            if len(arguments) > GZIP_ABOVE:
                arguments, headers["Content-Encoding"] = gzip.compress(arguments, 3), "gzip"
            reply = self._request("POST", path, content=arguments, headers=headers)
        notices, sent = self._as(tuple[list[str], Any], reply)
        for notice in notices:
            self._progress.say(notice)
        return self._as(answer, sent)

    def let_finish(self, batch: str) -> None:
        """Wait, but not for ever and not for a judge, until the server has no job for a batch."""
        deadline, pause = time.monotonic() + self.settings.judging.wait_seconds, 0.02
        with self._progress.task("Waiting for the server"):
            while time.monotonic() < deadline:
                state = self._request("GET", f"api/batches/{_in_path(batch)}")
                if not state["pending"] or state["waiting"]:
                    return
                time.sleep(pause := min(pause * 1.3, LONGEST_PAUSE))

    def scores(self, batch: str) -> list[Score]:
        """Oldest first."""
        query, found = {"batch": batch, "limit": 500}, []
        while True:
            page = self._request("GET", "api/scores", params=query)
            found += page["scores"]
            if page["next_cursor"] is None:
                return sorted(self._as(list[Score], found), key=lambda score: score.score_id)
            query["cursor"] = page["next_cursor"]

    def collection(self, given: str | Collection | None) -> str | dict[str, Any] | None:
        """A file on this machine is sent. Any other text is a name on the server."""
        if isinstance(given, str) and (Path(given).suffix.lower() in FORMATS):
            given = only_collection_in(Path(given), self.settings, self._progress)
        if not isinstance(given, Collection):
            return given
        here = {metric.name for metric in all_metrics() if not metric.builtin}
        for name in here.intersection(setting.metric for setting in given.active):
            raise errors.InputError(
                f"Metric '{name}' is a function in this process, and a server runs no code that "
                "it is sent. Leave out the metric, or the server."
            )
        return given.to_json()

    def _file(self, runs: Runs, name: str) -> tuple[str, bytes]:
        if isinstance(runs, str | os.PathLike):
            file = InputFile(Path(runs), self.settings)  # says so if it is missing or empty
            name, content, packed = file.name, file.path.read_bytes(), file.is_zip
        else:
            with masking_by(Verbatim()):  # as a file is sent: the server masks, with its own key
                lines = json_lines((item.run, item.scores) for item in runs)
                content, packed = b"".join(lines), False
            if not content:
                raise errors.InputError(f"There are no {name} to send. Give at least one.")
        if len(content) > GZIP_ABOVE and not (packed or content.startswith(b"\x1f\x8b")):
            content = gzip.compress(content, 3)
        return name, content

    def _wait(self, batch_id: str, job: str) -> None:
        pause, held_since = 0.02, None
        with self._progress.task("Waiting for the server"):
            while (state := self._request("GET", f"api/batches/{batch_id}"))["pending"]:
                held_since = self._note_waiting(state, held_since)
                time.sleep(pause := min(pause * 1.3, LONGEST_PAUSE))
        for notice in state["notices"]:
            self._progress.say(notice)
        if job in state["failed"]:
            raise errors.PentadError(
                f"The server stored batch '{state['batch']}', but could not finish its work: "
                f"{state['failed'][job]} Once that is put right, send the runs again."
            )

    def _note_waiting(self, state: dict[str, Any], since: float | None) -> float | None:
        """Since when the server has waited for a judge. It does so for ever, and we do not."""
        if not state.get("waiting"):
            return None
        said = f"The server waits for a judge. {state['waiting'][0]['reason']}"
        if since is None:
            self._progress.say(said)
            since = time.monotonic()
        if time.monotonic() - since >= self.settings.judging.wait_seconds:
            raise errors.BusyError(
                f"{said} It has stored batch '{state['batch']}', and finishes it once the judge "
                "is back. Run this again for the board."
            )
        return since

    def _request(self, method: str, path: str, **parts: Any) -> Any:
        own = 0.0
        while True:
            try:
                reply = self._http.request(method, path, **parts)
            except httpx2.HTTPError as error:
                trouble = f"No answer from {self.url} ({error}). Check that `pentad serve` runs."
                hung_up = isinstance(error, httpx2.ReadError | httpx2.RemoteProtocolError)
                if not (self._has_answered or hung_up or self._deadline):
                    raise errors.BusyError(trouble) from error
                pause = LONGEST_PAUSE / 4
            else:
                self._has_answered = True
                if reply.status_code not in (429, 502, 503, 504):
                    self._deadline = None
                    return self._data(reply)
                trouble = f"{self.url} is busy ({reply.status_code}). Try again later."
                asked = reply.headers.get("Retry-After", "")
                pause = max(float(asked), 0.05) if asked.isdecimal() else LONGEST_PAUSE
            patience = PATIENCE_SECONDS if self._has_answered else HANG_UP_SECONDS
            self._deadline = deadline = self._deadline or time.monotonic() + patience
            # Another thread's small requests may get through while this one's never does.
            own = own or time.monotonic() + patience
            if time.monotonic() + pause > min(deadline, own):
                raise errors.BusyError(trouble)
            time.sleep(pause)

    def _data(self, reply: httpx2.Response) -> Any:
        if reply.is_redirect:
            raise errors.InputError(
                f"{self.url} redirects to {reply.headers.get('Location', '')[:200]}, and the key "
                "follows no redirect. If you trust that server, name it instead."
            )
        try:
            envelope = orjson.loads(reply.content)
            if envelope["success"]:
                return envelope["data"]
            said = str(envelope["error"])
            for notice in envelope.get("notices", ()):
                self._progress.say(str(notice))
        except (ValueError, KeyError, TypeError):
            raise errors.PentadError(
                f"{self.url} answered {reply.status_code}, and not as pentad does. Check the URL."
            ) from None
        if reply.status_code in (401, 403):
            raise errors.PentadError(f"{self.url} refused the key. {said}")
        if reply.status_code == 412 or said.startswith("pentad does not offer"):
            raise self._other_version()
        raise _ERRORS.get(reply.status_code, errors.PentadError)(said)

    def _as(self, kind: Any, value: Any) -> Any:
        try:
            # A key that was passed over would be missing from what is printed.
            return _adapter(kind).validate_python(value, extra="forbid")
        except ValidationError as error:
            raise self._other_version() from error

    def _other_version(self) -> errors.PentadError:
        message = f"{self.url} runs another version of pentad. Install the same one here."
        return errors.PentadError(message)


_adapter = cache(TypeAdapter)


def _in_path(name: str) -> str:
    """Dots too, or `..` would name another route."""
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def connect(
    url: str, api_key: str | None, progress: Progress, *, db: object, project: object
) -> closing[Remote]:
    if db is not None or project is not None:
        raise errors.InputError(
            "With a server, the key decides the database and the project. Leave those two out."
        )
    return closing(Remote(url, api_key, progress))


def _checked_url(url: str) -> str:
    try:
        parts = httpx2.URL(url)
        is_plain = parts.host and not (parts.userinfo or parts.query or parts.fragment)
        if is_plain and parts.scheme in ("http", "https") and 0 < (parts.port or 1) < 1 << 16:
            return url.rstrip("/")
    except httpx2.InvalidURL:
        pass
    raise errors.InputError("Give the server as a plain URL, such as http://127.0.0.1:8700.")
