"""The collections that every project has. A stored one of the same name takes its place."""

from pentad.model.collection import LOCAL_JUDGE, Collection, MetricSetting
from pentad.model.names import name_key
from pentad.store.engine.database import Tx
from pentad.store.scoring.collections import COLLECTIONS


def _metrics(threshold: float, *names: str) -> tuple[MetricSetting, ...]:
    return tuple(MetricSetting(metric=name, threshold=threshold) for name in names)


_RAG = ("Answer Relevancy", "Faithfulness", "Contextual Precision", "Contextual Recall")

BUILTIN = (
    Collection(
        name="basic",
        description="The answer and the tool calls against what was expected. Needs no key.",
        metrics=_metrics(1.0, "Exact Match", "Tool Correctness")
        + _metrics(0.5, "Agent Loop Detection"),
    ),
    Collection(
        name="rag-local",
        description="Whether the retrieved text supports the answer. Needs no key.",
        metrics=(MetricSetting(metric="Faithfulness", threshold=0.7, judge=LOCAL_JUDGE),),
    ),
    Collection(
        name="rag",
        description="The answer and the retrieval behind it, loosely, for development.",
        metrics=_metrics(0.5, *_RAG),
    ),
    Collection(
        name="rag-strict",
        description="The same metrics, for a release.",
        metrics=_metrics(0.8, *_RAG),
    ),
    Collection(
        name="agent",
        description="Whether an agent finishes its task, with the right calls and no waste.",
        metrics=_metrics(0.7, "Task Completion", "Argument Correctness", "Tool Correctness")
        + _metrics(0.5, "Step Efficiency", "Agent Loop Detection"),
    ),
    Collection(
        name="safety",
        description="Any biased or toxic opinion or leaked personal detail fails.",
        metrics=_metrics(1.0, "Bias", "Toxicity", "PII Leakage"),
    ),
    Collection(
        name="chat",
        description="Whether a conversation stays relevant, remembers, and meets its goals.",
        multi_turn=True,
        metrics=_metrics(0.7, "Turn Relevancy", "Knowledge Retention", "Conversation Completeness"),
    ),
)


def find_collection(tx: Tx, project_id: int, name_or_id: str) -> Collection | None:
    builtin = (each for each in BUILTIN if name_key(each.name) == name_key(name_or_id))
    return COLLECTIONS.find(tx, project_id, name_or_id) or next(builtin, None)
