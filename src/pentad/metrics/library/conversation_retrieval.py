"""Retrieval, turn by turn, in a conversation."""

from collections.abc import Callable, Collection, Sequence
from statistics import fmean

from pentad.metrics.library.retrieval import (
    NOTHING_RETRIEVED,
    RELEVANT,
    USEFUL,
    average_precision,
    sentences_of,
)
from pentad.metrics.registry import MetricJudge, metric
from pentad.metrics.shapes.claims import (
    NO_CLAIM,
    SUPPORT,
    UnsupportedPasses,
    passing,
    verify_each,
)
from pentad.metrics.shapes.exchanges import (
    UNANSWERED,
    WINDOW,
    Exchange,
    Window,
    ask_about_exchanges,
    by_exchange,
    exchanges_of,
    unanswered_rows,
)
from pentad.metrics.shapes.verdicts import Row, explain, judge_each, share, with_verdicts
from pentad.model.run import Turn
from pentad.model.score import Result, Scored, Skipped
from pentad.model.support import Verifier
from pentad.text.sentences import split_sentences

_NO_RETRIEVAL = Skipped("No turn of the conversation has retrieval_context.", missing_field=True)


@metric("Turn Faithfulness", axis="grounding")
async def turn_faithfulness(
    turns: list[Turn],
    judge: MetricJudge | None,
    verifier: Verifier | None,
    earlier_turns: list[Turn] | None = None,
    *,
    window_size: Window = WINDOW,
    unsupported_passes: UnsupportedPasses = False,
) -> Result:
    """Faithfulness of each reply to the passages retrieved by then, averaged over the replies."""
    exchanges = exchanges_of(turns, earlier_turns)
    if not _retrieving(exchanges):
        return _NO_RETRIEVAL

    def searches(exchange: Exchange) -> list[Exchange]:
        return _retrieving(exchanges[max(exchange.number - window_size, 0) : exchange.number])

    def claims(exchange: Exchange) -> list[str]:
        return split_sentences(exchange.assistant) if searches(exchange) else []

    if judge:
        question = with_verdicts(
            "The items are sentences of the assistant's replies in <conversation>. Check each "
            "against the passages of its own exchange and earlier ones, and nothing else.",
            SUPPORT,
        )
        rows = await ask_about_exchanges(
            judge, question, exchanges, claims, window=window_size, show=("passages",)
        )
    else:
        rows = []
        for exchange in (each for each in exchanges if searches(each) and not each.is_earlier):
            found = await verify_each(
                verifier,
                exchange.assistant,
                exchange.user,
                _passages(searches(exchange)),
                tell_contradictions=unsupported_passes,
            )
            rows += [{"exchange": exchange.number, **row} for row in found]
    rows += unanswered_rows(exchanges, verdict=UNANSWERED)
    if not (counted := [row for row in rows if row["verdict"] != NO_CLAIM]):
        return Skipped("There are no claims to check.")
    good = passing(unsupported_passes)
    mean = fmean(map(_share_of(good), by_exchange(counted).values()))
    return Scored(mean, explain(counted, "claims", good), rows)


@metric("Turn Contextual Relevancy", axis="grounding")
async def turn_contextual_relevancy(
    turns: list[Turn],
    judge: MetricJudge,
    earlier_turns: list[Turn] | None = None,
    *,
    window_size: Window = WINDOW,
) -> Result:
    """Contextual Relevancy of each exchange that retrieved, averaged over those exchanges."""
    exchanges = exchanges_of(turns, earlier_turns)
    question = with_verdicts(
        "The items are the sentences of passages retrieved during <conversation>. "
        "Does each bear on what the user wanted in its exchange?",
        RELEVANT,
    )
    rows = await ask_about_exchanges(
        judge, question, exchanges, lambda e: sentences_of(e.passages or ()), window=window_size
    )
    return _mean(exchanges, rows, _share_of(("relevant",)), "retrieved sentences", "relevant")


@metric("Turn Contextual Precision", axis="grounding")
async def turn_contextual_precision(
    turns: list[Turn],
    expected_outcome: str,
    judge: MetricJudge,
    earlier_turns: list[Turn] | None = None,
    *,
    window_size: Window = WINDOW,
) -> Result:
    """Contextual Precision of each exchange that retrieved, averaged over those exchanges."""
    exchanges = exchanges_of(turns, earlier_turns)
    question = with_verdicts(
        "The items are passages retrieved during <conversation>. "
        "Does each help its exchange towards <expected_outcome>?",
        USEFUL,
    )
    rows = await ask_about_exchanges(
        judge,
        question,
        exchanges,
        lambda exchange: exchange.passages or (),
        window=window_size,
        expected_outcome=expected_outcome,
    )
    return _mean(exchanges, rows, average_precision, "passages", "useful")


@metric("Turn Contextual Recall", axis="grounding")
async def turn_contextual_recall(
    turns: list[Turn], expected_outcome: str, judge: MetricJudge
) -> Result:
    """The share of the expected outcome's sentences that the conversation's passages back."""
    if not (searches := _retrieving(exchanges_of(turns))):
        return _NO_RETRIEVAL
    if not (passages := _passages(searches)):
        return NOTHING_RETRIEVED
    rows = await judge_each(
        judge,
        "The items are the sentences of a conversation's expected outcome. "
        "Do <passages> hold the knowledge that each calls for?",
        split_sentences(expected_outcome),
        {"backed": "they do", "missing": "they do not"},
        passages=passages,
    )
    return share(rows, "expected sentences", ("backed",))


def _retrieving(exchanges: Sequence[Exchange]) -> list[Exchange]:
    return [exchange for exchange in exchanges if exchange.passages is not None]


def _passages(exchanges: Sequence[Exchange]) -> list[str]:
    return list(dict.fromkeys(passage for each in exchanges for passage in each.passages or ()))


def _share_of(good: Collection[str]) -> Callable[[Sequence[Row]], float]:
    return lambda rows: fmean(row["verdict"] in good for row in rows) if rows else 0.0


def _mean(
    exchanges: Sequence[Exchange],
    rows: list[Row],
    score: Callable[[Sequence[Row]], float],
    noun: str,
    good: str,
) -> Result:
    """Over the exchanges that retrieved. One that found nothing scores 0."""
    if not (searches := [each for each in _retrieving(exchanges) if not each.is_earlier]):
        return _NO_RETRIEVAL
    if not rows:
        return NOTHING_RETRIEVED
    grouped = by_exchange(rows)
    mean = fmean(score(grouped[exchange.number]) for exchange in searches)
    return Scored(mean, explain(rows, noun, (good,)), rows)
