import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pentad.model.errors import InputError
from pentad.model.run import REPORTED, Run, Source
from tests.support.files import read, runs_in, workbook

HEADER = ["번호", "질문", "답변", "문서1", "문서 2", "success"]
ROWS = [
    ["1", "환불은, 언제까지?", '"7일" 이내\n입니다', "환불은 7일 이내", "", "TRUE"],
    ["2", "배송비는?", "007", "", "배송비는 무료", "no"],
]
RUNS = [
    Run(
        task_id=row[0],
        input=row[1],
        output=row[2],
        sources=[source],
        success=success,
        graded_by=REPORTED,
    )
    for row, source, success in zip(
        ROWS, [Source("1", ROWS[0][3]), Source("2", ROWS[1][4])], [True, False], strict=True
    )
]


def table(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_separators_and_encodings_give_the_same_runs(separator, encoding):
    assert read(table([HEADER, *ROWS], separator).encode(encoding)) == RUNS


UNTIDY = {
    "title": [["[초안] 3월 평가, 2차"], [], ["작성일", "2026-03-01"], HEADER, *ROWS],
    "empty rows": [[], HEADER, [""] * 6, ROWS[0], [], ROWS[1], [], [" "]],
    "header again": [HEADER, ROWS[0], HEADER, ROWS[1]],
    "margin": [["", *row, ""] for row in (HEADER, *ROWS)],
    "footer": [HEADER, *ROWS, ["합계", "", "", "", "", "1"], [], ["※ 내부용"]],
    "other names": [["Task ID", " QUESTION ", "Actual-Output", "doc", "doc", "Success"], *ROWS],
}


@pytest.mark.parametrize("rows", UNTIDY.values(), ids=UNTIDY)
def test_an_untidy_table_gives_the_same_runs(rows):
    assert read(table(rows)) == RUNS
    assert runs_in(workbook(results=rows)) == RUNS


def test_a_byte_order_mark_semicolons_and_a_huge_cell():
    text = '\ufeffinput;output;expected_output\r\n"two\nlines";007;007\r\n' + f"q;{'x' * 200_000};y"
    first, second = read(text)
    assert first == Run(input="two\nlines", output="007", expected="007")
    assert len(second.output) == 200_000


@pytest.mark.parametrize("answer", ["네", "서울", "7일 이내", "똠방각하 ① ℃", "가"])
def test_a_little_korean_among_english_in_cp949(answer):
    assert read(f"question,answer\nWhere?,{answer}\n".encode("cp949"))[0].output == answer


@pytest.mark.parametrize("answer", ["It costs €5\u00a0a day.", "80 °C, 5 mg·L−1 and 2 g·L−1."])
def test_utf_8_that_looks_tidier_as_another_encoding_is_still_utf_8(answer):
    assert read(f"question;answer\nWhere?;{answer}\n".encode())[0].output == answer


def test_western_text_in_windows_1252():
    text = "question;answer\nOù est le café?;Près de l’église, à côté\n"
    assert read(text.encode("cp1252"))[0].output == "Près de l’église, à côté"


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4))
def test_any_text_in_utf_8_comes_back_as_written(texts):
    rows = [["task_id", "output"], *([f"t{n}", text] for n, text in enumerate(texts))]
    assert [run.output for run in read(table(rows))] == texts


def test_spaces_after_the_separator_and_unquoted_tabs():
    assert read('input, output\nq, "a, b"\n') == [Run(input="q", output="a, b")]
    runs = read('input\toutput\nq\t"Hi" he said\nr\t"open\ns\t5" nail\n')
    assert [run.output for run in runs] == ['"Hi" he said', '"open', '5" nail']


def test_other_cells_settle_ambiguous_numbers_and_dates():
    header = "output;latency_ms;cost_usd;started_at\n"
    european, _ = read(header + "a;12.000;1,250;02/01/2026\nb;1;0,5;25/01/2026\n")
    american, _ = read(header + "a;12.000;1,250;02/01/2026\nb;1;0.5;01/25/2026\n")
    assert (european.latency_ms, european.cost_usd, european.started_at.month) == (12000, 1.25, 1)
    assert (american.latency_ms, american.cost_usd, american.started_at.month) == (12, 1250, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('output,latency_ms\na,"1,250"\n', "row 2, 'latency_ms'.*thousands or decimals"),
        ("output,started_at\na,01/02/2026\n", "row 2, 'started_at'.*more than one date"),
        ("output,Success\na,yes\nb,maybe\n", "row 3, 'Success': 'maybe' is not true or false"),
        ('input,output\nq,a\nr,"cut', "row 3: a quoted cell does not end"),
        ("input,output,expected\nq,a,a\nr,b", "row 3: the last row has 2 of 3 cells"),
        ("input,output\nq,a, b\n", "row 2: it has 3 cells and the header has 2"),
        ("output,Output\na,b\n", "row 1: two columns are called"),
        ("id,input,output\n1,q,a\n2,r,b\n\nby Kim,,\n", "row 5: a few cells stand apart"),
        ("input,reply\nq,a\n", "row 2: there is no 'output'.*--map output=reply"),
        ("input,output\n", "holds no runs"),
        pytest.param("output" + "," * 5000 + "\na" * 5000, "over 5,000,000 cells", id="wide"),
    ],
)
def test_a_bad_table_names_its_row_and_cause(text, message):
    with pytest.raises(InputError, match=f"^runs.*{message}"):
        read(text)


def test_a_workbooks_numbers_dates_and_booleans():
    header = ["task_id", "output", "expected", "success", "started_at"]
    (run,) = runs_in(workbook(a=[header, [7, 42, 0.5, True, datetime(2026, 3, 1, 9)]]))
    assert (run.task_id, run.output, run.expected, run.success) == ("7", "42", "0.5", True)
    assert run.started_at == datetime(2026, 3, 1, 9, tzinfo=UTC)


def test_every_visible_sheet_of_runs_is_read():
    path = workbook(
        notes=[["About this file"], ["Made in March"]],
        first=[HEADER, ROWS[0]],
        hidden=[HEADER, ROWS[0]],
        second=[HEADER, ROWS[1]],
        empty=[],
    )
    assert runs_in(path) == RUNS


def test_a_bad_cell_names_its_sheet():
    with pytest.raises(InputError, match="sheet 'March', row 4, 'hops'"):
        runs_in(workbook(March=[[], [], ["output", "hops"], ["a", "two"]]))


def test_a_merged_question_belongs_to_each_of_its_answers():
    rows = [["질문", "답변"], ["q", "a"], [None, "b"]]
    runs = runs_in(workbook(merges=["A2:A3"], a=rows))
    assert runs == [Run(input="q", output="a"), Run(input="q", output="b")]


@pytest.mark.parametrize("merges", [[], ["A2:A3", "B2:B3"]])
def test_passages_can_run_on_over_rows(merges):
    rows = [["질문", "답변", "문서"], ["q", "a", "p1"], [None, None, "p2"], ["r", "b", "p3"]]
    runs = runs_in(workbook(merges=merges, a=rows))
    assert [[source.text for source in run.sources] for run in runs] == [["p1", "p2"], ["p3"]]
