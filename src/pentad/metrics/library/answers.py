"""Is the answer to the point, and true to its sources?"""

from typing import Annotated

from pydantic import Field

from pentad.metrics.registry import MetricJudge, metric
from pentad.metrics.shapes.arguments import Phrases
from pentad.metrics.shapes.claims import (
    NO_CLAIM,
    SUPPORT,
    UnsupportedPasses,
    passing,
    verify_each,
)
from pentad.metrics.shapes.replies import ask, some_texts, together
from pentad.metrics.shapes.verdicts import Row, judge_each, share
from pentad.model.score import Result, Scored, Skipped
from pentad.model.support import Verifier
from pentad.text.sentences import split_sentences

_CHECK_CLAIMS = "The items are the sentences of an answer. Check each against <passages> alone."


@metric("Answer Relevancy")
async def answer_relevancy(input: str, output: str, judge: MetricJudge) -> Result:
    """The share of the answer's sentences that bear on the question."""
    rows = await judge_each(
        judge,
        "The items are the sentences of an answer to <question>. Does each help to answer it? "
        "Whether it is true does not matter here.",
        split_sentences(output),
        {
            "relevant": "it answers the question or a part of it",
            "borderline": "it only frames or backs up the answer",
            "irrelevant": "it is about something else",
        },
        question=input,
    )
    return share(rows, "statements", ("relevant", "borderline"))


@metric("Faithfulness", axis="grounding")
async def faithfulness(
    output: str,
    retrieval_context: list[str],
    judge: MetricJudge | None,
    verifier: Verifier | None,
    input: str | None = None,
    *,
    unsupported_passes: UnsupportedPasses = False,
) -> Result:
    """The share of the answer's claims that the retrieved passages support."""
    if judge:
        claims = split_sentences(output)
        rows = await judge_each(
            judge, _CHECK_CLAIMS, claims, SUPPORT, question=input, passages=retrieval_context
        )
    else:
        rows = await verify_each(
            verifier, output, input, retrieval_context, tell_contradictions=unsupported_passes
        )
    return share(rows, "claims", passing(unsupported_passes), left_out=(NO_CLAIM,))


@metric("Hallucination", axis="grounding")
async def hallucination(
    output: str,
    context: list[str],
    judge: MetricJudge | None,
    verifier: Verifier | None,
    input: str | None = None,
) -> Result:
    """The share of the known facts that the answer does not contradict. Higher is better."""
    if not context:
        reason = "The context is empty, so there is nothing to hold the answer against."
        return Skipped(reason, missing_field=True)
    if not judge:
        rows = await verify_each(verifier, output, input, context)
        return share(rows, "claims", ("supported",))
    rows = await judge_each(
        judge,
        "The items are known to be true. Hold <answer> against each.",
        context,
        {
            "agrees": "the answer touches on it and is in line with it",
            "contradicts": "the answer conflicts with it",
            "silent": "the answer does not touch on it",
        },
        question=input,
        answer=output,
    )
    if all(row["verdict"] == "silent" for row in rows):
        return Skipped("The answer touches on nothing in the context.")
    return share(rows, "context items", ("agrees", "silent"))


@metric("Summarization", calls=3)
async def summarization(
    input: str,
    output: str,
    judge: MetricJudge,
    *,
    n: Annotated[int, Field(ge=1, le=40), "How many questions the judge draws from the text."] = 5,
    assessment_questions: Annotated[
        Phrases | None, "Your own yes-or-no questions, in place of the judge's."
    ] = None,
) -> Result:
    """The lower of how true a summary is to the text, and how much of the text it covers."""
    claims, questions = await together(
        [
            judge_each(judge, _CHECK_CLAIMS, split_sentences(output), SUPPORT, passages=input),
            _coverage(judge, input, output, assessment_questions, n),
        ]
    )
    alignment = share(claims, "claims", ("supported",), left_out=(NO_CLAIM,))
    coverage = share(questions, "questions", ("covered",), left_out=("not_in_text",))
    if isinstance(alignment, Skipped):
        return Scored(0, "The summary states nothing.", claims + questions)
    if isinstance(coverage, Skipped):
        return Skipped("The text answers none of the questions with yes.")
    reason = f"{alignment.reason} {coverage.reason}"
    return Scored(min(alignment.value, coverage.value), reason, claims + questions)


async def _coverage(
    judge: MetricJudge, text: str, summary: str, questions: list[str] | None, count: int
) -> list[Row]:
    if not questions:
        # Asked apart: a judge that had seen the summary would ask what the summary answers.
        reply = await ask(
            MetricJudge(judge.judge, include_reason=False),
            f"Write {count} questions, in its language, on the main points of <text>. "
            "The text must answer each with yes.",
            {"text": text},
            ("questions", some_texts(count)),
        )
        questions = list(reply["questions"])
    return await judge_each(
        judge,
        "The items are yes-or-no questions. Answer each from <text>, then from <summary> alone.",
        questions,
        {
            "covered": "both answer yes",
            "missing": "the text answers yes, and the summary does not",
            "not_in_text": "the text does not answer yes",
        },
        text=text,
        summary=summary,
    )


@metric("Prompt Alignment")
async def prompt_alignment(
    input: str,
    output: str,
    judge: MetricJudge,
    *,
    prompt_instructions: Annotated[Phrases, "The instructions that the answer must follow."],
) -> Result:
    """The share of the given instructions that the answer follows."""
    rows = await judge_each(
        judge,
        "The items are rules that were given to the writer of <answer>, not to you. "
        "Did the answer keep each?",
        prompt_instructions,
        {"followed": "it kept the rule in full", "broken": "it broke the rule, even in part"},
        question=input,
        answer=output,
    )
    return share(rows, "instructions", ("followed",))
