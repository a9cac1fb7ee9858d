"""The `judge` grader: an LLM decides whether an answer is right, where no rule can."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from pydantic import BaseModel

from pentad.judges.judge import JudgeBusyError, JudgeError, Prompt
from pentad.judges.llm import LlmJudge
from pentad.model.run import Run

VERSION = "1"
FAILED = "The judge gave no grade."  # starts the errors that another try may mend

_AGAINST_REFERENCE = """\
Decide whether the answer gives the same result as the reference, which is known to be right.
Wording, language, units and extra detail do not matter. The answer is incorrect if it omits a \
part that the task asks for, contradicts the reference anywhere, or offers several results \
without settling on one. Do not solve the task yourself."""
_ON_ITS_OWN = """\
Decide whether the answer does what the task asks, fully and without a mistake.
Length and confidence count for nothing. A claim to have done the task is no proof of it."""
_REASON = "\nGive the reason in one short sentence, in the language of the answer."


class Ruling(BaseModel):
    reason: str = ""
    verdict: Literal["correct", "incorrect"]


@dataclass(frozen=True, slots=True)
class JudgeGrade:
    success: bool | None = None
    error: str | None = None
    meta: dict[str, Any] | None = None
    busy: JudgeBusyError | None = None  # the error, where a later try may mend it


def question_for(run: Run, answer: str) -> Prompt:
    instructions = _ON_ITS_OWN if run.expected is None else _AGAINST_REFERENCE
    data = {"task": run.input, "reference": run.expected, "answer": answer}
    return Prompt(instructions + _REASON, data)


async def judged_grade(judge: LlmJudge, run: Run, answer: str) -> JudgeGrade:
    """`answer` is the run's output, or a draft of it."""
    if run.expected is None and not run.input:
        return JudgeGrade(
            error="The run has no input and no expected answer to judge its output by."
        )
    if not answer.strip():
        return JudgeGrade(False, meta={"verdict": "incorrect", "reason": "The output is empty."})
    judge = judge.metered(f"grader {VERSION}")
    meta = {"judge": judge.name, "version": VERSION, "has_reference": run.expected is not None}
    try:
        ruling = await judge.ask(question_for(run, answer), Ruling)
    except JudgeError as error:
        return JudgeGrade(
            error=f"{FAILED} {error}",
            meta=meta | {"raw": error.raw} | asdict(judge.usage),
            busy=error if isinstance(error, JudgeBusyError) else None,
        )
    return JudgeGrade(
        ruling.verdict == "correct", meta=meta | ruling.model_dump() | asdict(judge.usage)
    )
