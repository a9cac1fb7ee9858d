"""The board of some stored runs."""

import shlex
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

import numpy as np

from pentad.board.causes import CauseCount, count_causes
from pentad.board.findings import Evidence, Finding, find_all
from pentad.board.groups import MOST_VALUES, PERIOD_SECONDS, check_grouping
from pentad.board.labelled import Calibration, labelled_metrics
from pentad.board.metric_scores import MetricSummary
from pentad.board.regression import Regression
from pentad.board.rollups.batches import totals_of_batch
from pentad.board.sample import Estimate, Sample
from pentad.board.series import TOO_FEW
from pentad.board.thresholds import GateThreshold, gate_thresholds
from pentad.board.totals import BoardGroup, Estimates, Totals, totals_of_rows
from pentad.board.verifiers import (
    VerifierUse,
    corrected_share,
    false_rejections,
    grader_notes,
    verifiers_of,
)
from pentad.figures.figure import Figure, all_figures
from pentad.figures.runs import Runs
from pentad.figures.terms import fact
from pentad.model.constraint import STAYS
from pentad.model.facts import AgentUse, ToolUse
from pentad.model.run import NO_ANSWER, NO_QUESTION, PAUSED, UNREAD
from pentad.model.score import Axis
from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.stats.correction import Corrected
from pentad.stats.repeats import repeats
from pentad.stats.unpaired import FEWEST_THREADS
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store
from pentad.store.queue.state import Setbacks, setbacks
from pentad.store.runs.batches import CLAIMS_SAMPLE, noted
from pentad.store.runs.facts import count_running
from pentad.store.runs.records import grade_errors, model_graders
from pentad.store.runs.unfinished import unfinished
from pentad.text.wording import counted

FROM_ROLLUPS = (
    "Made from rollups: counts, sums and means are exact, and a percentile or an interval's width "
    "may be off by up to 2%."
)
_CASCADE = (
    *("escalation_rate", "needless_escalation", "missed_escalation"),
    *("cheap_pass_rate", "strong_pass_rate", "cheap_cost", "gate_cost", "strong_cost"),
)
_EVERY_K_UP_TO = 16  # beyond it: the powers of two, and the most attempts that a task has
_TOOL_KEYS = ("tool_name", "calls", "errors", "failed", "empty", "avg_latency")
_WHAT_TO_DO = "Have the tracer capture content, or name the place with `{}` under [traces]."
_UNREAD = {
    NO_QUESTION: "Not scored, since no question was found: {}. " + _WHAT_TO_DO.format("input"),
    NO_ANSWER: "Not scored, since no answer was found: {}. " + _WHAT_TO_DO.format("output"),
    PAUSED: "Not scored, since they wait for a person or a tool: {}.",
}


@dataclass(frozen=True, slots=True)
class PassK:
    k: int
    pass_at_k: Estimate
    pass_hat_k: Estimate

    def to_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {"k": self.k, "n_tasks": self.pass_at_k.n}
        for name, found in (("pass_at_k", self.pass_at_k), ("pass_hat_k", self.pass_hat_k)):
            row |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
        return row


