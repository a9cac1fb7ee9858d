"""Cross-checks: a shallow figure is held against a deeper one, and a disagreement is a finding."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from pentad.board.causes import MOST_RUN_IDS
from pentad.board.sample import Sums
from pentad.figures.library.outcome import pass_all, pass_any, pass_at_1_ws_robust
from pentad.figures.library.verification import wrong_approved_rate
from pentad.figures.runs import Names, Runs, only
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

    @property
    def may_have_more_runs(self) -> bool:
        """A regression, and any finding from rollups, lists only so many."""
        return len(self.run_ids) == MOST_RUN_IDS

    def to_json(self) -> dict[str, Any]:
        # `asdict` would copy each of many ids.
        ids = {"run_ids": self.run_ids, "task_ids": self.task_ids}
        return asdict(replace(self, run_ids=[], task_ids=[])) | ids


@dataclass(frozen=True, slots=True)
class Signs:
    """What the checks ask of some runs, so that rollups can keep it."""

    sums: Sums
    behind: dict[str, Names]  # by check, the runs that show it
    flaky_tasks: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Evidence:
    signs: Signs
    margins: FindingMargins
    false_rejections: float  # what the verifier would confidently reject of true claims

    def __getitem__(self, name: str) -> float:
        return self.signs.sums[name]

    def count(self, name: str) -> int:
        return round(self[name])

    def mean(self, name: str) -> float:
        return self[name] / self[f"{name} known"] if self[f"{name} known"] else math.nan

    def finding(self, code: str, template: str, **parameters: float) -> Finding:
        run_ids = self.signs.behind[code].tolist()
        return Finding(code, worded(template, parameters), run_ids, [], template, parameters)


def signs_in(runs: Runs) -> Signs:
    approved, robust = (runs.parts(each)[0] for each in (wrong_approved_rate, pass_at_1_ws_robust))
    citing, has_gold = runs["sources_present"] == 1, runs.known("cite_f1")
    looks = only(np.where(has_gold, runs["cite_f1"], 1.0), citing)
    gaps = looks - runs["citation_f1_confident"]
    checked, has_claims, searching = ~np.isnan(gaps), runs["n_claims"] > 0, runs["n_search"] > 0
    looks_right = (runs["success"] != 0) & (runs["errored"] != 1) & (runs["cite_precision"] != 0)
    looks_right &= has_claims
    behind = {
        "rubber_stamp_critic": approved == 1,
        "illusory_citations": gaps > 1e-9,
        "misattributed_claims": looks_right & (runs["n_confidently_misattributed"] > 0),
        "hollow_search": searching & (runs["grounded"] == 0),
        "brittle_grader": robust > runs["success"],
        "flaky_tasks": runs.flaky[runs.tasks] & (runs["success"] == 0),
        "unverified_citations": citing,
    }
    counted = behind | {
        "with a critic": runs["critic_engaged"] == 1,
        "wrong answers seen": approved >= 0,
        "checked with gold": checked & has_gold,
        "look right": looks_right,
        "look right, ungraded": looks_right & ~runs.known("success"),
        "searched": searching,
        "flaky": runs.flaky,
        "verified": has_claims | runs.known("citation_f1_entailment"),
        "checkable": citing & (runs["has_sources"] == 1),
    }
    summed = {
        "gap": gaps[checked],
        "looks": looks[checked],
        "entailment": runs["citation_f1_entailment"][checked],
        "claims": runs["n_claims"][looks_right],
        "rejected": runs["n_confidently_misattributed"][looks_right],
        "supported": runs["n_supported"][looks_right],
        "strict": runs["success"],
        "robust": robust,
        "cite_f1": runs["cite_f1"][has_gold],
        **{each.name: runs.of_tasks(each) for each in (pass_any, pass_all)},
    }
    sums: Sums = {name: int(np.count_nonzero(chosen)) for name, chosen in counted.items()}
    for name, values in summed.items():
        known = values[~np.isnan(values)]
        sums |= {name: float(known.sum()), f"{name} known": len(known)}
    ids = {code: runs.run_ids[chosen] for code, chosen in behind.items()}
    return Signs(sums, ids, runs.task_ids[runs.flaky].tolist())


def _reaches(gap: float, margin: float) -> bool:
    """A gap of 0.35 - 0.20 reaches 0.15, whatever floating point makes of it."""
    return gap > 0 and gap >= margin - 1e-9


def rubber_stamp_critic(evidence: Evidence) -> Finding | None:
    wrong, passed = evidence.count("wrong answers seen"), evidence.count("rubber_stamp_critic")
    if not wrong or passed / wrong <= evidence.margins.rubber_stamp_critic:
        return None
    return evidence.finding(
        "rubber_stamp_critic",
        "A critic spoke in {runs:run}, but approved {approved:,} of the {wrong:wrong answer} it "
        "saw ({share:.0%}).",
        runs=evidence.count("with a critic"),
        approved=passed,
        wrong=wrong,
        share=passed / wrong,
    )


def illusory_citations(evidence: Evidence) -> Finding | None:
    margin = evidence.margins.illusory_citations + evidence.false_rejections
    if not _reaches(evidence.mean("gap"), margin):
        return None
    checked, with_gold = evidence.count("gap known"), evidence.count("checked with gold")
    ways = {"overlap": with_gold > 0, "presence": with_gold < checked}
    return evidence.finding(
        "illusory_citations",
        "In {answers:cited answer}, citations score {shallow:.2f} by "
        + " or ".join(way for way, used in ways.items() if used)
        + ", but F1 is {f1:.2f} by entailment: some cited sources do not carry the claims.",
        answers=checked,
        shallow=evidence.mean("looks"),
        f1=evidence.mean("entailment"),
    )


def misattributed_claims(evidence: Evidence) -> Finding | None:
    claims, rejected = evidence.count("claims"), evidence.count("rejected")
    margin = evidence.margins.misattributed_claims + evidence.false_rejections
    if not claims or not _reaches(rejected / claims, margin):
        return None
    is_graded = not evidence["look right, ungraded"]
    return evidence.finding(
        "misattributed_claims",
        ("In {answers:right answer}, " if is_graded else "In {answers:cited answer}, ")
        + "{rejected:,} of {claims:claim} cite a source that does not say it; the verified rate "
        "there is {verified:.2f}.",
        answers=evidence.count("look right"),
        rejected=rejected,
        claims=claims,
        verified=evidence["supported"] / claims,
    )


def hollow_search(evidence: Evidence) -> Finding | None:
    searched, empty = evidence.count("searched"), evidence.count("hollow_search")
    if not searched or not _reaches(empty / searched, evidence.margins.hollow_search):
        return None
    said = "{runs:run} searched, but {empty:,} ({share:.0%}) got no real result."
    return evidence.finding(
        "hollow_search", said, runs=searched, empty=empty, share=empty / searched
    )


def brittle_grader(evidence: Evidence) -> Finding | None:
    before, after = evidence.mean("strict"), evidence.mean("robust")
    rescued = evidence.count("brittle_grader")
    if not rescued or not _reaches(after - before, evidence.margins.brittle_grader):
        return None
    said = (
        "The pass rate is {before:.2f}, but {after:.2f} with white space ignored: "
        "{answers:answer} failed on spacing alone."
    )
    return evidence.finding("brittle_grader", said, before=before, after=after, answers=rescued)


def flaky_tasks(evidence: Evidence) -> Finding | None:
    graded, flaky = evidence.count("pass_any known"), evidence.count("flaky")
    if not graded or not _reaches(flaky / graded, evidence.margins.flaky_tasks):
        return None
    found = evidence.finding(
        "flaky_tasks",
        "pass_any is {pass_any:.2f} but pass_all is {pass_all:.2f}: the result changes between "
        "attempts on {flaky:,} of {tasks:task}.",
        pass_any=evidence.mean("pass_any"),
        pass_all=evidence.mean("pass_all"),
        flaky=flaky,
        tasks=graded,
    )
    return replace(found, task_ids=evidence.signs.flaky_tasks)


def unverified_citations(evidence: Evidence) -> Finding | None:
    citing = evidence.count("unverified_citations")
    if not citing or evidence["verified"]:
        return None
    checkable = evidence["checkable"]
    remedy = "rescore with --verifier local" if checkable else "the runs lack the sources' text"
    said, numbers = "Sources are cited in {runs:run}", {}
    if evidence["cite_f1 known"]:
        said += " (cite_f1 {cite_f1:.2f})"
        numbers["cite_f1"] = evidence.mean("cite_f1")
    said += f", but 0 claims were checked against them: {remedy}."
    return evidence.finding("unverified_citations", said, runs=citing, **numbers)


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
