"""What an evaluation is about to cost, roughly."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pentad.board.wording import shown
from pentad.judges.llm import USUAL_OUTPUT_TOKENS, LlmJudge
from pentad.model.usage import Usage
from pentad.text.masking import masked_json

LARGE_RUN_CALLS = 100  # from here on, the estimate is said first
_INSTRUCTION_TOKENS = 200  # with the fences and the schema


class Question(NamedTuple):
    judge: LlmJudge
    material: object
    calls: int = 1


@dataclass
class CostEstimate:
    """Replies that the cache holds are counted, though they will cost nothing."""

    usage: dict[str, Usage] = field(default_factory=dict)  # by judge
    unestimated: list[str] = field(default_factory=list)  # verifiers that ask an LLM

    @property
    def calls(self) -> int:
        return sum(usage.calls for usage in self.usage.values())

    def __str__(self) -> str:
        parts = [
            f"{usage.calls:,} calls to {judge} with {usage.input_tokens:,} tokens in, "
            + (
                "at an unknown price"
                if usage.cost_usd is None
                else f"for {shown(usage.cost_usd, 'usd')}"
            )
            for judge, usage in self.usage.items()
        ]
        return f"Estimate: about {'; '.join(parts) or '0 calls'}. Cached replies cost nothing."


def estimate(questions: Iterable[Question]) -> CostEstimate:
    result, judges = CostEstimate(), dict[str, LlmJudge]()
    for judge, material, calls in questions:
        read = calls * (_INSTRUCTION_TOKENS + len(masked_json(material)) // 4)
        usage = result.usage.setdefault(judge.name, Usage())
        usage.add(Usage(calls, read, calls * USUAL_OUTPUT_TOKENS))
        judges[judge.name] = judge
    for name, usage in result.usage.items():
        # As the mean call, since some prices rise with the size of one request.
        calls = max(usage.calls, 1)
        mean = judges[name].price((usage.input_tokens or 0) // calls, USUAL_OUTPUT_TOKENS)
        usage.cost_usd = None if mean is None else mean * usage.calls
    return result
