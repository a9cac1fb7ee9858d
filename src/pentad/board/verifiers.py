"""Whose verdicts the entailment figures rest on, and how far those can be trusted."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pentad.board.labelled import ENOUGH_OF_EACH, VERIFIER, labels_by_subject
from pentad.board.sample import Estimate
from pentad.judges.entailment.calibration import calibration_of
from pentad.model.run import REPORTED
from pentad.model.selection import Selection
from pentad.stats.correction import Corrected, corrected_by_rates, effective_size
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.review.labels import Judged, claim_labelled_run_ids, claim_verdicts, load_labels
from pentad.text.wording import counted

# Taken for a local model that nobody has measured: the most that calibration ever allows.
ASSUMED_FALSE_REJECTIONS = 0.1
# Our rates were measured on other people's answers. However many those were, a corrected rate
# trusts them as it would this many labels of true claims, and of false ones.
_SHIPPED_WORTH = (150, 30)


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
    n_true: int = 0  # how many labels the TPR is worth
    n_false: int = 0

    @property
    def description(self) -> str:
        if self.verifier == REPORTED and self.tpr is None:
            return "Verdicts came with the runs; their verifier's TPR and TNR are unknown."
        who = f"Verifier {self.verifier}" + (f" ({self.language})" if self.language else "")
        if self.tpr is None or self.tnr is None:
            return f"{who} is not calibrated: TPR and TNR unknown. See `pentad calibrate`."
        return f"{who}: TPR {self.tpr:.2f}, TNR {self.tnr:.2f} on {self.measured_on}."


def verifiers_of(
    tx: Tx, project_id: int, totals: Iterable[tuple[str | None, str | None, int]]
) -> list[VerifierUse]:
    """From `verifier_totals`. The one that checked most claims comes first."""
    return [
        _examined(tx, project_id, verifier or REPORTED, language, n_claims)
        for verifier, language, n_claims in sorted(totals, key=lambda each: (-each[2], str(each)))
    ]


def with_languages_joined(uses: Sequence[VerifierUse]) -> list[VerifierUse]:
    """The languages in which a verifier is not measured need only one note."""
    alike: dict[tuple[str, str | None], list[VerifierUse]] = {}
    for use in uses:
        alike.setdefault((use.verifier, None if use.tpr is None else use.language), []).append(use)
    return [
        replace(some[0], language=", ".join(use.language for use in some if use.language))
        for some in alike.values()
    ]


def _examined(
    tx: Tx, project_id: int, verifier: str, language: str | None, n_claims: int
) -> VerifierUse:
    """The one place that decides where a verifier's error rates come from.

    Each of the user's labels takes the place of a share of ours, until there are enough alone.
    """
    true, false = _labelled_claims(tx, project_id, verifier, language)
    use = VerifierUse(verifier=verifier, language=language, n_claims=n_claims, false_rejections=0.0)
    shipped, labelled = calibration_of(verifier, language or "und"), len(true) + len(false)
    has_enough = min(len(true), len(false)) >= ENOUGH_OF_EACH
    if shipped is None and not has_enough:
        return replace(
            use, false_rejections=ASSUMED_FALSE_REJECTIONS * verifier.startswith("local")
        )

    def rate(seen: list[bool], ours: str) -> float:
        lacking = max(ENOUGH_OF_EACH - len(seen), 0)
        return float(sum(seen) + lacking * getattr(shipped, ours, 0)) / (len(seen) + lacking)

    def worth(seen: list[Judged], ours: int) -> int:
        return len(seen) + round(ours * max(1 - len(seen) / ENOUGH_OF_EACH, 0))

    sources = [] if has_enough or shipped is None else [shipped.measured_on]
    sources += [f"{counted(labelled, 'claim')} that you labelled"] * bool(labelled)
    surely_rejected = [each.confident and not each.passed for each in true]
    return replace(
        use,
        tpr=rate([each.passed for each in true], "tpr"),
        tnr=rate([not each.passed for each in false], "tnr"),
        measured_on=" and ".join(sources),
        false_rejections=rate(surely_rejected, "true_confidently_rejected"),
        n_true=worth(true, _SHIPPED_WORTH[0]),
        n_false=worth(false, _SHIPPED_WORTH[1]),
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


def corrected_share(raw: Estimate, verifiers: Sequence[VerifierUse]) -> Corrected | None:
    """The share of claims that are supported, allowing for the verifiers' mistakes.

    None unless the error rates are known for nine claims in ten.
    """
    known = [use for use in verifiers if use.tpr is not None and use.tnr is not None]
    claims = sum(use.n_claims for use in known)
    if raw.value is None or not claims or claims < 0.9 * sum(use.n_claims for use in verifiers):
        return None

    def mean(name: str) -> float:
        return float(sum(getattr(use, name) * use.n_claims for use in known) / claims)

    spread = None if raw.low is None or raw.high is None else raw.high - raw.low
    return corrected_by_rates(
        (raw.value, effective_size(raw.value, spread, raw.n)),
        (mean("tpr"), mean("n_true")),
        (mean("tnr"), mean("n_false")),
    )


def grader_notes(graded: Mapping[tuple[str, str], int]) -> Iterator[str]:
    """Who graded the prose answers, and how often it agrees with labels."""
    for (name, language), count in sorted(graded.items()):
        said = f"The local model graded {counted(count, 'prose answer')} ({language})"
        if measured := calibration_of(name, language):
            agreement = f"{measured.grading_agreement:.0%} of {measured.grading_measured_on}"
            yield f"{said}; it agrees with the labels on {agreement}."
        else:
            yield f"{said}; its agreement with people there is not measured."
