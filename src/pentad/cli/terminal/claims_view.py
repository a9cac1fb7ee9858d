"""Claims beside their verdicts and evidence, for the terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.segment import Segment, Segments
from rich.text import Text

from pentad.cli.terminal.output import console
from pentad.judges.entailment.calibration import calibration_of
from pentad.metrics.grounding.marking import stretches
from pentad.metrics.grounding.scores import claim_verdicts, is_supported, label_of, verifiers_behind
from pentad.model.run import Run, Verdict
from pentad.text.terminal import printable

_QUESTION_CHARACTERS = 240
_INDENT = len("fabricated_source") + 2


def print_claims(run: Run) -> None:
    """Prints nothing for a run without verdicts on claims."""
    claims = claim_verdicts(run)
    if claims:
        supported = sum(map(is_supported, claims))
        console().print(Text(f"Claims: {supported} of {len(claims)} supported", style="bold"))
        print_verdicts(claims, answer=run.output or "")
        print_verifiers(claims)


def marked_answer(run: Run) -> Text:
    """A rejected claim stands in ‹ › and its unsupported words in « », for where colour is lost."""
    claims, text = claim_verdicts(run), Text()
    for stretch in stretches(run.output or "", claims):
        rejected = [claims[at] for at in stretch.claims if not is_supported(claims[at])]
        style = min(map(_style, rejected), default="")  # red before yellow
        text.append("‹" * bool(rejected), style)
        for part, at_fault in stretch.parts:
            shown = f"«{printable(part)}»" if at_fault else printable(part)
            text.append(shown, f"bold underline {style}" if at_fault else style)
        text.append("›" * bool(rejected), style)
    return text


def print_listing(listed: Sequence[tuple[Run, list[Verdict]]]) -> None:
    """Some claims of each of many runs, under its question."""
    out = console()
    for run, claims in listed:
        question = textwrap.shorten((run.input or "")[:2000], _QUESTION_CHARACTERS, placeholder="…")
        place = f"{run.batch_id}/{run.task_id}/{run.attempt}" if run.batch_id else str(run.run_id)
        heading = Text.assemble((printable(place), "bold"), "  ", printable(question))
        with out:  # one write
            out.print(heading)
            out.print(Segments(_verdicts(out, claims, run.output or "")))
    print_verifiers([claim for _, claims in listed for claim in claims])


def print_verdicts(claims: Iterable[Verdict], *, answer: str = "", with_ids: bool = False) -> None:
    out = console()
    out.print(Segments(_verdicts(out, claims, answer, with_ids=with_ids)))


def _verdicts(
    out: Console, claims: Iterable[Verdict], answer: str, *, with_ids: bool = False
) -> Iterator[Segment]:
    """In two columns. A table for each would take most of a long listing's time."""
    width = max(out.width - _INDENT, _INDENT)
    for claim in claims:
        marks = f" [{', '.join(claim.cited_ids)}]" if claim.cited_ids else ""
        name = f"{claim.claim_id}: " if with_ids else ""
        text = f"{name}{claim.claim_text or claim.claim_id or ''}{marks}"
        notes = [(f"\n{printable(note)}", "dim") for note in _notes(claim, answer)]
        lines = Text.assemble(printable(text), *notes).wrap(out, width, overflow="fold")
        labels = [
            Segment(label_of(claim).ljust(_INDENT), out.get_style(_style(claim))),
            *(Segment(each.ljust(_INDENT)) for each in _confidence(claim)),
        ]
        for label, line in zip_longest(labels, lines):
            yield label or Segment(" " * _INDENT)
            yield from line.render(out) if line else ()
            yield Segment.line()
        yield Segment.line()


def _style(claim: Verdict) -> str:
    return "green" if is_supported(claim) else "yellow" if claim.confident is False else "red"


def _confidence(claim: Verdict) -> Iterator[str]:
    if claim.confidence is not None and label_of(claim) not in ("uncited", "fabricated_source"):
        yield f"{claim.confidence:.2f}" + (", unsure" if claim.confident is False else "")


def _notes(claim: Verdict, answer: str) -> Iterator[str]:
    if words := [f"«{answer[start:end]}»" for start, end in claim.unsupported or ()]:
        yield f"Not supported: {', '.join(words)}"
    for source in claim.evidence:
        yield f"{source.id}: {source.text}"
    if claim.fabricated_ids:
        yield f"Never retrieved: {', '.join(claim.fabricated_ids)}."
    elif claim.hallucination:
        yield "The source says otherwise."
    if claim.excerpted and not is_supported(claim):
        yield "The sources are long, so only their best-matching parts were read."
    if claim.idle_ids:
        yield f"Adds nothing to this claim: {', '.join(claim.idle_ids)}."
    if claim.repeats:
        yield f"Said {claim.repeats + 1} times, counted once."


def print_verifiers(claims: Sequence[Verdict]) -> None:
    """Who gave these verdicts, and how often that verifier is right."""
    for name, language in verifiers_behind(claims):
        if name is None:
            line = "These verdicts came with the run."
        elif measured := calibration_of(name, language or ""):
            line = (
                f"Verifier {name} ({language}) accepts {measured.tpr:.0%} of true claims and "
                f"rejects {measured.tnr:.0%} of false ones. The number under a verdict is the "
                "probability that the claim is supported."
            )
        else:
            who = f"{name} ({language})" if language else name
            line = f"Verifier {who}: its accuracy on such claims is not measured."
        console().print(Text(printable(line), style="dim"))