@dataclass(frozen=True, kw_only=True)
class Board:
    selection: Selection
    n_runs: int  # finished ones; a running run is in no figure
    n_tasks: int
    n_ungraded: int
    n_errored: int
    n_running: int
    unread: dict[str, int]  # the traces whose words no metric scores, by mark
    unfinished: list[str]  # what a batch still lacks, and what to do about that
    jobs: Setbacks  # those of the batch, or of production, that wait for a judge or have failed
    grade_errors: dict[str, tuple[int, str]]  # by grader: how many, and one of the reasons
    figures: Estimates  # every figure of `all_figures`
    remarks: dict[str, str]  # by figure
    pass_k: list[PassK]
    flaky_tasks: list[str]
    gate_thresholds: list[GateThreshold]
    findings: list[Regression | Finding]
    metrics: dict[str, MetricSummary]
    corrected: dict[str, Calibration]  # the metrics that have labels of their own
    corrected_figures: dict[str, Corrected]  # allowing for the verifier's mistakes
    causes: list[CauseCount]
    tools: list[ToolUse]
    agents: list[AgentUse]
    verifiers: list[VerifierUse]
    notes: list[str]
    from_rollups: bool
    by: str | None
    groups: list[BoardGroup]
    totals: Annotated[Totals, STAYS] = field(repr=False, compare=False)

    @property
    def runs(self) -> Runs:
        return self.totals.runs

    @property
    def batch(self) -> str | None:
        return self.selection.batch

    def awaits(self, figure: Figure) -> bool:
        """Whether it may lack only a model's work, and nothing of the user's."""
        by_model = figure.by_verifier or figure.of_grades
        return bool(self.unfinished) and by_model and self.figures[figure.name].value is None

    @property
    def cascade_figures(self) -> list[Figure]:
        """Those that are measured, unless no run was gated."""
        if not self.figures["escalation_rate"].value and self.figures["gate_cost"].value is None:
            return []
        return [all_figures()[name] for name in _CASCADE if self.figures[name].value is not None]

    def leading_figures(self, axis: Axis) -> list[Figure]:
        """The headlines, each with its twin. An unchecked overlap figure shows the gap."""

        def measured(name: str) -> bool:
            return self.figures[name].value is not None

        def leads(figure: Figure) -> bool:
            if figure.beside and all_figures()[figure.beside].headline:
                return measured(figure.name) or (figure.by_verifier and measured(figure.beside))
            stands_in = figure.stands_in and self.batch is None and measured(figure.name)
            return figure.headline or stands_in

        return [f for f in all_figures().values() if f.axis == axis and leads(f)]

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {
            "batch": self.batch,
            "n_runs": self.n_runs,
            "n_tasks": self.n_tasks,
            "n_ungraded": self.n_ungraded,
            "n_errored": self.n_errored,
            "n_running": self.n_running,
            "unread": self.unread,
            "unfinished": self.unfinished,
            "jobs": asdict(self.jobs),
            "figures": self._figures_json(self.figures, self.remarks),
            "pass_k": [row.to_json() for row in self.pass_k],
            "flaky_tasks": self.flaky_tasks,
            "gate_thresholds": list(map(asdict, self.gate_thresholds)),
            "tools": [{key: getattr(tool, key) for key in _TOOL_KEYS} for tool in self.tools],
            "agents": [asdict(agent) for agent in self.agents],
            "metrics": {name: self._metric_json(name) for name in self.metrics},
            "causes": [{k: getattr(c, k) for k in c.__slots__} for c in self.causes],
            "findings": [finding.to_json() for finding in self.findings],
            "verifiers": [asdict(use) for use in self.verifiers],
            "notes": self.notes,
            "from_rollups": self.from_rollups,
        }
        for name, corrected in self.corrected_figures.items():
            result["figures"][name]["corrected"] = asdict(corrected)
        if self.by is not None:
            result |= {"by": self.by, "groups": [self._group_json(g) for g in self.groups]}
        return result

    def _metric_json(self, name: str) -> dict[str, Any]:
        labelled = {"calibration": self.corrected[name].to_json()} if name in self.corrected else {}
        return asdict(self.metrics[name]) | labelled

    def _group_json(self, group: BoardGroup) -> dict[str, Any]:
        return {
            "key": group.key,
            str(self.by): group.key,
            "n_runs": group.n_runs,
            "n_tasks": group.n_tasks,
            "figures": self._figures_json(group.figures, {}),
            "metrics": {name: asdict(summary) for name, summary in group.metrics.items()},
        }

    def _figures_json(self, found: Estimates, remarks: dict[str, str]) -> dict[str, Any]:
        result = {}
        for name, figure in all_figures().items():
            entry = result[name] = {"axis": figure.axis, **asdict(found[name])}
            if found[name].value is None:
                entry["needs"] = figure.needs
            elif figure.by_verifier:
                entry["verifiers"] = [asdict(use) for use in self.verifiers]
            if name in remarks:
                entry["remark"] = remarks[name]
        return result


def left_to_do(tx: Tx, selection: Selection) -> list[str]:
    """Why a batch is not finished. Empty if it is, and for what is no batch."""
    if (batch := selection.batch) is None:
        return []
    running, lacks = count_running(tx, selection), unfinished(tx, selection.project_id, [batch])
    return [*lacks[batch], _running(running)] if running else lacks[batch]


def _running(count: int) -> str:
    return f"Still running, and in no figure: {counted(count, 'run')}."


def build_board(
    store: Store, selection: Selection, settings: Settings, *, by: str | None = None
) -> Board:
    """`by` is one of `groups.GROUPINGS`. Everything is read from one snapshot."""
    check_grouping(by)
    with store.read() as tx:
        return board_in(tx, store, selection, settings, by)


