"""Read runs, tasks or plain rows from a file, whose format is told from its content."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pentad.formats.input_file import InputFile
from pentad.formats.json_rows import json_rows
from pentad.formats.readers import all_readers, otlp
from pentad.formats.row_reader import RowReader, prepared
from pentad.formats.runs import column_names as names
from pentad.formats.runs.either_answer import EitherAnswer
from pentad.formats.runs.left_out import UnreadColumns, rows_of_sheets
from pentad.formats.runs.whole_table import tidy_table, with_values
from pentad.formats.tables.csv_text import text_rows
from pentad.formats.tables.parquet import is_parquet, parquet_rows
from pentad.formats.tables.rows import IsKnown, Row, Shown
from pentad.formats.tables.workbook import is_workbook, workbook_sheets
from pentad.formats.values import reading
from pentad.model.errors import InputError, did_you_mean
from pentad.model.progress import Progress
from pentad.model.run import Located
from pentad.model.settings import Settings

_LOGGED = Progress()
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Office file. Save it as .xlsx or CSV",
    b"%PDF": "is a PDF. Give the runs as JSON Lines, CSV or .xlsx",
    b"SQLite format 3": "is a SQLite database. If pentad made it, name it with --db",
    b"\x28\xb5\x2f\xfd": "is compressed with Zstandard. Unpack it, or use gzip",
    b"\xfd7zXZ": "is compressed with xz. Unpack it, or use gzip",
    b"BZh9": "is compressed with bzip2. Unpack it, or use gzip",
}


def read_files(
    paths: Iterable[Path | str],
    settings: Settings,
    *,
    columns: Mapping[str, str] | None = None,
    shown_as: Iterable[str] = (),
    trusted: bool = True,
    progress: Progress = _LOGGED,
) -> Iterator[Located]:
    """Each file's runs, one at a time. A fault anywhere is an InputError once it is reached.

    OTLP files come last and are read as one, since they may share a trace. `columns` is `--map`,
    and `shown_as` stands for the paths in errors. Input that is not `trusted` may name no
    database. `progress` is told of the sheets and columns that are left out.
    """
    exports = []
    for file in (InputFile(path, settings, name) for path, name in zip_longest(paths, shown_as)):
        with reading(file.name):
            # First, since protobuf can start as JSON does, which other readers would call broken.
            if otlp.recognises(file):
                exports.append(file)
            else:
                yield from _runs(file, columns, trusted, progress)
    if exports:
        yield from _some(otlp.read_together(exports), exports[0], "runs")


def _runs(
    file: InputFile, columns: Mapping[str, str] | None, trusted: bool, progress: Progress
) -> Iterator[Located]:
    reader = next((each for each in all_readers() if each.recognises(file)), None)
    runs = reader.read(file) if reader else _run_file(file, columns, trusted, progress, task=False)
    return _some(runs, file, "runs")


def read_tasks(
    path: Path | str,
    settings: Settings,
    *,
    columns: Mapping[str, str] | None = None,
    name: str | None = None,
    trusted: bool = True,
    progress: Progress = _LOGGED,
) -> list[Located]:
    """A run file whose rows need no output. There, a column called `answer` is the right one."""
    file = InputFile(path, settings, name)
    file.check_held(file.size)
    return list(_some(_run_file(file, columns, trusted, progress, task=True), file, "tasks"))


def read_rows(path: Path | str, settings: Settings, *, known: Iterable[str] = ()) -> Iterator[Row]:
    """Each row of a table or of JSON, with its place. Cells of CSV are text, or None if empty.

    `known` lists columns to expect, beside the run file's; they help to find the header.
    """
    file = InputFile(path, settings)
    expected = tuple(known)
    rows = _rows(file, lambda one: names.is_known(one, expected), {}, _LOGGED)
    if is_workbook(file):
        rows = iter(
            with_values(
                rows, lambda row: [c for c in row if not names.is_known(c, expected)], _LOGGED
            )
        )
    for where, row in _some(rows, file, "rows"):
        if not isinstance(row, dict):
            raise InputError(f'{where}: a row is an object, such as {{"key": "value"}}.')
        yield where, {key: c.value if isinstance(c, Shown) else c for key, c in row.items()}


def _some(items: Iterable[Any], file: InputFile, what: str) -> Iterator[Any]:
    empty = True
    for item in items:
        empty = False
        yield item
    if empty:
        raise InputError(
            f"{file.name} holds no {what}: it has only a header or an empty list, or is no "
            "format that pentad knows (see docs/formats.md)."
        )


def _run_file(
    file: InputFile,
    columns: Mapping[str, str] | None,
    trusted: bool,
    progress: Progress,
    *,
    task: bool,
) -> Iterator[Located]:
    mapped = dict(columns or {})
    wanted = [one.strip() for column in mapped.values() for one in (column, *column.split(","))]
    unseen, present = dict(mapped), []
    scored = mapped.pop(names.SCORES, None)
    is_table = not (file.is_json or is_parquet(file))
    known = partial(names.is_known, mapped=wanted)
    rows = prepared(
        _rows(file, known, mapped, progress, task=task), lambda: file.check_held(file.size)
    )
    unread = UnreadColumns(mapped, task=task, is_table=not file.is_json)
    reader = RowReader(
        task=task,
        mapped=mapped,
        score_columns=[name.strip() for name in scored.split(",")] if scored else [],
        folder=file.path.parent,
        trusted=trusted,
        unread=unread,
        either=None if task else EitherAnswer(mapped, rows_differ=file.is_json),
    )
    for where, row in tidy_table(rows, mapped, progress) if is_table else rows:
        if unseen and isinstance(row, dict):
            present = list(names.with_nested(row, wanted))
            unseen = {f: c for f, c in unseen.items() if _absent(f, c, present)}
            # In a workbook, another sheet may have the column.
            if "output" in unseen and is_table and not (task or is_workbook(file)):
                break
        if (located := reader.read(where, row)) is None:
            continue
        run = located.run
        # An id from elsewhere could be that of a stored run, which this one must not replace.
        if run.run_id is not None and run.batch_id is None:
            run.metadata = {"run_id": run.run_id} | (run.metadata or {})
        run.run_id = run.batch_id = None
        yield located
    if unseen and present:
        field, column = next(iter(unseen.items()))
        missing = _absent(field, column, present)[0]
        raise InputError(
            f"{file.name} has no column '{missing}' for --map {field}={column}."
            f"{did_you_mean(missing, present)} It has: {', '.join(present[:20])}."
        )
    for notice in filter(None, (*reader.notices(file.name), unread.notice(file.name))):
        progress.say(notice)


def _absent(field: str, column: str, present: list[str]) -> list[str]:
    wanted = names.mapped_columns(field, column, present)
    return [one for one in wanted if names.find_column(one, present) is None]


def _rows(
    file: InputFile,
    is_known: IsKnown,
    mapped: Mapping[str, str],
    progress: Progress,
    *,
    task: bool = False,
) -> Iterator[tuple[str, Any]]:
    if file.is_json:
        return json_rows(file, is_known, is_mapped=bool(mapped))
    if is_parquet(file):
        return parquet_rows(file)
    if is_workbook(file):
        return rows_of_sheets(
            workbook_sheets(file, is_known), is_known, mapped, progress, task=task
        )
    if file.is_zip:
        raise InputError(
            f"{file.name} is a zip archive, but no .xlsx workbook or Inspect log. Unpack it."
        )
    for signature, advice in _NOT_READ.items():
        if file.head.startswith(signature):
            raise InputError(f"{file.name} {advice}.")
    return iter(text_rows(file, is_known))
