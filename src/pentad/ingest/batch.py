"""Store runs as a batch: check them all first, then commit them in chunks.

Bad input therefore stores nothing, other processes can write between chunks, and an interrupted
import is finished by running it again.
"""

import hashlib
import pickle
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from tempfile import SpooledTemporaryFile

from pentad.formats.runs.failure_columns import as_completed
from pentad.ingest.first_release import KnownRuns, as_first_released
from pentad.ingest.placing import Placing
from pentad.ingest.record import prepare, record
from pentad.ingest.reported import WaitingScores
from pentad.ingest.run_limits import within_limits
from pentad.ingest.second_core import pickled_results
from pentad.metrics.graders import grader_of
from pentad.model.errors import ConflictError, InputError
from pentad.model.options import DEFAULTS, Options
from pentad.model.run import Located, Run
from pentad.model.settings import MIB, Settings
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks_by_size
from pentad.store.review.labels import clear_for_replacing
from pentad.store.runs.batches import check_batch_name, touch_batch
from pentad.store.runs.records import (
    Prepared,
    content_hashes,
    lock_runs,
    questions_asked,
    run_id_for,
)
from pentad.store.runs.sizes import PAGE_BYTES
from pentad.store.runs.unfinished import note_begun, note_ended
from pentad.tasks.join import TaskFinder, Tasks, join_task, task_fields
from pentad.text.masking import current_masker, digest, masked_json
from pentad.text.masking.masks import OPENING, key_ids_in
from pentad.workspace import Workspace

RUNS_PER_COMMIT = 200
HELD_IN_MEMORY = 64 * MIB  # checked runs beyond this wait in a nameless temporary file
_UNSET_IN_RUN = b',"grades":null,"verdicts":null}'
_UNSET_IN_VERDICT = (
    b',"start":null,"end":null,"unsupported":null,"excerpted":null,"concludes":null}'
)
_CACHE_WRITES = re.compile(rb',"cache_write_tokens":\w+(?=,"started_at":)')


@dataclass(slots=True)
class Ingested:
    batch: str
    added: int = 0
    replaced: int = 0
    unchanged: int = 0

    def __str__(self) -> str:
        parts = [f"{self.added:,} new", f"{self.replaced:,} replaced", f"{self.unchanged:,} known"]
        counts = ", ".join(part for part in parts if not part.startswith("0 "))
        return f"Runs in batch '{self.batch}': {counts}."


def ingest_batch(
    workspace: Workspace,
    located: Iterable[Located],
    batch: str,
    options: Options = DEFAULTS,
    *,
    tasks: Tasks | None = None,
    followed_by: str | None = None,
) -> Ingested:
    """A stored attempt with other content is a ConflictError, unless the options replace it.

    `followed_by` is work of the caller's, until whose end the batch stays unfinished.
    """
    check_batch_name(batch)
    require_final_answer, replace = options.require_final_answer, options.replace
    ingested = Ingested(batch)
    finder = TaskFinder(tasks or {})
    with workspace.store.read() as tx:
        stored = content_hashes(tx, workspace.batch(batch))
        placing = Placing(questions_asked(tx, workspace.project_id, batch))
    stored_keys = {_content(each).partition("@")[2] for each in stored.values()} - {""}
    known = KnownRuns(batch, {id_: _content(each) for id_, each in stored.items()}, _digest_of)
    given: dict[str, None] = {}  # the runs' ids

    def to_write() -> Iterator[Prepared]:
        arriving = known.named(within_limits(located, workspace.settings.limits))
        for item, content in _identified(placing.placed(arriving), batch, known):
            advance(1)
            given[str(item.run.run_id)] = None
            reported.add(item.run.run_id, item.scores)
            run, task = item.run, finder.find(item.run)
            asked = [task and task_fields(task), require_final_answer]
            grading = digest(asked)
            if run.run_id not in stored:
                _check_key(item.where, batch, content, stored_keys)
                ingested.added += 1
            else:
                stored_content, _, stored_grading = (stored[run.run_id] or "").partition(":")
                is_changed = content != stored_content and not replace
                if is_changed and stored_content in _earlier_digests(run):
                    content = stored_content
                asks_more = (task or require_final_answer) and grading != stored_grading
                if asks_more and as_first_released(partial(digest, asked)) == stored_grading:
                    asks_more = False
                if content == stored_content and not asks_more:
                    ingested.unchanged += 1
                    continue
                if content != stored_content and not replace:
                    _check_key(item.where, batch, content, stored_keys)
                    raise _conflict(item.where, run)
                ingested.replaced += 1
            if task:
                join_task(run, task)
            try:
                grader_of(run)
            except InputError as error:
                raise InputError(f"{item.where}: {error}") from error
            yield Prepared(run, None, f"{content}:{grading}", item.size)

    with SpooledTemporaryFile(HELD_IN_MEMORY) as checked, SpooledTemporaryFile(MIB) as spool:
        reported = WaitingScores(spool)
        with workspace.progress.task("Reading") as advance:
            chunks = chunks_by_size(to_write(), attrgetter("size"), PAGE_BYTES, RUNS_PER_COMMIT)
            work = partial(_prepare_all, workspace.settings, require_final_answer)
            for pickled in pickled_results(work, chunks):
                checked.write(pickled)
        changed = ingested.added + ingested.replaced
        if not changed + ingested.unchanged:
            raise InputError("There are no runs to evaluate. Give at least one.")
        for notice in filter(None, (finder.mismatch(), placing.notice())):
            workspace.progress.say(notice)
        end, unlabelled = checked.tell(), 0
        checked.seek(0)

        def note_progress(tx: Tx) -> None:
            touch_batch(tx, workspace.project_id, batch)
            is_stored = checked.tell() == end
            left = (followed_by, None if is_stored else next(reversed(given)))
            note_begun(tx, workspace.project_id, batch, filter(None, left))
            if is_stored:
                note_ended(tx, workspace.project_id, batch, given)

        with workspace.progress.task("Storing", changed) as advance:
            while checked.tell() < end:
                chunk = pickle.load(checked)
                with workspace.store.write() as tx:
                    note_progress(tx)
                    unlabelled += _save(tx, workspace, chunk, replace)
                advance(len(chunk))
        if not changed:
            with workspace.store.write() as tx:
                note_progress(tx)
        reported.save(workspace)
    if unlabelled:
        workspace.progress.say(f"Runs whose labels went with their old answer: {unlabelled:,}.")
    return ingested


