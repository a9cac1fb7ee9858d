"""Write a small file in the test's folder, and read its runs."""

import gzip
import json
from pathlib import Path

from pentad.formats.read import read_files
from pentad.model.settings import Limits, Settings


def write(content, name="runs"):
    """Bytes and text are written as they are, a list as JSON Lines, an object as JSON."""
    if isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    elif isinstance(content, dict):
        content = json.dumps(content, indent=1)
    data = content.encode() if isinstance(content, str) else content
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def runs_in(path, limits=None, **options):
    settings = Settings(limits=Limits(**limits or {}))
    return [located.run for located in read_files([path], settings, **options)]


def read(content, name="runs", **options):
    return runs_in(write(content, name), **options)


def workbook(name="runs.xlsx", merges=(), **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merges:
            sheet.merge_cells(cells)
    book.save(name)
    return name
