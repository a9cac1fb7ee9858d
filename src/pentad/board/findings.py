"""Cross-checks: a shallow figure is held against a deeper one, and a disagreement is a finding."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from pentad.figures.library.outcome import pass_all, pass_any, pass_at_1_ws_robust
from pentad.figures.library.verification import wrong_approved_rate
from pentad.figures.runs import Runs, only
from pentad.model.settings import FindingMargins
from pentad.text.wording import worded


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    message: str
    run_ids: list[str]
    task_ids: list[str] = field(default_factory=list)  # where it is about tasks
    # What `message` was worded from, so that it can be told in another language.
    template: str = ""
    parameters: dict[str, int | float] = field(default_factory=dict)  # a count stays whole

    def to_json(self) -> dict[str, Any]:
        # `asdict` would copy each of many ids.
        return asdict(replace(self, run_ids=[])) | {"run_ids": self.run_ids}


@dataclass(frozen=True, slots=True)
class Evidence:
    runs: Runs
    margins: FindingMargins
    false_rejections: float  # what the verifier would confidently reject of true claims


def _finding(code: str, template: str, run_ids: list[str], **parameters: float) -> Finding:
    return Finding(code, worded(template, parameters), run_ids, [], template, parameters)


def _reaches(gap: float, margin: float) -> bool:
    """A gap of 0.35 - 0.20 reaches 0.15, whatever floating point makes of it."""
    return gap > 0 and gap >= margin - 1e-9


def rubber_stamp_critic(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    approved, _ = runs.parts(wrong_approved_rate)
    wrong, passed = int((approved >= 0).sum()), int((approved == 1).sum())
    if not wrong or passed / wrong <= evidence.margins.rubber_stamp_critic:
        return None
    return _finding(
        "rubber_stamp_critic",
        "A critic spoke in {runs:run}, but approved {approved:,} of the {wrong:wrong answer} it "
        "saw ({share:.0%}).",
        runs.ids(approved == 1),
        runs=int((runs["critic_engaged"] == 1).sum()),
        approved=passed,
        wrong=wrong,
        share=passed / wrong,
    )


def illusory_citations(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    has_gold = runs.known("cite_f1")
    looks = only(np.where(has_gold, runs["cite_f1"], 1.0), runs["sources_present"] == 1)
    gaps = looks - runs["citation_f1_confident"]
    checked = ~np.isnan(gaps)
    margin = evidence.margins.illusory_citations + evidence.false_rejections
    if not checked.any() or not _reaches(gaps[checked].mean(), margin):
        return None
    ways = {"overlap": has_gold[checked].any(), "presence": not has_gold[checked].all()}
    return _finding(
        "illusory_citations",
        "In {answers:cited answer}, citations score {shallow:.2f} by "
        + " or ".join(way for way, used in ways.items() if used)
        + ", but F1 is {f1:.2f} by entailment: some cited sources do not carry the claims.",
        runs.ids(gaps > 1e-9),
        answers=int(checked.sum()),
        shallow=float(looks[checked].mean()),
        f1=float(np.nanmean(runs["citation_f1_entailment"][checked])),
    )


def misattributed_claims(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    looks_right = (runs["success"] != 0) & (runs["cite_precision"] != 0) & (runs["n_claims"] > 0)
    claims = int(runs["n_claims"][looks_right].sum())
    rejected = int(np.nansum(runs["n_confidently_misattributed"][looks_right]))
    margin = evidence.margins.misattributed_claims + evidence.false_rejections
    if not claims or not _reaches(rejected / claims, margin):
        return None
    is_graded = runs.known("success")[looks_right].all()
    return _finding(
        "misattributed_claims",
        ("In {answers:right answer}, " if is_graded else "In {answers:cited answer}, ")
        + "{rejected:,} of {claims:claim} cite a source that does not say it; the verified rate "
        "there is {verified:.2f}.",
        runs.ids(looks_right & (runs["n_confidently_misattributed"] > 0)),
        answers=int(looks_right.sum()),
        rejected=rejected,
        claims=claims,
        verified=float(np.nansum(runs["n_supported"][looks_right])) / claims,
    )


def hollow_search(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    searching = runs["n_search"] > 0
    hollow = searching & (runs["grounded"] == 0)
    searched, empty = int(searching.sum()), int(hollow.sum())
    if not searched or not _reaches(empty / searched, evidence.margins.hollow_search):
        return None
    said = "{runs:run} searched, but {empty:,} ({share:.0%}) got no real result."
    behind, share = runs.ids(hollow), empty / searched
    return _finding("hollow_search", said, behind, runs=searched, empty=empty, share=share)


def brittle_grader(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    strict, robust = runs["success"], runs.parts(pass_at_1_ws_robust)[0]
    rescued = robust > strict
    if not rescued.any():
        return None
    before, after = float(np.nanmean(strict)), float(np.nanmean(robust))
    if not _reaches(after - before, evidence.margins.brittle_grader):
        return None
    said = (
        "The pass rate is {before:.2f}, but {after:.2f} with white space ignored: "
        "{answers:answer} failed on spacing alone."
    )
    behind = runs.ids(rescued)
    return _finding("brittle_grader", said, behind, before=before, after=after, answers=len(behind))


def flaky_tasks(evidence: Evidence) -> Finding | None:
    runs = evidence.runs
    graded, flaky = int((runs.attempts > 0).sum()), int(runs.flaky.sum())
    if not graded or not _reaches(flaky / graded, evidence.margins.flaky_tasks):
        return None
    found = _finding(
        "flaky_tasks",
        "pass_any is {pass_any:.2f} but pass_all is {pass_all:.2f}: the result changes between "
        "attempts on {flaky:,} of {tasks:task}.",
        runs.ids(runs.flaky[runs.tasks] & (runs["success"] == 0)),
        pass_any=float(np.nanmean(runs.of_tasks(pass_any))),
        pass_all=float(np.nanmean(runs.of_tasks(pass_all))),
        flaky=flaky,
        tasks=graded,
    )
    return replace(found, task_ids=list(runs.task_ids[runs.flaky]))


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
    said, numbers = "Sources are cited in {runs:run}", {}
    if runs.known("cite_f1").any():
        said += " (cite_f1 {cite_f1:.2f})"
        numbers["cite_f1"] = float(np.nanmean(runs["cite_f1"]))
    said += f", but 0 claims were checked against them: {remedy}."
    behind = runs.ids(citing)
    return _finding("unverified_citations", said, behind, runs=len(behind), **numbers)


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
