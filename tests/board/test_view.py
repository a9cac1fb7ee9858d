import json

import pytest
from rich.cells import cell_len

from pentad.board.wording import shown
from pentad.figures.figure import all_figures
from pentad.formats.read import read_files
from pentad.ingest.batch import ingest_batch
from tests.support.boards import called, store_batch, store_scores, varied


def test_the_airline_board_has_the_papers_figures_on_one_screen(workspace, shared, cli):
    path = shared / "data/tau/tau-bench-gpt-4o-airline.json.gz"
    ingest_batch(workspace, read_files([path], workspace.settings), "airline")
    text = cli("board").stdout
    assert "k=1 0.420  k=2 0.273  k=3 0.220  k=4 0.200" in text
    assert "pass_any is 0.72 but pass_all is 0.20" in text and "tasks: 1, 2, 5," in text
    assert "searched" not in text
    lines = text.splitlines()
    assert any(line.startswith("Not measured: tokens_per_success,") for line in lines)
    assert "needs token counts" in cli("board", "--all").stdout
    assert len(lines) <= 28 and max(map(len, lines)) <= 80
    found = json.loads(cli("board", "airline", "--json").stdout)["figures"]["pass_at_1"]
    assert [round(found[key], 2) for key in ("value", "low", "high", "n")] == [
        0.42,
        0.32,
        0.53,
        200,
    ]


def test_all_shows_every_figure_under_its_axis(workspace, cli):
    store_batch(workspace, [varied(number) for number in range(12)])
    lines = cli("board", "--all").stdout.splitlines()
    figures = lines[: lines.index("Findings")]
    assert {line.split()[0].rstrip("*") for line in figures if line} >= set(all_figures())
    assert all(line.startswith("  ") or "?" in line for line in figures[2:] if line)


def test_korean_lines_up_and_users_text_stays_text(workspace, cli):
    tools = ["문서_검색", "[bold]x[/bold]\x1b[2J\nnext", "아주_긴_이름" * 20]
    rows = [{"team": tool, "success": True, "events": called(tool, "ok")} for tool in tools]
    store_batch(workspace, rows, "한국어 [red]")
    store_scores(workspace, "한국어 [red]", "말투", [0.5, 1.0, "error"])
    text = cli("board", "--by", "team").stdout
    assert "한국어 [red]: 3 runs" in text and "[bold]x[/bold]" in text and "\x1b" not in text
    lines = text.splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("Tools"))
    assert len({cell_len(line) for line in lines[start : start + 4]}) == 1
    assert max(map(cell_len, lines)) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no batch yet"),
        ("b --production", "not both"),
        ("--production --by teem", "Did you mean 'team'"),
        ("--production --since yesterday", "a time ago"),
        ("--production --since 9999999999999d", "a time ago"),
        ("--production --since 1h --until 2h", "must come before"),
    ],
)
def test_a_board_that_cannot_be_meant_is_a_usage_error(cli, arguments, message):
    result = cli("board", *arguments.split())
    assert result.returncode == 2 and message in result.stderr


def test_an_empty_stretch_of_production_says_so(cli):
    result = cli("board", "--production", "--since", "2025-03-01T09:00+09:00")
    heading, note = result.stdout.splitlines()
    assert heading == "production: 0 traces from 2025-03-01 00:00 UTC" and "too few to say" in note


def test_a_small_models_costs_can_be_told_apart():
    costs = [shown(cost, "usd") for cost in (0, 4e-7, 0.000055, 0.00011, 0.0042)]
    assert costs == ["$0.00", "<$0.000001", "$0.000055", "$0.00011", "$0.0042"]
