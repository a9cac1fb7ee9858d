"""Batches for the board's tests, stored the way that `pentad eval` stores them."""

from pentad.board.build import build_board
from pentad.formats.runs.run_file import run_from_mapping
from pentad.ingest.batch import ingest_batch
from pentad.model.facts import FACT_TYPES, RunFacts
from pentad.model.run import Located
from pentad.model.score import Score
from pentad.model.selection import Selection
from pentad.store.runs.records import load_runs
from pentad.store.scoring.scores import save_scores

PARTS = {
    **dict.fromkeys(("n_supported", "n_misattributed", "n_confidently_misattributed"), "n_claims"),
    "n_search_ok": "n_search",
    "overhead_tokens": "total_tokens",
    "right_accepted": "right_examined",
    "wrong_rejected": "wrong_examined",
}


def store_batch(workspace, rows, batch="b"):
    """`rows` are those of a run file; each needs no more than what the test is about."""
    runs = [run_from_mapping({"output": "an answer"} | row, "a row") for row in rows]
    ingest_batch(workspace, [Located(run, "a row") for run in runs], batch)
    return Selection(batch=batch)


def board_of(workspace, rows, batch="b", **options):
    selection = store_batch(workspace, rows, batch)
    return build_board(workspace.store, selection, workspace.settings, **options)


def attempts(*tasks):
    """Each task is a string such as "1101", with a digit for the success of each attempt."""
    return [
        {"task_id": f"t{number}", "success": digit == "1"}
        for number, digits in enumerate(tasks)
        for digit in digits
    ]


def store_scores(workspace, batch, metric, results):
    """One result for each run in turn: a value, "skipped" or "error"."""
    with workspace.store.write() as tx:
        scores = [
            Score(run_id=run.run_id, metric=metric, status=result)
            if isinstance(result, str)
            else Score(
                run_id=run.run_id,
                metric=metric,
                status="scored",
                value=result,
                passed=result >= 0.5,
            )
            for run, result in zip(load_runs(tx, Selection(batch=batch)), results, strict=True)
        ]
        save_scores(tx, workspace.project_id, scores)


def said(agent, content):
    return {"message_type": "agent_message", "agent_name": agent, "content": content}


def called(tool, result):
    return [
        {"message_type": "tool_call", "agent_name": "solver", "tool_name": tool, "call_id": tool},
        {"message_type": "tool_result", "call_id": tool, "tool_result": result, "latency_ms": 20},
    ]


def verdict(claim, supported):
    label = "supported" if supported else "misattributed"
    meta = {"claim_text": claim, "cited_ids": ["d2"], "supported": supported, "label": label}
    return {"message_type": "evaluator_score", "eval_meta": meta | {"ok": supported}}


def varied(number):
    """A row with something on every axis."""
    pick = number.__mod__
    events = [
        *called("search", ["Daegu is inland.", "[]", "Error: down"][pick(3)]),
        said("solver", "It is inland."),
        said("critic", "APPROVE" if pick(2) else "No."),
        verdict("Daegu is inland.", bool(pick(4))),
    ]
    return {
        "task_id": f"t{pick(7)}",
        "output": f"Daegu is inland [d{pick(3)}].\n{'FINAL ANSWER: 1' if pick(6) else ''}",
        "expected": str(pick(2)),
        "grader": "gaia",
        "gold_source_ids": ["d1", "d2"],
        "facts": ["Daegu", "Busan"],
        "needs_search": bool(pick(5)),
        "terminated_by": "finished" if pick(4) else "max_messages",
        "total_tokens": 100 + 37 * number if pick(5) else None,
        "latency_ms": number**2 + 0.5 if pick(9) else None,
        "events": events,
    }


def any_facts(draw, known):
    """Each fact is known with that chance. A part is never more than its whole."""
    values = {bool: [True, False], int: [0, 1, 2, 5], float: [0.0, 0.25, 0.5, 0.7, 1.0]}
    drawn = {n: draw.choice(values[t]) for n, t in FACT_TYPES.items() if draw.random() < known}
    for part, whole in PARTS.items():
        if part in drawn:
            drawn[part] = min(drawn[part], drawn.get(whole, 0))
    drawn["citation_f1_confident"] = drawn.get("citation_f1_entailment")
    if drawn.get("success"):
        drawn["success_ws_robust"] = True
    return RunFacts(**drawn | {"cause_number": None})
