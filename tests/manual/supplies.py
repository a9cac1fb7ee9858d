"""The files, batches and names that the manual's examples take for granted."""

import json
import shutil
from pathlib import Path

import openpyxl

from tests.promises.tour import AFTER, BEFORE, CLAIMS, printed, server, write_lines
from tests.support import otlp
from tests.support.needs import ROOT
from tests.support.routes import trace

QUESTION = "Which river runs through Ostwick?"
PASSAGE = "The Tarn runs through Ostwick."
COLLECTION = "name: {}\nmetricSettings: [Faithfulness]\n"
AGENTS = """
def answer(question):
    return "The Tarn runs through Ostwick.\\nFINAL ANSWER: Tarn"

answer_v2 = cheap = strong = answer
"""


def _workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def _confidents_reply(path, **data):
    Path(path).write_text(json.dumps({"success": True, "data": data}))


def supply_files():
    runs = [run | {"task_id": "q7"} if run["task_id"] == "q3" else run for run in BEFORE]
    write_lines("runs.jsonl", runs)
    write_lines("new.jsonl", AFTER)
    write_lines("claims.jsonl", CLAIMS)
    write_lines("log.jsonl", [{"result": {"choices": [{"text": "Tarn"}]}}])
    task = {"task_id": "q1", "input": QUESTION, "expected": "Tarn", "sources": [PASSAGE]}
    write_lines("tasks.jsonl", [task])
    _workbook("sheet.xlsx", ["Bot reply", "Top1", "Top2", "Top3"], [PASSAGE] * 4)
    _workbook("questions.xlsx", ["id", "question", "expected"], ["q1", runs[0]["input"], "Tarn"])
    for number in (1, 2):
        spans = [otlp.span(1, None, otlp.llm(), trace=number)]
        Path(f"traces.{number}.pb").write_bytes(otlp.encoded(spans))
    for name in ("quality", "rag-strict"):
        Path(f"{name}.yaml").write_text(COLLECTION.format(name))
    for name in ("my_agent", "agents"):
        Path(f"{name}.py").write_text(AGENTS)
    shutil.copytree(ROOT / "examples", "examples")
    settings = [{"metric": {"name": name}, "threshold": 0.2} for name in ("Bias", "Tone")]
    tone = {"name": "Tone", "criteria": "It is polite.", "evaluationParams": ["actualOutput"]}
    _confidents_reply(
        "collections.json", metricCollections=[{"name": "theirs", "metricSettings": settings}]
    )
    _confidents_reply("metrics.json", metrics=[tone])


def supply_store():
    """Returns a key."""
    write_lines("stored.jsonl", AFTER)
    for name in ("nightly", "main", "baseline"):
        printed(f"eval stored.jsonl --batch {name} --collection quality.yaml")
    with server() as api:
        api.post("/v1/traces", trace(userId="u-1842", tags=["vip"], environment="production"))
    printed("datasets import tasks.jsonl --name support --new-version")
    return api.key


def python_names():
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.base import TaskResult
    from autogen_agentchat.teams import RoundRobinGroupChat

    import pentad
    from examples.scripted import ScriptedClient

    agent = AssistantAgent("solver", ScriptedClient(lambda messages: PASSAGE))
    return {
        "__name__": "example",
        "pentad": pentad,
        "json": json,
        "TaskResult": TaskResult,
        "team": RoundRobinGroupChat([agent], max_turns=1),
        "task": QUESTION,
        "question": QUESTION,
        "passages": [PASSAGE],
        "answer": lambda question: PASSAGE,
    }
