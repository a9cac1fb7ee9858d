"""The judges of a workspace, with its cache and its spending caps."""

import threading
import weakref
from dataclasses import dataclass, field

from pentad.judge_calls.ledger import StoreLedger
from pentad.judges.budget import Budget
from pentad.judges.config import judge_config
from pentad.judges.llm import LlmJudge
from pentad.model.settings import JudgingSettings
from pentad.store.engine.store import Store
from pentad.workspace import Workspace


@dataclass
class _Books:
    """What all judges share while a store is open: for one command, or the life of a server."""

    ledgers: dict[int, StoreLedger] = field(default_factory=dict)
    budgets: dict[JudgingSettings, Budget] = field(default_factory=dict)


_books: weakref.WeakKeyDictionary[Store, _Books] = weakref.WeakKeyDictionary()
_opening = threading.Lock()


def judge_for(workspace: Workspace, name: str | None = None) -> LlmJudge:
    """The default judge for None. Raises InputError for an unknown judge or a missing key."""
    config, judging = judge_config(name, workspace.settings), workspace.settings.judging
    with _opening:
        books = _books.setdefault(workspace.store, _Books())
        # By a weak reference, or the books would keep their own key alive.
        ledger = StoreLedger(weakref.proxy(workspace.store), workspace.project_id)
        ledger = books.ledgers.setdefault(workspace.project_id, ledger)
        budget = books.budgets.setdefault(judging, Budget(judging))
    return LlmJudge(config, workspace.settings, ledger, budget, workspace.meter)
