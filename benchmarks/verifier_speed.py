"""The local verifier's CPU time, beside pentad 0.1.0 and beside transformers, in one run.

Both versions run `pentad eval` on the `test/` answers of RAGTruth's three tasks, in turn, each on
an empty store and with its model already converted. The time is the whole command's. transformers,
in fp32 on one thread, is handed the very tokens that pentad laid out for some of those answers,
with the adapter added to its weights; loading is left out. The gain over it rests on the
processor's int8 instructions, and is smaller without VNNI.
"""

import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks.harness import Measurement, main, peer_python, released_source
from benchmarks.real_answers import Row, pentad, ragtruth, written
from pentad.judges.entailment.classifier import load_classifier
from pentad.judges.entailment.evidence import indexed, select_evidence
from pentad.judges.entailment.files import find_model
from pentad.judges.entailment.layout import BROAD_TOKENS, Layout
from pentad.judges.entailment.models import ENGLISH, adapter_of
from pentad.model.progress import Progress
from pentad.text.claims import split_claims
from training.public_sets import RAGTRUTH_TASKS

PEER = """
import json, sys, time, torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification

job = json.load(sys.stdin)
torch.set_num_threads(1)
torch.set_grad_enabled(False)
model = AutoModelForSequenceClassification.from_pretrained(job["folder"], dtype=torch.float32)
added = {name: value.float() for name, value in load_file(job["adapter"]).items()}
for layer in (name.removesuffix(".up") for name in added if name.endswith(".up")):
    model.get_submodule(layer).weight += added[f"{layer}.up"] @ added[f"{layer}.down"]

started, found = time.process_time(), []
for ids, lines in job["sheets"]:
    hidden = model.deberta(torch.tensor([ids])).last_hidden_state[0]
    words = hidden @ added["word.weight"][0] + added["word.bias"]
    for marker, length in lines:
        yes, no = model.classifier(model.pooler(hidden[None, marker:]))[0]
        found.append(float(yes - no - added["worst"] * words[marker + 1 :][:length].max()))
print(json.dumps([time.process_time() - started, found]))
"""


def cpu_seconds(runs: list[Row], source: Path | None) -> float:
    with tempfile.TemporaryDirectory() as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        pentad("eval", written(folder, runs), folder=folder, source=source)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def beside_transformers(runs: list[Row]) -> Iterator[Measurement]:
    folder, _ = find_model(ENGLISH, Progress())
    layout = Layout(Tokenizer.from_file(str(folder / "tokenizer.json")).compile())
    model, readings = load_classifier(ENGLISH, Progress()), []
    for run in runs:
        claims = [claim.text for claim in split_claims(run["output"])]
        sources = list(map(indexed, run["sources"]))
        evidence = select_evidence(claims, sources, BROAD_TOKENS, layout.size_of, fill=True)
        readings += [(evidence, "", [("", claim) for claim in claims])] if claims else []
    started = time.process_time()
    ours = [reading.support for each in readings for reading in model.read(*each) or ()]
    seconds = time.process_time() - started

    sheets = [layout.sheet(*each) for each in readings]
    job = {
        "folder": str(folder),
        "adapter": str(adapter_of(ENGLISH)),
        "sheets": [(s.ids, [(line.marker, len(line.words)) for line in s.lines]) for s in sheets],
    }
    python = peer_python("transformers", "torch==2.13.0", "transformers")
    done = subprocess.run(
        [python, "-c", PEER], input=json.dumps(job), text=True, stdout=subprocess.PIPE, check=True
    )
    peer_seconds, theirs = json.loads(done.stdout)
    drift = [abs(one - other) for one, other in zip(ours, theirs, strict=True)]
    yield Measurement("Speed against transformers", peer_seconds / seconds, "times", at_least=2)
    yield Measurement("Mean distance from its log-odds", sum(drift) / len(drift))


def measure(scale: float) -> Iterator[Measurement]:
    versions, totals, some = (released_source(), None), [0.0, 0.0], []
    for task in RAGTRUTH_TASKS:
        runs = [answer.run for answer in ragtruth(task)]
        runs = runs[: max(round(len(runs) * scale), 1)]
        some += runs[::25]
        for source in versions:
            cpu_seconds(runs[:1], source)
        old, new = (cpu_seconds(runs, source) for source in versions)
        totals = [totals[0] + old, totals[1] + new]
        yield Measurement(f"{task}: CPU time for an answer", new / len(runs), "s")
        yield Measurement(f"{task}: as a share of 0.1.0's", new / old)
    yield Measurement("All three, as a share of 0.1.0's", totals[1] / totals[0], at_most=0.7)
    yield from beside_transformers(some)


if __name__ == "__main__":
    main(measure)
