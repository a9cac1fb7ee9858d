"""A small made-up log in each format."""

import json
from pathlib import Path

TAU = {
    "task_id": 3,
    "trial": 0,
    "reward": 1.0,
    "info": {
        "task": {"instruction": "Cancel B7.", "actions": [{"name": "cancel", "kwargs": {"id": 7}}]},
        "user_cost": 0.01,
        "reward_info": {},
    },
    "traj": [
        {"role": "system", "content": "Be kind."},
        {"role": "user", "content": "Cancel B7."},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "c", "function": {"name": "cancel", "arguments": '{"id": 7}'}}],
        },
        {"role": "tool", "tool_call_id": "c", "name": "cancel", "content": "Error: too late"},
        {"role": "assistant", "content": "It is too late."},
    ],
}

_USAGE = {"prompt_tokens": 10, "completion_tokens": 2}

TAU2 = {
    "info": {"max_steps": 9, "agent_info": {"llm": "own-model", "llm_args": {"temperature": 0}}},
    "tasks": [{"id": "t", "evaluation_criteria": {"actions": [{"name": "look"}]}}],
    "simulations": [
        {
            "task_id": "t",
            "trial": 1,
            "termination_reason": "max_steps",
            "duration": 2,
            "agent_cost": 0.0,
            "reward_info": {"reward": 0.5},
            "messages": [
                {"role": "user", "usage": _USAGE, "tool_calls": [{"id": "u", "name": "reboot"}]},
                {"role": "tool", "id": "u", "content": "done", "requestor": "user"},
                {"role": "user", "content": "No signal.", "timestamp": "2026-01-01T00:00:00"},
                {"role": "assistant", "usage": _USAGE, "tool_calls": [{"id": "a", "name": "look"}]},
                {"role": "tool", "id": "a", "content": "no such line", "error": True},
            ],
        }
    ],
}


def _model_event(message_id, **usage):
    output = {"choices": [{"message": {"id": message_id}}], "usage": usage}
    return {"event": "model", "model": "own/model", "output": output, "working_time": 0.5}


INSPECT = {
    "version": 2,
    "eval": {"task": "sums", "model": "own/model", "config": {"message_limit": 9}},
    "samples": [
        {
            "id": 1,
            "epoch": 2,
            "input": [{"role": "user", "content": "1 + 1?"}],
            "target": ["2"],
            "messages": [
                {
                    "role": "user",
                    "content": [{"type": "text", "text": "1 + 1?"}, {"type": "image"}],
                },
                {
                    "role": "assistant",
                    "id": "m",
                    "content": "attachment://h",
                    "tool_calls": [{"id": "c", "function": "add", "arguments": {}}],
                },
                {"role": "tool", "tool_call_id": "c", "content": "", "error": {"message": "no"}},
            ],
            "attachments": {"h": "2"},
            "output": {"completion": "2"},
            "scores": {"match": {"value": "C"}},
            "events": [
                _model_event(
                    "m",
                    input_tokens=10,
                    input_tokens_cache_read=90,
                    output_tokens=5,
                    total_tokens=105,
                ),
                _model_event("of a sub-agent", input_tokens=7, output_tokens=1, total_tokens=8),
                {"event": "span_begin", "type": "scorers"},
                _model_event("of the grader", input_tokens=1000, output_tokens=1),
            ],
        }
    ],
}

AUTOGEN = [
    {"id": "1", "type": "TextMessage", "source": "user", "content": "2 * 3?"},
    {
        "id": "2",
        "type": "SelectSpeakerEvent",
        "source": "SelectorGroupChatManager",
        "content": ["a"],
    },
    {
        "id": "3",
        "type": "ToolCallRequestEvent",
        "source": "a",
        "models_usage": _USAGE,
        "created_at": "2026-01-01T00:00:00Z",
        "content": [{"id": c, "name": "times", "arguments": '{"x": 2}'} for c in ("c1", "c2")],
    },
    {
        "id": "4",
        "type": "ToolCallExecutionEvent",
        "source": "a",
        "content": [
            {"call_id": "c2", "content": "'x'", "is_error": True},
            {"call_id": "c1", "content": "6", "is_error": False},
        ],
    },
    {"id": "5", "type": "ModelClientStreamingChunkEvent", "source": "a", "content": "6"},
    {"id": "6", "type": "HandoffMessage", "source": "a", "target": "user", "content": "6"},
    {"type": "TaskResult", "messages": [], "stop_reason": "Handoff to user from a detected."},
]

ALCE = {
    "args": {"model": "own-model"},
    "data": [
        {
            "question": "Where?",
            "answer": "A long reference.",
            "output": ["Here [1].", "There [2]."],
            "docs": [{"id": "991", "title": "A", "text": "Here."}, {"text": "There."}],
        }
    ],
}

RUN_FILE = {
    "output": "6 [d1]",
    "expected": "6",
    "sources": [{"id": "d1", "text": "six"}],
    "claims": [{"claim_id": "c1", "claim_text": "6", "cited_ids": ["d1"]}],
    "turns": [{"role": "user", "content": "2 * 3?"}],
    "events": [
        {"message_type": "tool_call", "seq": 1, "call_id": "c", "tool_name": "search", "tokens": 3},
        {"message_type": "tool_result", "seq": 2, "call_id": "c", "tool_result": "six"},
        {"message_type": "selector_decision", "seq": 3, "selector_reason": {"summary": "next"}},
        {"message_type": "agent_message", "seq": 4, "agent_name": "critic", "content": "APPROVE"},
        {"message_type": "evaluator_score", "seq": 5, "eval_meta": {"ok": True, "cited_ids": []}},
    ],
}

LANGFUSE = {
    "id": "t",
    "timestamp": "2026-12-20T10:00:00.000Z",
    "bookmarked": False,
    "sessionId": "s",
    "tags": ["vip"],
    "level": "DEFAULT",
    "input": {"args": ["2 * 3?"], "kwargs": {}},
    "output": {"answer": "6", "documents": [{"page_content": "six"}]},
    "latency": 1.5,
    "totalCost": 0,
    "help": [1, 0.5],
    "tone": ["warm"],
}

_STEP = {"traceId": "u", "input": "2 * 3?", "output": "6", "endTime": "2026-12-20T10:00:02Z"}
LANGFUSE_STEPS = [
    _STEP
    | {"id": "b", "type": "GENERATION", "parentObservationId": "a"}
    | {"startTime": "2026-12-20T10:00:01Z", "usageDetails": {"input": 5, "output": 2}},
    _STEP
    | {"id": "a", "type": "SPAN", "parentObservationId": None, "startTime": "2026-12-20T10:00:00Z"},
]


def _written(name, lines=4):
    text = (Path(__file__).parents[1] / "formats/written" / name).read_text()
    return [json.loads(line) for line in text.splitlines()[:lines]]


ALL = {
    "langfuse": [LANGFUSE],
    "langfuse steps": LANGFUSE_STEPS,
    "langsmith": _written("langsmith-runs.jsonl"),
    "langchain": _written("langchain-messages.jsonl"),
    "promptfoo": _written("promptfoo.jsonl", 1),
    "deepeval": _written("deepeval-run.json"),
    "ragas": _written("ragas-turns.jsonl") + _written("ragas-scored.json"),
    "tau": [TAU],
    "tau2": TAU2,
    "inspect": INSPECT,
    "autogen": AUTOGEN,
    "alce": ALCE,
    "run file": [RUN_FILE],
}
