"""Calibrations and causes, for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from pentad.board.build import Board
from pentad.board.labelled import VERIFIER, Calibration
from pentad.board.wording import shown, shown_interval
from pentad.cli.terminal.columns import Line, aligned, name_list, one_line, print_lines
from pentad.cli.terminal.failures_view import group_lines
from pentad.model.cause import CAUSE_SOURCES, STAGES, Cause
from pentad.review.agreement import Agreement
from pentad.review.failures import FailureGroup
from pentad.text.wording import counted


def print_calibrations(found: Sequence[Calibration], agreements: Mapping[str, Agreement]) -> None:
    if not found:
        print("Nothing here was judged by a model or has labels. See `pentad label --help`.")
        return
    print_lines(*(_calibration(each, agreements.get(each.subject)) for each in found))


def _calibration(found: Calibration, agreed: Agreement | None) -> Iterator[Line]:
    by = f" ({', '.join(found.examiners)})" if found.examiners else ""
    size = f"{by}: {counted(found.n_items, 'verdict')}, {counted(found.n, 'label')}"
    yield Text.assemble((one_line(found.subject), "bold"), " " * bool(by), one_line(size))
    if found.n:
        for name, rate, meaning in (
            ("examiner_tpr", found.tpr, "that should pass"),
            ("examiner_tnr", found.tnr, "that should fail"),
        ):
            yield _row(name, rate.value, rate.low, rate.high, f"of {rate.n:,} {meaning}")
        yield _row("balanced_accuracy", found.balanced_accuracy)
    if agreed:
        for name, rate in (("people agree", agreed.people), ("it agrees", agreed.judge)):
            yield _row(name, rate.value, rate.low, rate.high, f"on {agreed.n:,} that two labelled")
    yield _row("pass rate", found.raw_rate)
    if fixed := found.corrected:
        yield _row("corrected", fixed.value, fixed.low, fixed.high)
    if (cut := found.suggested_threshold) is not None:
        what = "confidence threshold" if found.subject == VERIFIER else "threshold"
        now = "" if found.threshold is None else f" (now {found.threshold:g})"
        said = f"Suggested {what}: {cut:g}{now}, for a balanced accuracy of "
        yield (2, Text(f"{said}{shown(found.suggested_accuracy, 'share')} on these same labels."))
    yield from ((2, Text(f"Warning: {warning}", "bold yellow")) for warning in found.warnings)
    yield from ((2, Text(note, "dim")) for note in found.notes)
    if found.disagreements:
        yield (2, name_list("disagrees on: ", found.disagreements, lines=1))


def _row(
    name: str,
    value: float | None,
    low: float | None = None,
    high: float | None = None,
    remark: str = "",
) -> Text:
    interval = "" if low is None else f"({shown_interval(low, high, 'share')})"
    return Text.assemble(
        f"  {name:<18}{shown(value, 'share'):>12}  {interval:<20}", (remark, "dim")
    )


def print_causes(
    board: Board, failed: list[str], explained: set[str], groups: list[FailureGroup]
) -> None:
    rows = [
        [f"{count.id or ''} {count.root_cause}", *map(str, (count.n, *count.by_source.values()))]
        for count in board.causes
    ]
    without = [run_id for run_id in failed if run_id not in explained]
    heading = f"{one_line(board.selection.description)}: {counted(len(failed), 'failed run')}"
    behind = [(count.id or count.root_cause, count.run_ids) for count in board.causes]
    print_lines(
        [Text(f"{heading}, {len(without):,} with no cause", "bold")],
        aligned(["Causes", "runs", *CAUSE_SOURCES[::-1]], rows),
        [name_list(f"{name}: ", ids, lines=1) for name, ids in [*behind, ("none", without)] if ids],
        [
            *[Text("What they share (`pentad failures` has more)", "bold")] * bool(groups),
            *(line for group in groups[:5] for line in group_lines(group, with_examples=False)),
        ],
    )


def print_modes(known: Sequence[Cause]) -> None:
    print_lines(
        [
            Text(
                "Causes: the 14 modes of MAST (Cemri et al., arXiv:2503.13657), and yours",
                "bold",
            )
        ],
        [
            line
            for cause in known
            for line in (
                Text.assemble(
                    f"{cause.id or 'own':<8}",
                    (one_line(cause.name), "bold"),
                    (f"  {cause.stage}", "dim"),
                ),
                (8, Text(one_line(cause.meaning, 300))),
            )
        ],
        [Text("Stages", "bold"), *(Text(f"  {name:<14}{said}") for name, said in STAGES.items())],
    )
