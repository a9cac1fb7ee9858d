"""A grader, a metric or a verifier, held against people's labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from pentad.board.sample import Estimate, Sums
from pentad.formats.values import folded
from pentad.model.annotation import FROM_CLIENTS, Annotation
from pentad.model.selection import Selection
from pentad.stats.correction import (
    Confusion,
    Corrected,
    best_threshold,
    corrected_rate,
    rogan_gladen,
)
from pentad.stats.intervals import wilson
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.review.labels import Judged, load_labels, metric_verdicts
from pentad.text.wording import counted

GRADER, VERIFIER = "grader", "verifier"  # the subjects of labels, beside each metric's name
ENOUGH_OF_EACH = 20  # labels that say "pass", and labels that say "fail"
NEARLY_ALL = 0.95
_FEWEST_FOR_A_HABIT = 10

ItemKey = tuple[str | None, ...]


class Label(NamedTuple):
    passed: bool
    sampled: bool
    voices: Mapping[str, bool] = {}  # what each person said, oldest first


def labels_by_subject(annotations: Iterable[Annotation]) -> dict[str, dict[ItemKey, Label]]:
    """By folded subject. An item's labels decide it; with none, most of its ratings do."""
    given: defaultdict[tuple[str, ItemKey], list[Annotation]] = defaultdict(list)
    for each in annotations:
        if each.passed is not None:
            subject = VERIFIER if each.claim_id else folded(each.name or GRADER)
            given[subject, (each.run_id, each.span_id, each.thread_id, each.claim_text)].append(
                each
            )
    found: defaultdict[str, dict[ItemKey, Label]] = defaultdict(dict)
    for (subject, item), said in given.items():
        if labels := [each for each in said if each.source != FROM_CLIENTS]:
            found[subject][item] = _decided(labels)
        elif lead := _lead(said):
            found[subject][item] = Label(lead > 0, bool(said[-1].sampled))
    return dict(found)


def _lead(said: Sequence[Annotation]) -> int:
    return sum(1 if each.passed else -1 for each in said)


def _decided(labels: Sequence[Annotation]) -> Label:
    """Most people decide, unless the latest label is no person's, which then does.

    In a tie the first stands: to drop what people dispute would leave a judge the easy items.
    """
    personal = {each.person: each for each in labels if each.person}
    deciding = list(personal.values()) if labels[-1].person else labels[-1:]
    voices = {person: bool(each.passed) for person, each in personal.items()}
    return Label((_lead(deciding) or _lead(deciding[:1])) > 0, bool(deciding[0].sampled), voices)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    subject: str
    examiners: list[str]  # the judges, graders or verifiers that gave the verdicts
    n_items: int  # with a verdict
    n: int  # of those, with a label
    confusion: Confusion
    tpr: Estimate
    tnr: Estimate
    balanced_accuracy: float | None
    raw_rate: float | None
    corrected: Corrected | None
    threshold: float | None
    suggested_threshold: float | None
    suggested_accuracy: float | None  # balanced, and on the labels that chose the threshold
    random: bool  # whether the labels are a random sample of the items, or all of them
    warnings: list[str]
    notes: list[str]
    disagreements: list[str]  # ids of runs, or of threads
    borrowed: bool = False  # it has no labels of its own, and those of whole runs stand in

    def to_json(self) -> dict[str, Any]:
        result = asdict(self)
        for key, name in (("tpr", "examiner_tpr"), ("tnr", "examiner_tnr")):
            found = result.pop(key)
            result[name] = found.pop("value")
            result |= {f"{name}_{part}": value for part, value in found.items()}
        fixed = result.pop("corrected") or {}
        return result | {
            "corrected_rate": fixed.get("value"),
            "corrected_rate_low": fixed.get("low"),
            "corrected_rate_high": fixed.get("high"),
        }


def calibrate(
    subject: str,
    judged: Sequence[Judged],
    labels: Mapping[ItemKey, Label],
    totals: tuple[int, int] | None = None,
) -> Calibration:
    """`totals` is how many items passed and failed, where `judged` is only some of them."""
    passes = sum(each.passed for each in judged)
    passes, fails = totals or (passes, len(judged) - passes)
    pairs = [(each, labels[each.item]) for each in judged if each.item in labels]
    seen = Counter((each.passed, label.passed) for each, label in pairs)
    confusion = Confusion(
        true_passes=seen[True, True],
        false_passes=seen[True, False],
        true_fails=seen[False, False],
        false_fails=seen[False, True],
    )
    tpr = _rate(confusion.true_passes, confusion.false_fails)
    tnr = _rate(confusion.true_fails, confusion.false_passes)
    thresholds = {each.threshold for each in judged}
    threshold = thresholds.pop() if len(thresholds) == 1 else None
    valued = [(each.value, label.passed) for each, label in pairs if each.value is not None]
    best = best_threshold(valued, threshold) if len(valued) == len(pairs) else None
    found = Calibration(
        subject=subject,
        examiners=sorted({each.by for each in judged if each.by}),
        n_items=passes + fails,
        n=len(pairs),
        confusion=confusion,
        tpr=tpr,
        tnr=tnr,
        balanced_accuracy=(
            None if tpr.value is None or tnr.value is None else (tpr.value + tnr.value) / 2
        ),
        raw_rate=passes / (passes + fails) if passes + fails else None,
        corrected=corrected_rate(passes, fails, confusion),
        threshold=threshold,
        suggested_threshold=best and best[0],
        suggested_accuracy=best and best[1],
        random=len(pairs) == passes + fails or all(label.sampled for _, label in pairs),
        warnings=[],
        notes=[],
        disagreements=sorted(
            {str(one.run_id or one.thread_id) for one, said in pairs if one.passed != said.passed}
        ),
    )
    return replace(found, warnings=_warnings(found), notes=_notes(found))


