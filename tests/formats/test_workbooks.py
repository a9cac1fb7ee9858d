"""Cells count as they are shown, and nothing in a file is passed over in silence."""

import json
import zipfile
from datetime import UTC, date, datetime, time, timedelta

import openpyxl
import pytest

from pentad.formats.read import read_tasks
from pentad.model.errors import InputError
from pentad.model.settings import Settings
from tests.support.files import read, runs_in, workbook, write
from tests.support.judging import Notices

SHOWN = [
    (0.45, "0%", "45%"),
    (0.1235, "0.0%", "12.4%"),
    (2134, "00000", "02134"),
    (2.5, "0.00", "2.50"),
    (2.5, "0", "3"),
    (1234567, '#,##0"원"', "1,234,567원"),
    (-1234.5, "#,##0.0_);(#,##0.0)", "(1,234.5)"),
    (-12, "0;[Red]0", "-12"),
    (12, "_-[$€-407]* #,##0.00_-;\\-0", "€12.00"),
    (1500000, '0.0,,"M"', "1.5M"),
    (1012345678, "000\\-0000\\-0000", "010-1234-5678"),
    (12345, "0.00E+00", "1.23E+04"),
    (1.75, "# ?/?", "1 3/4"),
    (7, 'General"kg"', "7kg"),
    (0.1 + 0.7, "General", "0.8"),
    (7, "@", "7"),
    (time(14, 30), "h:mm", "14:30"),
    (time(14, 5), "h:mm AM/PM", "2:05 PM"),
    (time(14, 5), '[$-412]AM/PM h"시" m"분"', "오후 2시 5분"),
    (timedelta(hours=26, minutes=3), "[h]:mm", "26:03"),
    (date(2026, 3, 4), 'yyyy"년" m"월" d"일"', "2026년 3월 4일"),
    (date(2026, 3, 4), "mmmm d, yyyy", "March 4, 2026"),
    (date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),  # the built-in one, which follows the locale
]


def formatted(header, rows):
    """A cell is a value, or a value with its format. The table starts at B2."""
    book = openpyxl.Workbook()
    for y, row in enumerate([header, *rows], 2):
        for x, given in enumerate(row, 2):
            value, code = given if isinstance(given, tuple) else (given, "General")
            book.active.cell(y, x, value).number_format = code
    book.save("runs.xlsx")
    return "runs.xlsx"


def said_of(path, **options):
    notices = Notices()
    return runs_in(path, progress=notices, **options), " ".join(notices.said)


def test_text_is_what_its_cell_shows():
    path = formatted(["output", "expected"], [["a", cell[:2]] for cell in SHOWN])
    assert [run.expected for run in runs_in(path)] == [cell[2] for cell in SHOWN]


def test_amounts_and_times_keep_what_their_cells_hide():
    header = ["output", "cost_usd", "started_at", "share"]
    row = ["a", (0.0042, "$0.00"), (datetime(2026, 3, 4, 9), "m/d"), (0.456, "0%")]
    (run,) = runs_in(formatted(header, [row]))
    assert (run.cost_usd, run.metadata) == (0.0042, {"share": 0.456})
    assert run.started_at == datetime(2026, 3, 4, 9, tzinfo=UTC)


def test_the_shared_workbooks(cli, shared):
    cases = shared / "data/cases/defaults"
    board = json.loads(cli("eval", cases / "percent-cells.xlsx", "--json").stdout)
    assert (board["figures"]["pass_at_1"]["value"], board["n_ungraded"]) == (1, 0)
    refused = cli("eval", cases / "formula-no-value.xlsx")
    assert refused.returncode == 2 and "C2 and C3" in refused.stderr
    refused = cli("eval", cases / "second-sheet-dropped.xlsx")
    assert refused.returncode == 2 and "'Feb'" in refused.stderr
    runs = runs_in(cases / "second-sheet-dropped.xlsx", columns={"output": "bot reply"})
    assert [run.output for run in runs] == ["a", "x", "y"]


def with_cached(value):
    """A formula with the value that was saved beside it."""
    workbook("blank.xlsx", a=[["output", "expected"], ["4", "=2+2"]])
    with zipfile.ZipFile("blank.xlsx") as old, zipfile.ZipFile("runs.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(b"<v></v>", b"<v />").replace(b"<v />", value)
            )
    return "runs.xlsx"


def test_a_formula_counts_only_once_it_is_computed():
    assert runs_in(with_cached(b"<v>4</v>"))[0].expected == "4"
    for placeholder in (b"<v>0</v>", b"<v/>", b""):
        with pytest.raises(InputError, match=r"sheet 'a', B2: .* never computed"):
            runs_in(with_cached(placeholder))
    rows = [
        ["id", "output", "length", "hops"],
        [1, "a", "=LEN(B2)", 2],
        ["Total", None, None, "=D2"],
    ]
    assert [run.hops for run in runs_in(workbook(a=rows))] == [2]


def test_an_error_cell_is_named():
    (run,), said = said_of(workbook(a=[["output", "expected"], ["4", "#N/A"]]))
    assert run.expected is None and "sheet 'a', B2" in said


def test_a_sheet_that_is_left_out_is_named():
    path = workbook(
        runs=[["question", "answer"], ["q", "a"]],
        key=[["question", "expected", "note"], ["q", "a", "sure"]],
        texts=[["id", "passage"], [1, "p"]],
        hidden=[["question", "answer"], ["r", "b"]],
    )
    runs, said = said_of(path)
    assert len(runs) == 1 and all(f"sheet '{name}'" in said for name in ("key", "texts", "hidden"))


def test_every_sheet_of_tasks_is_read():
    first, second = [["id", "input", "expected"], [1, "q", "a"]], [["input"], ["r"]]
    tasks = read_tasks(workbook(a=first, b=second), Settings())
    assert [task.run.input for task in tasks] == ["q", "r"]


@pytest.mark.parametrize(
    "content",
    ["질문,답변,참고 자료\nq,a,p\n", [{"input": "q", "output": "a", "참고 자료": ["p"], "n": 1}]],
)
def test_a_column_that_is_not_read_is_named(content):
    _, said = said_of(write(content))
    assert "not read: '참고 자료'." in said and "--map" in said
    (run,), said = said_of("runs", columns={"sources": "참고 자료"})
    assert (run.sources[0].text, said) == ("p", "")


def test_tasks_with_no_known_column_are_refused():
    with pytest.raises(InputError, match=r"row 2: .*'문의' and '모범'.*--map input="):
        read_tasks(write("번호,문의,모범\n1,q,a\n"), Settings())


@pytest.mark.parametrize(
    ("column", "answers", "counts"),
    [
        ("sources", ["So [1]."], [1]),
        ("문서", ["So."], [1]),
        ("passages", ["So."], [2]),
        ("문서", ["So [2]."], [2]),
        ("문서", ["So [1].", "So [2].", "So."], [2, 2, 2]),
        ("passages", ["So [1].", "So."], [1, 1]),
    ],
)
def test_citations_tell_whether_a_line_break_parts_passages(column, answers, counts):
    text = f"output,{column}\n" + "".join(f'{answer},"One.\nTwo."\n' for answer in answers)
    assert [len(run.sources) for run in read(text)] == counts