def board_in(
    tx: Tx, store: Store, selection: Selection, settings: Settings, by: str | None = None
) -> Board:
    project_id = selection.project_id
    totals = _totals(store, tx, selection, by)
    count, runs = totals.count, totals.runs
    verifiers = verifiers_of(tx, project_id, totals.verifiers)
    causes = count_causes(tx, totals.blamed)
    tools, agents = totals.uses.tools(tx), totals.uses.agents(tx)
    n_running = count_running(tx, selection)
    lacks = left_to_do(tx, selection)
    jobs = setbacks(tx, project_id, selection.batch)
    n_ungraded = totals.n_runs - count(fact.success.known)
    errors = grade_errors(tx, selection) if selection.batch is not None and n_ungraded else {}
    corrected = labelled_metrics(tx, selection, totals.results)
    graded = model_graders(tx, selection) if count(fact.graded_by_model.is_true) else {}
    batch = selection.batch if verifiers else None
    sample = None if batch is None else noted(tx, project_id, batch, CLAIMS_SAMPLE)
    figures = totals.figures
    supported = corrected_share(figures["claim_verified_rate"], verifiers)
    measured = [f for f in all_figures().values() if figures[f.name].value is not None]
    evidence = Evidence(totals.signs, settings.findings, false_rejections(verifiers))
    board = Board(
        selection=selection,
        n_runs=totals.n_runs,
        n_tasks=totals.n_tasks,
        n_ungraded=n_ungraded,
        n_errored=count(fact.errored.is_true),
        n_running=n_running,
        unread={mark: n for mark in sorted(UNREAD) if (n := totals.marked(mark))},
        unfinished=lacks,
        jobs=jobs,
        grade_errors=errors,
        figures=figures,
        remarks={f.name: said for f in measured if f.remark and (said := f.remark(count))},
        pass_k=_pass_once(figures) if selection.production else _pass_k(runs, figures),
        flaky_tasks=totals.signs.flaky_tasks,
        gate_thresholds=[] if selection.production else gate_thresholds(runs),
        findings=[*totals.regressions, *find_all(evidence)],
        metrics=totals.metrics,
        corrected=corrected,
        corrected_figures={"claim_verified_rate": supported} if supported else {},
        causes=causes,
        tools=tools,
        agents=agents,
        verifiers=verifiers,
        notes=[],
        from_rollups=totals.from_rollups,
        by=by,
        groups=totals.groups or [],
        totals=totals,
    )
    notes = [*_notes(board), *grader_notes(graded), *_sampled(board, sample is not None)]
    if totals.groups is None:
        notes.append(f"Not grouped: {by} has over {MOST_VALUES} values, and so each has {TOO_FEW}.")
    return replace(board, notes=notes)


def _totals(store: Store, tx: Tx, selection: Selection, by: str | None) -> Totals:
    whole = Selection(project_id=selection.project_id, batch=selection.batch)
    if selection.batch is not None and selection == whole and by not in PERIOD_SECONDS:
        return totals_of_batch(store, tx, selection, by)
    if not selection.production:
        return totals_of_rows(tx, selection, by)
    from pentad.board.rollups.days import Rollups, quicker_way  # a batch's commands start sooner
    from pentad.board.rollups.whole import totals_of_rollups

    way = quicker_way(store, tx, selection)
    return totals_of_rollups(way, by) if isinstance(way, Rollups) else totals_of_rows(tx, way, by)


def _pass_once(figures: Estimates) -> list[PassK]:
    """A trace has no other attempt."""
    rate = figures["pass_at_1"]
    return [] if rate.value is None else [PassK(1, rate, rate)]


def _pass_k(runs: Runs, figures: Estimates) -> list[PassK]:
    most, rate = int(runs.attempts.max(initial=0)), figures["pass_at_1"]
    rows = []
    for k in range(1, most + 1):
        if k <= _EVERY_K_UP_TO or k.bit_count() == 1 or k == most:
            chances = repeats(runs.attempts, runs.successes, k)
            tasks = np.arange(len(chances[0]))
            rows.append(PassK(k, *(Sample.of("score", c, tasks).estimate() for c in chances)))
    if rows and np.isclose(rows[0].pass_at_k.value or 0, rate.value or 0):
        once = replace(rows[0].pass_at_k, low=rate.low, high=rate.high)  # it is the pass rate
        rows[0] = PassK(1, once, once)
    return rows


def _sampled(board: Board, is_sample: bool) -> list[str]:
    if not is_sample:
        return []
    checked, due = board.runs.count(fact.n_claims > 0), board.runs.count(fact.has_sources > 0)
    if checked >= due:
        return []
    return [
        f"Claims were checked in a sample: {checked:,} of {due:,} runs. To check all, run "
        f"`pentad rescore {shlex.quote(str(board.batch))} --verify-sample {due}`."
    ]


def _notes(board: Board) -> list[str]:
    notes = [f"The batch is not finished. {' '.join(board.unfinished)}"] * bool(board.unfinished)
    if board.batch is None:
        notes += board.jobs.sentences()
    if board.selection.production and board.n_runs < 2 * FEWEST_THREADS:
        notes.append(f"{counted(board.n_runs, 'trace')}: {TOO_FEW} whether anything got worse.")
    if board.n_running and not board.unfinished:
        notes.append(_running(board.n_running))
    if board.n_errored:
        notes.append(f"Crashed or timed out: {counted(board.n_errored, 'run')}.")
    notes += [_UNREAD[mark].format(counted(n, "trace")) for mark, n in board.unread.items()]
    if 0 < board.n_ungraded < board.n_runs:
        notes.append(f"Ungraded, and in no outcome figure: {counted(board.n_ungraded, 'run')}.")
    for grader, (count, reason) in sorted(board.grade_errors.items()):
        failed = f"The {grader} grader gave no verdict on {counted(count, 'run')}"
        notes.append(f"{failed}{'. For one' * (count > 1)}: {reason[:300]}")
    if board.from_rollups:
        return [*notes, FROM_ROLLUPS]
    runs = board.runs
    repeated = (runs.attempts > 1)[runs.tasks]
    if repeated.any() and (runs["temperature"][repeated] == 0).all():
        notes.append(
            "The attempts ran at temperature 0, so repeats say little: pass@k and pass^k show "
            "only what varies outside the model's sampling."
        )
    return notes