def carried_over(own: Calibration, other: Calibration, batch: str) -> Calibration:
    """`own`'s pass rate, corrected by the TPR and TNR that labels gave in another batch."""
    if (own.examiners, own.threshold) != (other.examiners, other.threshold):
        note = f"The labels of {batch} are on another judge or threshold, and were not used."
        return replace(own, notes=[*own.notes, note])
    passes = round((own.raw_rate or 0) * own.n_items)
    corrected = rogan_gladen(passes, own.n_items - passes, other.confusion)
    note = f"The labels are those of {batch}: this holds only if it errs here as it did there."
    if corrected is None:
        note = f"The labels of {batch} do not show it clearly above chance, so correct nothing."
    return replace(
        other,
        n_items=own.n_items,
        raw_rate=own.raw_rate,
        corrected=corrected,
        random=False,
        notes=[note],
    )


def _rate(hits: int, misses: int) -> Estimate:
    n = hits + misses
    return Estimate(hits / n, *wilson(hits / n, n), n) if n else Estimate()


def _warnings(found: Calibration) -> list[str]:
    tpr, tnr, seen, raw = found.tpr.value, found.tnr.value, found.confusion, found.raw_rate or 0
    if tnr is not None and tnr <= 0.25 and raw >= 0.75:
        return [
            f"It passes nearly everything: {seen.false_passes:,} of the {found.tnr.n:,} that "
            "were labelled as failing. A pass from it says little."
        ]
    if tnr is None and raw >= NEARLY_ALL and found.n_items >= _FEWEST_FOR_A_HABIT:
        return [f"It passes nearly everything ({raw:.0%}), and no label shows that it can fail."]
    if tpr is not None and tpr <= 0.25 and raw <= 0.25:
        return [
            f"It fails nearly everything: {seen.false_fails:,} of the {found.tpr.n:,} that "
            "were labelled as passing. A fail from it says little."
        ]
    if tpr is not None and tnr is not None and tpr + tnr <= 1 and found.n >= _FEWEST_FOR_A_HABIT:
        return ["On these labels it does no better than a coin."]
    return []


def _notes(found: Calibration) -> list[str]:
    if not found.n:
        return ["Nothing that it judged has a label yet."]
    notes = []
    for rate, name, word in ((found.tpr, "TPR", "pass"), (found.tnr, "TNR", "fail")):
        if not rate.n:
            notes.append(f"No label says '{word}', so the {name} is unknown.")
        elif rate.n < ENOUGH_OF_EACH:
            notes.append(
                f"The {name} rests on {counted(rate.n, 'label')}; aim for {ENOUGH_OF_EACH}."
            )
    if found.corrected is None:
        notes.append("A corrected rate needs labels on some of its passes and some of its fails.")
    if not found.random:
        notes.append(
            "The labels are not a random sample. If they were chosen for looking wrong or "
            "right, these figures lean the same way."
        )
    return notes


def labelled_metrics(
    tx: Tx, selection: Selection, results: Mapping[str, Sums]
) -> dict[str, Calibration]:
    """For a board: the metrics that have labels of their own. Only labelled items are read."""
    labels = labels_by_subject(load_labels(tx, selection, named=True)) if results else {}
    mine = {name: labels[folded(name)] for name in results if folded(name) in labels}
    items = [item for of_metric in mine.values() for item in of_metric]
    parts = [replace(selection, run_ids=some) for some in chunks({i[0] for i in items if i[0]})]
    parts += [replace(selection, thread_id=thread) for thread in {i[2] for i in items if i[2]}]
    judged: defaultdict[str, dict[ItemKey, Judged]] = defaultdict(dict)
    for part in parts:
        for name, verdicts in metric_verdicts(tx, part).items():
            judged[name] |= {each.item: each for each in verdicts}
    found = {}
    for name, of_metric in mine.items():
        totals = (round(results[name]["passed"]), round(results[name]["failed"]))
        found[name] = calibrate(name, list(judged[name].values()), of_metric, totals)
    return {name: each for name, each in found.items() if each.n}
