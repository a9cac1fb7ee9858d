"""A database that is ready for use."""

from functools import cached_property

from pentad.store.engine.database import Database
from pentad.store.engine.mask_key import mask_key
from pentad.store.engine.migrate import migrate
from pentad.store.engine.privacy import keep_private
from pentad.text.masking.masks import Key

LOCK_WAIT_SECONDS = 30.0


class Store(Database):
    """Created and migrated on first use."""

    def __init__(
        self, location: str, *, lock_wait: float = LOCK_WAIT_SECONDS, is_lasting: bool = True
    ) -> None:
        super().__init__(location, lock_wait)
        migrate(self)
        self._has_opened = True
        if self.is_sqlite and is_lasting:
            keep_private(self.path)

    @cached_property
    def mask_key(self) -> Key:
        return Key(mask_key(self))
