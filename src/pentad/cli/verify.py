"""`verify`: check a file of claims against their sources."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from pentad.cli import options
from pentad.cli.terminal.claims_view import print_verdicts, print_verifiers
from pentad.cli.terminal.output import print_json
from pentad.formats.claim_file import read_claims
from pentad.metrics.grounding.verdicts import verdict_of
from pentad.verification.verify import verify_pairs
from pentad.workspace import Workspace


def verify(
    file: Annotated[Path, typer.Argument(help="Rows of id, claim and sources: JSON, CSV or xlsx.")],
    verifier: options.Verifier = None,
    json: options.Json = False,
    workspace: Workspace = options.OPENED,
) -> None:
    """Check whether each claim in a file is supported by its sources."""
    rows = list(read_claims(file, workspace.settings))
    answers = asyncio.run(verify_pairs(workspace, [row.pair for row in rows]))
    verdicts = [
        verdict_of(answer, row.sources, cites=bool(row.sources))
        for row, answer in zip(rows, answers, strict=True)
    ]
    for row, verdict in zip(rows, verdicts, strict=True):
        verdict.claim_id, verdict.claim_text = str(row.id), row.claim
    if json:
        print_json(
            [
                {
                    "id": row.id,
                    "supported": verdict.supported,
                    "confidence": verdict.confidence,
                    "label": verdict.label,
                    "evidence": [source.text for source in verdict.evidence],
                    "confident": verdict.confident,
                    "contradicted": verdict.hallucination,
                    "language": verdict.language,
                    "verifier": verdict.verifier,
                    "excerpted": bool(verdict.excerpted),
                }
                for row, verdict in zip(rows, verdicts, strict=True)
            ]
        )
    else:
        print_verdicts(verdicts, with_ids=True)
        print(f"{sum(a.supported for a in answers):,} of {len(answers):,} claims are supported.")
        print_verifiers(verdicts)
