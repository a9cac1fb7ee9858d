"""Cross-checks: a shallow figure is held against a deeper one, and a disagreement is a finding."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from pentad.board.figures.outcome import regraded
from pentad.board.figures.verification import wrong_answers_approved
from pentad.board.runs import Runs, only
from pentad.model.settings import FindingMargins
from pentad.text.wording import counted


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    message: str
    run_ids: list[str]
    task_ids: list[str] = field(default_factory=list)  # where it is about tasks


@dataclass(frozen=True, slots=True)
class Evidence:
    runs: Runs
    margins: FindingMargins
    false_rejections: float  # what the verifier would confidently reject of true claims


def _reaches(gap: float, margin: float) -> bool:
    """A gap of 0.35 - 0.20 reaches 0.15, whatever floating point makes of it."""
    return gap > 0 and gap >= margin - 1e-9


def rubber_stamp_critic(evidence: Evidence) -> Finding | None:
    approved = wrong_answers_approved(evidence.runs)
    wrong, passed = int((approved >= 0).sum()), int((approved == 1).sum())
    if not wrong or passed / wrong <= evidence.margins.rubber_stamp_critic:
        return None
    engaged = counted(int((evidence.runs["critic_engaged"] == 1).sum()), "run")
    message = (
        f"A critic spoke in {engaged}, but approved {passed:,} of the "
        f"{counted(wrong, 'wrong answer')} it saw ({passed / wrong:.0%})."
    )
    return Finding("rubber_stamp_critic", message, evidence.runs.ids(approved == 1))


def illusory_citations(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    has_gold = runs.known("cite_f1")
    looks = only(np.where(has_gold, runs["cite_f1"], 1.0), runs["sources_present"] == 1)
    gaps = looks - runs["citation_f1_confident"]
    checked = ~np.isnan(gaps)
    margin = evidence.margins.illusory_citations + evidence.false_rejections
    if not checked.any() or not _reaches(gaps[checked].mean(), margin):
        return None
    shallow, deep = looks[checked].mean(), np.nanmean(runs["citation_f1_entailment"][checked])
    ways = {"overlap": has_gold[checked].any(), "presence": not has_gold[checked].all()}
    how = " or ".join(way for way, used in ways.items() if used)
    message = (
        f"In {counted(int(checked.sum()), 'cited answer')}, citations score {shallow:.2f} by "
        f"{how}, but F1 is {deep:.2f} by entailment: some cited sources do not carry the claims."
    )
    return Finding("illusory_citations", message, runs.ids(gaps > 1e-9))


def misattributed_claims(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    looks_right = (runs["success"] != 0) & (runs["cite_precision"] != 0) & (runs["n_claims"] > 0)
    claims = int(runs["n_claims"][looks_right].sum())
    rejected = int(np.nansum(runs["n_confidently_misattributed"][looks_right]))
    margin = evidence.margins.misattributed_claims + evidence.false_rejections
    if not claims or not _reaches(rejected / claims, margin):
        return None
    kind = "right answer" if runs.known("success")[looks_right].all() else "cited answer"
    verified = np.nansum(runs["n_supported"][looks_right]) / claims
    message = (
        f"In {counted(int(looks_right.sum()), kind)}, {rejected:,} of {counted(claims, 'claim')} "
        f"cite a source that does not say it; the verified rate there is {verified:.2f}."
    )
    behind = looks_right & (runs["n_confidently_misattributed"] > 0)
    return Finding("misattributed_claims", message, runs.ids(behind))


def hollow_search(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    searching = runs["n_search"] > 0
    hollow = searching & (runs["grounded"] == 0)
    searched, empty = int(searching.sum()), int(hollow.sum())
    if not searched or not _reaches(empty / searched, evidence.margins.hollow_search):
        return None
    message = (
        f"{counted(searched, 'run')} searched, but {empty:,} ({empty / searched:.0%}) "
        "got no real result."
    )
    return Finding("hollow_search", message, runs.ids(hollow))


def brittle_grader(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    strict, robust = runs["success"], regraded(runs)
    rescued = robust > strict
    if not rescued.any():
        return None
    before, after = np.nanmean(strict), np.nanmean(robust)
    if not _reaches(float(after - before), evidence.margins.brittle_grader):
        return None
    message = (
        f"The pass rate is {before:.2f}, but {after:.2f} with white space ignored: "
        f"{counted(int(rescued.sum()), 'answer')} failed on spacing alone."
    )
    return Finding("brittle_grader", message, runs.ids(rescued))


def flaky_tasks(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    graded, flaky = int((runs.attempts > 0).sum()), int(runs.flaky.sum())
    if not graded or not _reaches(flaky / graded, evidence.margins.flaky_tasks):
        return None
    once = int((runs.successes > 0).sum())
    message = (
        f"pass_any is {once / graded:.2f} but pass_all is {(once - flaky) / graded:.2f}: "
        f"the result changes between attempts on {flaky:,} of {counted(graded, 'task')}."
    )
    behind = runs.flaky[runs.tasks] & (runs["success"] == 0)
    return Finding("flaky_tasks", message, runs.ids(behind), list(runs.task_ids[runs.flaky]))


def unverified_citations(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    citing = runs["sources_present"] == 1
    if (
        not citing.any()
        or runs.known("citation_f1_entailment").any()
        or (runs["n_claims"] > 0).any()
    ):
        return None
    checkable = (runs["has_sources"][citing] == 1).any()
    remedy = "rescore with --verifier local" if checkable else "the runs lack the sources' text"
    overlap = ""
    if runs.known("cite_f1").any():
        overlap = f" (cite_f1 {np.nanmean(runs['cite_f1']):.2f})"
    message = (
        f"Sources are cited in {counted(int(citing.sum()), 'run')}{overlap}, but 0 claims were "
        f"checked against them: {remedy}."
    )
    return Finding("unverified_citations", message, runs.ids(citing))


# The most serious first.
CHECKS: tuple[Callable[[Evidence], Finding | None], ...] = (
    rubber_stamp_critic,
    illusory_citations,
    misattributed_claims,
    hollow_search,
    brittle_grader,
    flaky_tasks,
    unverified_citations,
)


def find_all(evidence: Evidence) -> list[Finding]:
    return [finding for check in CHECKS if (finding := check(evidence))]
