"""Judged evaluation, beside DeepEval 4.3.1.

200 RAG cases of about 1,500 characters and four metrics (Answer Relevancy, Faithfulness,
Contextual Precision, Contextual Recall), with reasons, against one loopback judge that answers
in 200 ms. Each tool runs in a fresh process and folder, through its own `evaluate`. DeepEval has
its default concurrency, which allows 80 calls in flight, and pentad is allowed 80 too.
pentad's time includes creating its database, storing every run, reply and score, and the board.

"Evaluation" is the call to `evaluate`, with the tool and the OpenAI SDK already imported.
"Whole process" adds Python's start and those imports, with bytecode compiled for both. Prompt
characters are those of the messages; the schemas sent beside them get a line of their own.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Measurement, main, peer_python
from tests.support.fake_judge import MODEL, FakeJudge

CASES = 200
LATENCY = 0.2
IN_FLIGHT = 80

Figures = dict[str, float]

PENTAD = """
import openai
from pentad import evaluate
from pentad.metrics.registry import all_metrics
all_metrics()
started = time.perf_counter()
report = evaluate(cases, collection="rag")
seconds = time.perf_counter() - started
scored = sum(score.status == "scored" for score in report.scores)
"""
DEEPEVAL = f"""
from deepeval import evaluate, metrics
from deepeval.evaluate import DisplayConfig
from deepeval.test_case import LLMTestCase
names = "AnswerRelevancy", "Faithfulness", "ContextualPrecision", "ContextualRecall"
started = time.perf_counter()
result = evaluate(
    [LLMTestCase(**case) for case in cases],
    [getattr(metrics, name + "Metric")(model="{MODEL}") for name in names],
    display_config=DisplayConfig(
        show_indicator=False, print_results=False, inspect_after_run=False
    ),
)
seconds = time.perf_counter() - started
scored = sum(m.score is not None for test in result.test_results for m in test.metrics_data)
"""
FRAME = """
import json, resource, time
cases = json.load(open("cases.json"))
{body}
used = resource.getrusage(resource.RUSAGE_SELF)
figures = dict(seconds=seconds, scored=scored, cpu=used.ru_utime + used.ru_stime)
json.dump(figures | dict(mib=used.ru_maxrss / 1024), open("figures.json", "w"))
"""

WORDS = (
    "refund order parcel invoice courier warehouse customer receipt return label within days "
    "after delivery store credit policy member express standard damaged replacement account"
)


def rag_cases(count: int) -> list[dict[str, object]]:
    """No two are alike, so a cache saves nothing."""
    chance = random.Random(0)

    def text(sentences: int) -> str:
        lines = (" ".join(chance.choices(WORDS.split(), k=11)) for _ in range(sentences))
        return " ".join(f"{line.capitalize()}." for line in lines)

    return [
        {
            "input": f"{text(1)[:-1]}?",
            "actual_output": text(3),
            "expected_output": text(2),
            "retrieval_context": [text(4) for _ in range(3)],
        }
        for _ in range(count)
    ]


def run(python: Path | str, body: str, judge: FakeJudge, folder: Path, **more: str) -> Figures:
    # A large bundle of certificates would slow the peer, which loads it for every call.
    ours = ("PENTAD_", "OPENAI_", "CONFIDENT_", "DEEPEVAL_", "OTEL_", "SSL_CERT_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
    environment |= judge.environment | {"PENTAD_VERIFIER": "none", "CONFIDENT_BASE_URL": judge.url}
    environment |= {"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0"}
    environment |= more
    judge.stats = dict.fromkeys(judge.stats, 0)
    started = time.perf_counter()
    command = [python, "-c", FRAME.format(body=body)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    whole = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(done.stderr[-4000:])
    return json.loads((folder / "figures.json").read_text()) | judge.stats | {"whole": whole}


def folder_with(cases: list[dict[str, object]], parent: str, name: str) -> Path:
    folder = Path(parent, name)
    folder.mkdir()
    (folder / "cases.json").write_text(json.dumps(cases))
    (folder / "pentad.toml").write_text(f"[judging]\nconcurrency = {IN_FLIGHT}\n")
    return folder


def measure(scale: float) -> Iterator[Measurement]:
    peer = peer_python(
        "clients", "deepeval==4.3.1", "confident-ai==0.3.0", "confident-trace==0.1.11"
    )
    count = max(1, round(CASES * scale))
    cases = rag_cases(count)
    with FakeJudge(LATENCY, keep_calls=False) as judge, tempfile.TemporaryDirectory() as parent:
        folder = folder_with(cases, parent, "pentad")
        # pip compiled the peer's bytecode. Ours may have none, so a first small run writes it.
        compiled = {"PYTHONPYCACHEPREFIX": f"{parent}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}
        run(sys.executable, PENTAD, judge, folder_with(cases[:1], parent, "first"), **compiled)
        ours = run(sys.executable, PENTAD, judge, folder, **compiled)
        again = run(sys.executable, PENTAD, judge, folder, **compiled)
        theirs = run(peer, DEEPEVAL, judge, folder_with(cases, parent, "deepeval"))
    assert ours["scored"] == again["scored"] == theirs["scored"] == 4 * count

    for name, figures in (("pentad", ours), ("DeepEval", theirs)):
        most = 4 if name == "pentad" else None
        yield Measurement(f"{name}: judge calls a case", figures["calls"] / count, at_most=most)
        yield Measurement(f"{name}: prompt characters a case", figures["prompt_chars"] / count)
        yield Measurement(f"{name}: most calls in flight", figures["most_in_flight"])
        yield Measurement(f"{name}: evaluation", figures["seconds"], "s")
        yield Measurement(f"{name}: whole process", figures["whole"], "s")
        yield Measurement(f"{name}: CPU of the whole process", figures["cpu"], "s")
        yield Measurement(f"{name}: peak memory", figures["mib"], "MiB")
    sent = [each["prompt_chars"] + each["schema_chars"] for each in (ours, theirs)]
    share = ours["prompt_chars"] / theirs["prompt_chars"]
    yield Measurement("Prompt characters, as a share of DeepEval's", share, at_most=0.5)
    yield Measurement("The same with schemas", sent[0] / sent[1], at_most=0.5)
    for name, key in (("evaluation", "seconds"), ("whole process", "whole")):
        yield Measurement(f"Speed against DeepEval, {name}", theirs[key] / ours[key], "×", 8)
    floor = ours["calls"] / IN_FLIGHT * LATENCY
    yield Measurement("Speed that the judge's latency allows", theirs["seconds"] / floor, "×")
    yield Measurement("pentad: judge calls when repeated", again["calls"], at_most=0)


if __name__ == "__main__":
    main(measure)
