"""What every piece of work is handed: the store, one project in it, and the settings."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from pentad.formats.settings_file import load_settings
from pentad.model.errors import BusyError, InputError
from pentad.model.progress import Progress
from pentad.model.selection import DEFAULT_PROJECT, Selection
from pentad.model.settings import Settings
from pentad.model.usage import Usage
from pentad.store.engine.store import Store
from pentad.store.projects.names import project_id_of
from pentad.store.runs.batches import find_batch
from pentad.text.masking import mask, use
from pentad.text.masking.masker import Masker

UNSETTLED = "{count:,} spans have arrived that are in no trace yet, and so are left out."


@dataclass
class Notices(Progress):
    """Keeps what is said, for a caller who is elsewhere."""

    said: list[str] = field(default_factory=list)

    def say(self, message: str) -> None:
        self.said.append(mask(message))

    @contextmanager
    def also_on_failure(self) -> Iterator[None]:
        """What was said before an error often explains it, so it becomes the error's notes."""
        try:
            yield
        except InputError as error:
            for notice in self.said:
                error.add_note(notice)
            raise


@dataclass(frozen=True)
class Workspace:
    store: Store
    settings: Settings
    project_id: int = DEFAULT_PROJECT
    progress: Progress = field(default_factory=Progress)
    # Set where the work itself is being measured: no model's answer is then taken from a cache,
    # and what the judges use is added to this.
    meter: Usage | None = None
    unsettled: int = 0  # spans acknowledged before this work began, which it cannot see
    author: str | None = None  # of labels and changes: a person or a key; None for a command

    def __post_init__(self) -> None:
        """Work on it starts here, so from here on secrets are masked with its store's key."""
        masking, own = self.settings.masking, os.environ.get("PENTAD_API_KEY", "").strip()
        use(Masker(self.store.mask_key, emails=masking.emails, phones=masking.phones, own=own))

    def require_settled(self) -> None:
        """For work that must miss nothing."""
        if self.unsettled:
            raise BusyError(f"{UNSETTLED.format(count=self.unsettled)} Try again shortly.")

    @property
    def traces(self) -> Selection:
        """The runs that are in no batch."""
        return Selection(project_id=self.project_id, production=True)

    def runs(self, run_ids: Sequence[str]) -> Selection:
        return Selection(project_id=self.project_id, run_ids=run_ids)

    def batch(self, name: str) -> Selection:
        """By its exact name, whether it exists or not."""
        return Selection(project_id=self.project_id, batch=name)

    def batch_selection(self, name: str | None) -> Selection:
        """The runs of a batch that exists, by its name or id; of the latest for None."""
        with self.store.read() as tx:
            batch = find_batch(tx, self.project_id, name)
        return self.batch(batch.name)


def open_workspace(
    *,
    db: str | None = None,
    project: str | None = None,
    judge: str | None = None,
    verifier: str | None = None,
    progress: Progress | None = None,
) -> Workspace:
    """Arguments win over the environment, and that over pentad.toml."""
    settings = load_settings(db=db, judge=judge, verifier=verifier)
    store = Store(settings.db)
    project_id = DEFAULT_PROJECT
    if project is not None:
        with store.read() as tx:
            project_id = project_id_of(tx, project)
    return Workspace(store, settings, project_id, progress or Progress())
