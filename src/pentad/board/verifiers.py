"""Whose verdicts the entailment figures rest on, and how far those can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

from pentad.board.labelled import ENOUGH_OF_EACH, VERIFIER, labels_by_subject
from pentad.judges.entailment.calibration import calibration_of
from pentad.model.run import REPORTED
from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.facts import verifier_totals
from pentad.store.labels import Judged, claim_labelled_run_ids, claim_verdicts, load_labels
from pentad.store.statements import chunks

# Taken for a local model that nobody has measured: the most that calibration ever allows.
ASSUMED_FALSE_REJECTIONS = 0.1


@dataclass(frozen=True, slots=True, kw_only=True)
class VerifierUse:
    """One verifier's work in one language."""

    verifier: str
    language: str | None
    n_claims: int
    tpr: float | None = None
    tnr: float | None = None
    measured_on: str | None = None
    false_rejections: float  # the share of true claims that it rejects with confidence

    @property
    def description(self) -> str:
        if self.verifier == REPORTED and self.tpr is None:
            return "Verdicts came with the runs; their verifier's TPR and TNR are unknown."
        who = f"Verifier {self.verifier}" + (f" ({self.language})" if self.language else "")
        if self.tpr is None or self.tnr is None:
            return f"{who} is not calibrated: TPR and TNR unknown. See `pentad calibrate`."
        return f"{who}: TPR {self.tpr:.2f}, TNR {self.tnr:.2f} on {self.measured_on}."


def verifiers_of(tx: Tx, selection: Selection) -> list[VerifierUse]:
    """The one that checked most claims comes first."""
    return [
        _examined(tx, selection.project_id, verifier or REPORTED, language, n_claims)
        for verifier, language, n_claims in verifier_totals(tx, selection)
    ]


def _examined(
    tx: Tx, project_id: int, verifier: str, language: str | None, n_claims: int
) -> VerifierUse:
    """The one place that decides where a verifier's error rates come from."""
    true, false = _labelled_claims(tx, project_id, verifier, language)
    if min(len(true), len(false)) >= ENOUGH_OF_EACH:
        return VerifierUse(
            verifier=verifier,
            language=language,
            n_claims=n_claims,
            tpr=sum(each.passed for each in true) / len(true),
            tnr=sum(not each.passed for each in false) / len(false),
            measured_on=f"{len(true) + len(false):,} claims that you labelled",
            false_rejections=sum(each.confident and not each.passed for each in true) / len(true),
        )
    shipped = calibration_of(verifier, language or "und")
    if shipped is None:
        allowed = ASSUMED_FALSE_REJECTIONS if verifier.startswith("local") else 0.0
        return VerifierUse(
            verifier=verifier, language=language, n_claims=n_claims, false_rejections=allowed
        )
    return VerifierUse(
        verifier=verifier,
        language=language,
        n_claims=n_claims,
        tpr=shipped.tpr,
        tnr=shipped.tnr,
        measured_on=f"{shipped.n:,} public claims",
        false_rejections=shipped.true_confidently_rejected,
    )


def _labelled_claims(
    tx: Tx, project_id: int, verifier: str, language: str | None
) -> tuple[list[Judged], list[Judged]]:
    """Its verdicts, in any batch, on the claims labelled true and on those labelled false."""
    found: dict[bool, list[Judged]] = {True: [], False: []}
    for run_ids in chunks(claim_labelled_run_ids(tx, project_id, verifier, language)):
        some = Selection(project_id=project_id, run_ids=run_ids)
        labels = labels_by_subject(load_labels(tx, some, named=True)).get(VERIFIER, {})
        for verdict in claim_verdicts(tx, some):
            if verdict.item in labels:
                found[labels[verdict.item].passed].append(verdict)
    return found[True], found[False]


def false_rejections(verifiers: Sequence[VerifierUse]) -> float:
    """The share of these claims that would be confidently rejected even if all were true."""
    claims = sum(use.n_claims for use in verifiers)
    return sum(use.false_rejections * use.n_claims for use in verifiers) / claims if claims else 0.0
