"""Rows of claims with their sources, as `verify` and `calibrate` read them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pentad.formats import values as v
from pentad.formats.read import read_rows
from pentad.formats.runs.run_parts import sources
from pentad.model.errors import InputError
from pentad.model.run import Source
from pentad.model.settings import Settings
from pentad.model.support import Pair

_CLAIM = "claim/claim_text/statement/hypothesis/주장"
_SOURCES = "sources/source/context/contexts/retrieval_context/premise/document/documents/출처/근거"
_LABEL = "supported/label/라벨"
_FIELDS = v.field_table(
    (v.anything, "id/claim_id"), (v.text, _CLAIM), (sources, _SOURCES), (v.anything, _LABEL)
)


@dataclass(slots=True)
class ClaimRow:
    id: str | int  # as the file has it; the row's number where it has none
    claim: str
    sources: list[Source]
    supported: Any  # a person's label, as it was written
    where: str

    @property
    def pair(self) -> Pair:
        return Pair(self.claim, tuple(source.passage for source in self.sources))


def read_claims(path: Path | str, settings: Settings) -> Iterator[ClaimRow]:
    known = ["id", *_LABEL.split("/"), *_CLAIM.split("/"), *_SOURCES.split("/")]
    for number, (where, row) in enumerate(read_rows(path, settings, known=known), start=1):
        with v.reading(where):
            fields, _ = v.fields_of(row, _FIELDS)
            id_ = fields.get("id")
            id_ = id_ if type(id_) is int else v.within("id", v.label, id_)
        columns = {_FIELDS[key][0] for name in row if (key := v.folded(str(name))) in _FIELDS}
        if not fields.get("claim", "").strip() or "sources" not in columns:
            lacking = "'sources'" if fields.get("claim", "").strip() else "'claim'"
            raise InputError(
                f"{where}: there is no {lacking}. Each row needs a claim and its sources, as in "
                '{"id": "c1", "claim": "It opens at 9.", "sources": ["Doors open at 9."]}.'
            )
        yield ClaimRow(
            number if id_ is None else id_,
            fields["claim"].strip(),
            fields.get("sources", []),
            fields.get("supported"),
            where,
        )
