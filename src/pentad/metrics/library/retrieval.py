"""Did the retriever find the right passages, and rank them well?"""

from collections.abc import Sequence
from statistics import fmean

from pentad.metrics.registry import MetricJudge, metric
from pentad.metrics.shapes.verdicts import Row, explain, judge_each, share
from pentad.model.score import Result, Scored
from pentad.text.sentences import split_sentences

NOTHING_RETRIEVED = Scored(0.0, "Nothing was retrieved.")
USEFUL = {"useful": "it supplies some of what is needed", "useless": "it supplies none"}
RELEVANT = {"relevant": "it bears on what was asked", "irrelevant": "it does not"}


@metric("Contextual Precision", axis="grounding")
async def contextual_precision(
    input: str, expected: str, retrieval_context: list[str], judge: MetricJudge
) -> Result:
    """Whether the useful passages rank above the rest: their average precision."""
    if not retrieval_context:
        return NOTHING_RETRIEVED
    rows = await judge_each(
        judge,
        "The items are passages retrieved for <question>. "
        "Does each help to arrive at <right_answer>?",
        retrieval_context,
        USEFUL,
        question=input,
        right_answer=expected,
    )
    return Scored(average_precision(rows), explain(rows, "passages", ("useful",)), rows)


def average_precision(rows: Sequence[Row]) -> float:
    ranks = [rank for rank, row in enumerate(rows, 1) if row["verdict"] == "useful"]
    return fmean(found / rank for found, rank in enumerate(ranks, 1)) if ranks else 0.0


@metric("Contextual Recall", axis="grounding")
async def contextual_recall(
    expected: str, retrieval_context: list[str], judge: MetricJudge, input: str | None = None
) -> Result:
    """The share of the expected answer's sentences that the retrieved passages back."""
    if not retrieval_context:
        return NOTHING_RETRIEVED
    rows = await judge_each(
        judge,
        "The items are the sentences of a right answer. Could each be written from <passages>?",
        split_sentences(expected),
        {"backed": "the passages hold what it says", "missing": "they do not"},
        question=input,
        passages=retrieval_context,
    )
    return share(rows, "expected sentences", ("backed",))


@metric("Contextual Relevancy", axis="grounding")
async def contextual_relevancy(
    input: str, retrieval_context: list[str], judge: MetricJudge
) -> Result:
    """The share of the retrieved sentences that bear on the question."""
    if not (sentences := sentences_of(retrieval_context)):
        return NOTHING_RETRIEVED
    rows = await judge_each(
        judge,
        "The items are the sentences, in order, of passages retrieved for <question>. "
        "Does each bear on it?",
        sentences,
        RELEVANT,
        question=input,
    )
    return share(rows, "retrieved sentences", ("relevant",))


def sentences_of(passages: Sequence[str]) -> list[str]:
    return [sentence for passage in passages for sentence in split_sentences(passage)]
