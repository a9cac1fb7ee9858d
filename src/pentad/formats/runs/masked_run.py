"""Mask a whole run at once, so that what is graded is what is stored."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial

from pentad.model.case import as_text
from pentad.model.run import Run, Verdict
from pentad.text.masking import current_masker, mask_value, may_need_masking
from pentad.text.masking.masker import shapeless_masks
from pentad.text.masking.masks import MASKS, tags_in


def mask_run(run: Run) -> None:
    """The run's fields are replaced. What they held, which others may share, is not changed."""
    if not may_need_masking(run):
        return
    before, masked = run.output, mask_value(run)
    for field in fields(Run):
        setattr(run, field.name, getattr(masked, field.name))
    _mask_alike(run)
    if run.verdicts and before and run.output and before != run.output:
        move = _mover(before, run.output)
        run.verdicts = [_moved(verdict, move) for verdict in run.verdicts]


def _mask_alike(run: Run) -> None:
    """A password such as `tiger` or `4821` is known only where it is named. Where an answer, its
    reference or its evidence names one and another just says it, they must still agree.
    """
    results = [(span.tool_result, span.documents) for span in run.spans if span.is_call]
    evidence = as_text([run.input, run.sources, run.context, run.tools_called, results])
    output, expected = run.output or "", as_text(run.expected or "")
    said, wanted, given = map(shapeless_masks, (output, expected, evidence))
    named = said | wanted | given
    repeated = _tags_of_words(output, wanted | given) | _tags_of_words(expected, said | given)
    # Where both name it, they agree already, and its other uses are other words.
    if not (repeated := repeated - (said.keys() & wanted.keys())):
        return
    hide = partial(current_masker().with_repeats, plain=True)
    # One that the evidence says plainly too, such as `admin`, is also something else there.
    hidden = {tag: named[tag] for tag in repeated - _tags_of_words(evidence, named)}
    run.output, run.expected = hide(run.output, hidden), hide(run.expected, hidden)
    run.spans = [replace(span, content=hide(span.content, hidden)) for span in run.spans]
    for span in run.spans:
        if span.kind == "verdict":  # a gate's input is an answer too
            span.input = hide(span.input, hidden)


def _tags_of_words(text: str, named: dict[str, str]) -> set[str]:
    if not named:
        return set()
    return tags_in(current_masker().with_repeats(MASKS.sub(" ", text), named, plain=True))


def _mover(before: str, after: str) -> Callable[[int], int]:
    """From a position in a text to the same place once it is masked."""
    kept = [(0, 0)]  # where each stretch between masks starts, before and after
    masks = list(MASKS.finditer(after))
    for mask, following in zip(masks, [*masks[1:], None], strict=False):
        hidden_from = kept[-1][0] + mask.start() - kept[-1][1]
        stretch = after[mask.end() : following.start() if following else None]
        least = (
            len(mask[0]) if before.startswith(mask[0], hidden_from) else len(mask["shape"] or "x")
        )
        start = (
            before.find(stretch, hidden_from + least) if following else len(before) - len(stretch)
        )
        kept.append((max(start, hidden_from), mask.end()))

    def move(position: int) -> int:
        at = bisect_right(kept, (position, len(after) + 1)) - 1
        limit = kept[at + 1][1] if at + 1 < len(kept) else len(after)
        return min(kept[at][1] + position - kept[at][0], limit)

    return move


def _moved(verdict: Verdict, move: Callable[[int], int]) -> Verdict:
    if verdict.start is None or verdict.end is None:
        return verdict
    words = verdict.unsupported and [list(map(move, place)) for place in verdict.unsupported]
    return replace(verdict, start=move(verdict.start), end=move(verdict.end), unsupported=words)
