"""What the workbook library leaves out: cells' formats, and formulas that have no value."""

import html
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pentad.formats.input_file import InputFile
from pentad.formats.tables.cell_formats import BUILT_IN

Place = tuple[int, int]  # row and column, from 0

_CELL = re.compile(
    rb"<(?:\w+:)?c\s([^<>]*)(?<!/)>\s*"
    rb"(<(?:\w+:)?f(?:\s[^<>]*)?(?:/>|>[^<]*</[\w:]+>))?\s*(?:<(?:\w+:)?v(?:\s[^<>]*)?>([^<]*))?"
)
_ATTRIBUTE = re.compile(rb"""(?<![\w:])(?:\w+:)?(\w+)=(?:"([^"]*)"|'([^']*)')""")
_ADDRESS = re.compile(r"([A-Z]{1,3})(\d{1,7})")
_TEXT_CELL = re.compile(rb"""\bt=["'](?:s|inlineStr)["']""")


@dataclass
class SheetCells:
    formats: dict[Place, str] = field(default_factory=dict)
    uncomputed: dict[Place, str] = field(default_factory=dict)  # with their addresses, as C2
    errors: dict[Place, str] = field(default_factory=dict)


def sheet_cells(file: InputFile, sheet: str) -> SheetCells:
    book, found = _member(file, "xl/workbook.xml"), SheetCells()
    links = _tags(_member(file, "xl/_rels/workbook.xml.rels"), "Relationship")
    paths = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
    ids = {each.get("name"): each.get("id") for each in _tags(book, "sheet")}
    formats = _formats(_member(file, "xl/styles.xml"))
    # A program that writes formulas leaves a 0 in them, and asks Excel to compute them all.
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in _tags(book, "calcPr"))
    for cell in _CELL.finditer(_member(file, paths.get(ids.get(sheet), "").lstrip("/"))):
        if _TEXT_CELL.search(cell[1]):
            continue
        about = _attributes(cell[1])
        if not (address := _ADDRESS.fullmatch(about.get("r", "").upper())):
            continue
        place, kind = (int(address[2]) - 1, column_number(address[1]) - 1), about.get("t")
        empty = cell[3] is None or (not cell[3].strip() and kind != "str")
        if cell[2] and (empty or (stale and cell[3] == b"0")):
            found.uncomputed[place] = address[0]
        elif kind == "e":
            found.errors[place] = address[0]
        elif code := formats.get(about.get("s", "0")):
            found.formats[place] = code
    return found


def column_number(letters: str) -> int:
    """A is 1."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _formats(styles: bytes) -> dict[str, str | None]:
    """By the number of a style."""
    codes = {str(number): code for number, code in BUILT_IN.items()}
    own = _tags(styles.partition(b"cellXfs")[0], "numFmt")
    codes |= {each.get("numFmtId", ""): each.get("formatCode", "") for each in own}
    listed = styles.partition(b"cellXfs")[2].partition(b"cellXfs")[0]
    return {str(n): codes.get(xf.get("numFmtId", "")) for n, xf in enumerate(_tags(listed, "xf"))}


def _member(file: InputFile, name: str) -> bytes:
    return file.member(name) if name in file.members else b""


def _tags(xml: bytes, name: str) -> Iterator[dict[str, str]]:
    opening = rb"""<(?:\w+:)?%b\s((?:[^<>"]|"[^"<]*")*+)>""" % name.encode()
    return (_attributes(tag[1]) for tag in re.finditer(opening, xml))


def _attributes(text: bytes) -> dict[str, str]:
    return {
        name.decode(): html.unescape((double or single).decode(errors="replace"))
        for name, double, single in _ATTRIBUTE.findall(text)
    }
