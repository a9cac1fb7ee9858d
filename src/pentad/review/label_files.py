"""Labels in bulk: store a file of them, or hold the verifier against a file of labelled claims."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pentad.board.labelled import VERIFIER, Calibration, Label, calibrate
from pentad.formats import values
from pentad.formats.claim_file import read_claims
from pentad.formats.label_file import verdict
from pentad.model.annotation import Annotation
from pentad.model.cause import Blame
from pentad.model.errors import InputError
from pentad.production.wanted import queue_rated
from pentad.review.causes import causes_of, persons_blame, replace_blames
from pentad.review.labels import NewLabel, annotation_for
from pentad.store.review.labels import Judged, save_labels
from pentad.verification.verify import verify_pairs
from pentad.workspace import Workspace


@dataclass(frozen=True, slots=True)
class LabelsStored:
    labels: int
    causes: int
    blank: int


def store_labels(
    workspace: Workspace, rows: Iterable[tuple[str, dict[str, Any]]], source: str
) -> LabelsStored:
    """Rows as `read_labels` gives them: all are stored, or none."""
    labels: dict[tuple[str | None, ...], tuple[Annotation, str]] = {}
    causes: dict[str, Blame | None] = {}
    known = causes_of(workspace)
    blank = 0
    with workspace.store.read() as tx:
        for where, fields in rows:
            blank += not fields
            if not fields:
                continue
            cause, stage = fields.pop("root_cause", None), fields.pop("failure_stage", None)
            try:
                new = NewLabel(**fields)
                label = annotation_for(tx, workspace, new, source)
                if blame := persons_blame(known, cause, stage, new.note):
                    if label.run_id is None:
                        raise InputError("A cause is about a run, not a thread.")
                    causes[label.run_id] = blame
                if "passed" in fields:
                    item = (label.run_id, label.span_id, label.thread_id, label.name)
                    first, there = labels.setdefault((*item, label.claim_id), (label, where))
                    if first.value != label.value:
                        raise InputError(f"{there} gives the same item the other label. Keep one.")
            except InputError as error:
                raise InputError(f"{where}: {error}" if where else str(error)) from error
    if not labels and not causes:
        raise InputError(f"{source} has no labels. Put pass or fail in a column named 'label'.")
    with workspace.store.write() as tx:
        save_labels(tx, workspace.project_id, [label for label, _ in labels.values()])
        queue_rated(tx, workspace.project_id, (label.run_id for label, _ in labels.values()))
        replace_blames(tx, workspace, causes)
    return LabelsStored(len(labels), len(causes), blank)


async def calibrate_file(workspace: Workspace, path: Path) -> Calibration:
    """Rows with no label are left out. Nothing is stored but the verifier's cache."""
    rows, truths, unlabelled = [], [], 0
    for row in read_claims(path, workspace.settings):
        with values.reading(row.where):
            truth = values.within("supported", verdict, row.supported)
        unlabelled += truth is None
        if truth is not None:
            rows.append(row)
            truths.append(truth)
    if not rows:
        raise InputError(
            f"{path} has no labels. Give each row 'supported': true or false. To check claims "
            "that have none, use `pentad verify`."
        )
    if unlabelled:
        workspace.progress.say(f"Rows with no label, which are left out: {unlabelled:,}.")
    answers = await verify_pairs(workspace, [row.pair for row in rows])
    judged = [
        Judged(str(row.id), None, None, str(place), said.supported, said.verifier, said.confidence)
        for place, (row, said) in enumerate(zip(rows, answers, strict=True))
    ]
    labels = {each.item: Label(truth, False) for each, truth in zip(judged, truths, strict=True)}
    return calibrate(VERIFIER, judged, labels)
