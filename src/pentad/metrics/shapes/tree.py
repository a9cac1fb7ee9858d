"""A decision tree, in DeepEval's stored shape: check it once, then walk it for each case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, StringConstraints, ValidationError

from pentad.metrics.definition import Metric
from pentad.metrics.registry import MetricJudge, run_metric
from pentad.metrics.shapes.fields import View, view_of
from pentad.metrics.shapes.replies import ask, one_of
from pentad.metrics.shapes.verdicts import Row
from pentad.model.case import Case
from pentad.model.errors import InputError
from pentad.model.problems import problems
from pentad.model.score import Failed, Result, Scored
from pentad.model.settings import Settings

MOST_NODES = 200
LONGEST_TEXT = 20_000

Text = Annotated[str, StringConstraints(max_length=LONGEST_TEXT, strip_whitespace=True)]
Leaf = tuple[Metric, dict[str, Any]]  # a metric at the end of a branch, with its arguments


class Node(BaseModel):
    type: Literal["TaskNode", "BinaryJudgementNode", "NonBinaryJudgementNode", "VerdictNode"]
    label: Text | None = None
    instructions: Text | None = None
    output_label: Text | None = None
    criteria: Text | None = None
    evaluation_params: list[str] | None = None
    turn_window: tuple[int, int] | None = None
    children: Annotated[list[str], Field(max_length=MOST_NODES)] | None = None
    verdict: StrictBool | Text | None = None
    score: Annotated[float, Field(ge=0, le=10, strict=True)] | None = None
    child: dict[str, Any] | None = None

    @property
    def is_verdict(self) -> bool:
        return self.type == "VerdictNode"

    @property
    def is_task(self) -> bool:
        return self.type == "TaskNode"

    @property
    def leads_to(self) -> list[str]:
        if not self.is_verdict:
            return self.children or []
        return (
            [str(self.child.get("ref"))] if self.child and self.child.get("type") == "node" else []
        )

    @property
    def word(self) -> str:
        """A verdict as the judge says it."""
        if isinstance(self.verdict, bool):
            return "yes" if self.verdict else "no"
        return self.verdict or ""


@dataclass(slots=True)
class Tree:
    nodes: dict[str, Node]  # each after its parents
    parents: dict[str, list[str]]
    views: dict[str, View] = field(default_factory=dict)
    leaves: dict[str, Leaf] = field(default_factory=dict)

    @property
    def needs(self) -> tuple[str, ...]:
        readers: list[View | Metric] = [*self.views.values()]
        readers += (metric for metric, _ in self.leaves.values())
        return tuple(dict.fromkeys(name for reader in readers for name in reader.needs))

    @property
    def longest_path(self) -> int:
        """In judge calls."""
        calls: dict[str, int] = {}
        for id_, node in self.nodes.items():
            before = max((calls[parent] for parent in self.parents[id_]), default=0)
            calls[id_] = before + (not node.is_verdict or id_ in self.leaves)
        return max(calls.values())


def read_tree(
    dag: Mapping[str, Any], multi_turn: bool, leaf_from: Callable[[dict[str, Any]], Leaf]
) -> Tree:
    """Raises ValueError, naming the node, for a tree that could fail to give a score."""
    stored = dag.get("nodes")
    if not isinstance(stored, dict) or not stored:
        raise ValueError("a DAG is an object whose `nodes` maps each id to its node.")
    if len(stored) > MOST_NODES:
        raise ValueError(f"the DAG has {len(stored):,} nodes, and the limit is {MOST_NODES}.")
    tree = _ordered({str(id_): _read_node(id_, node) for id_, node in stored.items()})
    for id_, node in tree.nodes.items():
        try:
            if node.is_verdict:
                _check_verdict(tree, id_, leaf_from)
            else:
                _check_question(tree, id_, multi_turn)
        except (ValueError, InputError) as error:
            raise ValueError(f"node '{id_}': {error}") from None
    if not any(node.score is not None or id_ in tree.leaves for id_, node in tree.nodes.items()):
        raise ValueError("no branch ends in a score. Add a judgement node with its verdicts.")
    return tree


def _read_node(id_: str, stored: object) -> Node:
    try:
        return Node.model_validate(stored)
    except ValidationError as error:
        raise ValueError(f"node '{id_}': {problems(error.errors())[0]}") from None


def _ordered(nodes: dict[str, Node]) -> Tree:
    parents: dict[str, list[str]] = {id_: [] for id_ in nodes}
    for id_, node in nodes.items():
        for child in node.leads_to:
            if child not in nodes:
                raise ValueError(f"node '{id_}' leads to '{child}', which is not among the nodes.")
            parents[child].append(id_)
    try:
        return Tree({id_: nodes[id_] for id_ in TopologicalSorter(parents).static_order()}, parents)
    except CycleError as error:
        raise ValueError(f"the DAG has a cycle: {' -> '.join(error.args[1])}.") from None


def _check_verdict(tree: Tree, id_: str, leaf_from: Callable[[dict[str, Any]], Leaf]) -> None:
    node = tree.nodes[id_]
    above = [tree.nodes[parent] for parent in tree.parents[id_]]
    if not above or any(parent.is_task or parent.is_verdict for parent in above):
        raise ValueError("a verdict must be the child of a judgement node.")
    if (node.score is None) == (node.child is None):
        raise ValueError("a verdict has either a `score` or a `child`.")
    if node.child is not None and not node.leads_to:
        tree.leaves[id_] = leaf_from(node.child)


def _check_question(tree: Tree, id_: str, multi_turn: bool) -> None:
    node = tree.nodes[id_]
    if not (node.instructions if node.is_task else node.criteria):
        raise ValueError(f"it needs `{'instructions' if node.is_task else 'criteria'}`.")
    if node.turn_window and not (multi_turn and 0 <= node.turn_window[0] <= node.turn_window[1]):
        raise ValueError("`turn_window` is the first and last turn of a conversation, from 0.")
    if node.evaluation_params or node.turn_window or not tree.parents[id_]:
        if not (node.evaluation_params or multi_turn):
            raise ValueError("a first node needs `evaluation_params`, the fields that it reads.")
        tree.views[id_] = view_of(node.evaluation_params or (), multi_turn, node.turn_window)
    if node.is_task:
        return
    children = [tree.nodes[child] for child in node.leads_to]
    verdicts = [child.verdict if child.is_verdict else None for child in children]
    if node.type == "BinaryJudgementNode":
        if verdicts not in ([True, False], [False, True]):
            raise ValueError("its children must be one true and one false VerdictNode.")
    elif not verdicts or not all(isinstance(verdict, str) and verdict for verdict in verdicts):
        raise ValueError("its children must be VerdictNodes whose verdicts are text.")
    elif len(set(verdicts)) < len(verdicts):
        raise ValueError("two of its children have the same verdict.")


async def walk(tree: Tree, case: Case, judge: MetricJudge, settings: Settings) -> Result:
    """The score of the leaf that is reached; the lowest, if several are."""
    for view in tree.views.values():
        if lacking := view.lacks(case):
            return lacking
    seen: dict[str, dict[str, object]] = {}  # for each node reached, the data that it had
    answers: dict[str, str] = {}
    path: list[Row] = []
    reached: list[Scored] = []
    for id_, node in tree.nodes.items():
        if (data := _data_for(tree, id_, case, seen, answers)) is None:
            continue
        seen[id_] = data
        if not node.is_verdict:
            path.append(await _answer(tree, node, data, judge))
            answers[id_] = path[-1]["verdict"]
        elif node.score is not None:
            reached.append(Scored(node.score / 10))
        elif id_ in tree.leaves:
            metric, arguments = tree.leaves[id_]
            result = await run_metric(
                metric,
                case,
                judge=judge.judge,
                settings=settings,
                arguments=arguments,
                include_reason=judge.include_reason,
            )
            if not isinstance(result, Scored):
                return result
            reached.append(result)
    if not reached:
        return Failed("The branches that were taken end in no score. Give each verdict one.")
    lowest = min(reached, key=lambda leaf: leaf.value)
    reasons = [*(row.get("reason") for row in path), lowest.reason]
    reason = " ".join(filter(None, reasons)) or None
    return replace(lowest, reason=reason, verdicts=path + lowest.verdicts)


def _data_for(
    tree: Tree, id_: str, case: Case, seen: dict[str, dict[str, object]], answers: dict[str, str]
) -> dict[str, object] | None:
    """None unless the node is reached: all its tasks are done, and any one way to it is taken."""
    node = tree.nodes[id_]
    tasks = [parent for parent in tree.parents[id_] if tree.nodes[parent].is_task]
    ways = [parent for parent in tree.parents[id_] if parent not in tasks]
    taken = [
        way for way in ways if way in seen and (not node.is_verdict or answers[way] == node.word)
    ]
    if (ways and not taken) or any(task not in seen for task in tasks):
        return None
    data = tree.views[id_].of(case) if id_ in tree.views else {}
    if tasks:
        data["notes"] = [
            {"label": tree.nodes[task].output_label, "text": answers[task]} for task in tasks
        ]
    return data or seen[taken[0]]


async def _answer(tree: Tree, node: Node, data: dict[str, object], judge: MetricJudge) -> Row:
    if node.is_task:
        task = f"Do this with the fenced material; the result is `output`:\n{node.instructions}"
        reply = await ask(replace(judge, include_reason=False), task, data, ("output", str))
        return {"item": node.label or node.output_label or "task", "verdict": reply["output"]}
    words = [tree.nodes[child].word for child in node.leads_to]
    if node.type == "BinaryJudgementNode":
        words = ["yes", "no"]
    question = f"Decide this about the fenced material, and pick one verdict:\n{node.criteria}"
    reply = await ask(judge, question, data, ("verdict", one_of(*words)))
    return {"item": node.label or node.criteria, **reply}
