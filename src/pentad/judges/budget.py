"""The spending caps. A call starts only if it fits beside what is spent and what is in flight."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from pentad.judges.judge import JudgeBusyError
from pentad.model.settings import JudgingSettings


class CapReached(JudgeBusyError):
    """A spending cap leaves no room for this call."""


class Budget:
    def __init__(self, settings: JudgingSettings) -> None:
        self.cap = settings.max_cost_usd
        self.daily_cap = settings.daily_cost_usd
        self._spent = 0.0
        self._in_flight = 0.0
        self._day = date.min
        self._spent_that_day = 0.0

    @property
    def is_capped(self) -> bool:
        return self.cap is not None or self.daily_cap is not None

    def note_total(self, day: date, spent: float) -> None:
        """What the store says that everyone has spent. It may lack this process's last calls."""
        if day > self._day:
            self._day, self._spent_that_day = day, spent
        elif day == self._day:
            self._spent_that_day = max(self._spent_that_day, spent)

    @contextmanager
    def reserved(self, estimate: float) -> Iterator[None]:
        needed = self._in_flight + estimate
        for key, cap, spent in (
            ("max_cost_usd", self.cap, self._spent),
            ("daily_cost_usd", self.daily_cap, self._spent_that_day),
        ):
            if cap is not None and estimate > 0 and spent + needed > cap:
                raise CapReached(
                    f"The spending cap of ${cap:g} is reached. Raise {key} under [judging] in "
                    "pentad.toml, or run this again later: only what is missing is paid for.",
                    cause="cap",
                )
        self._in_flight += estimate
        try:
            yield
        finally:
            self._in_flight -= estimate

    def charge(self, cost: float) -> None:
        self._spent += cost
        self._spent_that_day += cost