def _prepare_all(
    settings: Settings, require_final_answer: bool, chunk: list[Prepared]
) -> list[Prepared]:
    for item in chunk:
        ready = prepare(item.run, settings, require_final_answer=require_final_answer)
        item.derived = ready.derived
    return chunk


def _identified(
    located: Iterable[Located], batch: str, known: KnownRuns
) -> Iterator[tuple[Located, str]]:
    """Give each run its batch, attempt and id, and a digest of its content."""
    seen: dict[str, tuple[str, str]] = {}
    last_attempt: Counter[str] = Counter()
    for item in located:
        run = item.run
        run.batch_id, run.task_id = batch, str(run.task_id)
        if run.attempt is None:
            run.attempt = last_attempt[run.task_id] + 1
        last_attempt[run.task_id] = max(last_attempt[run.task_id], run.attempt)
        run.run_id = known.run_id_of(run) or run_id_for(batch, run.task_id, run.attempt)
        content = _digest_of(run)
        if run.run_id not in seen:
            seen[run.run_id] = (content, item.where)
            yield item, content
        elif seen[run.run_id][0] != content:
            raise InputError(
                f"{item.where}: task '{run.task_id}', attempt {run.attempt} is also at "
                f"{seen[run.run_id][1]}, with other content. Number the attempts apart, or "
                "evaluate the two as separate batches."
            )


def _digest_of(run: Run) -> str:
    """A field that is newer than a stored digest must not change it while it is unset."""
    written = masked_json(run).replace(_UNSET_IN_VERDICT, b"}").replace(_UNSET_IN_RUN, b"}")
    hashed, key_id = (
        hashlib.sha256(_CACHE_WRITES.sub(b"", written)).hexdigest()[:32],
        current_masker().key.id,
    )
    is_keyed = OPENING.encode() in written and key_id in key_ids_in(written.decode())
    return f"{hashed}@{key_id}" if is_keyed else hashed


def _earlier_digests(run: Run) -> Iterator[str]:
    yield as_first_released(partial(_digest_of, run))
    yield _digest_of(as_completed(run))
    yield as_first_released(partial(_digest_of, as_completed(run)))


def _check_key(where: str, batch: str, content: str, stored_keys: set[str]) -> None:
    """Under another key a stored run has another id, and would be counted twice."""
    if stored_keys and content.partition("@")[2] not in ("", *stored_keys):
        raise ConflictError(
            f"{where}: the secrets in batch '{batch}' were masked with another key, so this run "
            "cannot be told from those stored. Put back the store's mask key (see "
            "docs/secrets.md), or choose another --batch."
        )


def _save(tx: Tx, workspace: Workspace, chunk: list[Prepared], replace: bool) -> int:
    """Returns how many labelled runs got another answer, and so lost their labels."""
    unlabelled = 0
    by_id = {str(ready.run.run_id): ready for ready in chunk}
    lock_runs(tx, workspace.project_id, by_id)
    # Looked up again, since another process may have written meanwhile.
    stored = content_hashes(tx, workspace.runs(list(by_id)))
    outdated = [
        run_id
        for run_id, stored_hash in stored.items()
        if _content(stored_hash) != _content(by_id[run_id].content_hash)
    ]
    if outdated and not replace:
        raise _conflict("Another import wrote at the same time", by_id[outdated[0]].run)
    if outdated:  # their scores were about the old content, and go with it
        replacing = {run_id: by_id[run_id].run for run_id in outdated}
        unlabelled = clear_for_replacing(tx, workspace.project_id, replacing)
    record(tx, workspace, chunk, assessed_next=True)
    return unlabelled


def _content(content_hash: str | None) -> str:
    return (content_hash or "").partition(":")[0]


def _conflict(where: str, run: Run) -> ConflictError:
    return ConflictError(
        f"{where}: batch '{run.batch_id}' already holds task '{run.task_id}', attempt "
        f"{run.attempt}, with other content. Add --replace, or choose another --batch."
    )
