"""Where a command works: on the local store, or on a server."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, get_type_hints

from pentad.cli.terminal.output import TerminalProgress
from pentad.model.errors import InputError
from pentad.model.progress import Progress
from pentad.model.run import Located
from pentad.server.commands import OFFERED
from pentad.store.engine.database import Tx
from pentad.text.masking import masking_by
from pentad.text.masking.masker import Verbatim
from pentad.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")


class OnStore:
    """It is opened when it is first needed, so that a refused command makes no store."""

    def __init__(self, opened: Callable[[], Workspace]) -> None:
        self._opened = opened

    @cached_property
    def workspace(self) -> Workspace:
        workspace = self._opened()
        workspace.progress.say(f"Working on the local store {workspace.store.name}.")
        return workspace

    @property
    def progress(self) -> Progress:
        return self.workspace.progress

    def do(
        self, work: Callable[Concatenate[Workspace, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`work` is one of `server.commands`."""
        return work(self.workspace, *args, **kwargs)

    def change(
        self, work: Callable[Concatenate[Tx, Workspace, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        with self.workspace.store.write() as tx:
            return work(tx, self.workspace, *args, **kwargs)

    def tasks_in(self, file: Path, columns: Mapping[str, str]) -> list[Located]:
        from pentad.formats.read import read_tasks

        return read_tasks(file, self.workspace.settings, columns=columns, progress=self.progress)

    def let_finish(self, batch: str) -> None:
        """A command here does its own work, and nothing says that anyone works off jobs."""

    def close(self) -> None:
        if "workspace" in vars(self):
            self.workspace.store.close()


class OnServer:
    def __init__(self, url: str) -> None:
        from pentad.integrations.remote import Remote

        self.progress = TerminalProgress()
        self.remote: Remote = Remote(url, None, self.progress)
        self.progress.say(f"Working on the server {self.remote.url}.")
        self.let_finish, self.close = self.remote.let_finish, self.remote.close

    def do(
        self, work: Callable[Concatenate[Workspace, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return self._ask(work, kwargs)

    def change(
        self, work: Callable[Concatenate[Tx, Workspace, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return self._ask(work, kwargs)

    def _ask(self, work: Callable[..., T], arguments: dict[str, Any]) -> T:
        from pentad.server.commands.wire import encoded

        returned = get_type_hints(work, include_extras=True)["return"]
        answer: T = self.remote.ask(OFFERED[work], work.__name__, encoded(arguments), returned)
        return answer

    def tasks_in(self, file: Path, columns: Mapping[str, str]) -> list[Located]:
        from pentad.formats.read import read_tasks

        with masking_by(Verbatim()):  # the server masks, with its own key
            return read_tasks(file, self.remote.settings, columns=columns, progress=self.progress)


Place = OnStore | OnServer


def place_named(
    server: str | None, db: str | None, project: str | None, opened: Callable[[], Workspace]
) -> Place:
    """An option wins over a variable, and PENTAD_SERVER over PENTAD_DB."""
    if server is not None and db is not None:
        raise InputError("--server and --db are two places to work. Give one of them.")
    if server is None and db is None:
        server = os.environ.get("PENTAD_SERVER") or None
    if server is None:
        return OnStore(opened)
    if project is not None:
        raise InputError(
            "On a server the key decides the project. Leave out --project, or name a local store "
            "with --db."
        )
    return OnServer(server)
