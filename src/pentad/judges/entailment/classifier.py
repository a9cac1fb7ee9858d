"""Runs an entailment model on ONNX Runtime, one reading at a time on the calling thread."""

import hashlib
import mmap
import os
import threading
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# Read once, when ONNX Runtime is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from filelock import FileLock
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pentad.judges.entailment import deberta, files
from pentad.judges.entailment.evidence import Evidence, size_of
from pentad.judges.entailment.layout import Layout, as_text
from pentad.judges.entailment.models import adapter_of
from pentad.judges.entailment.reading import Reading, Said
from pentad.model.errors import PentadError, VerifierUnavailable
from pentad.model.progress import Progress

_ENTAILMENT = ("entailment", "entailed", "supported", "consistent")
_ROOM_BESIDE_WEIGHTS = 600 << 20  # bytes of address space, for the tokenizer and the runtime


def _check_room(weights: Path) -> None:
    """Under `ulimit -v`, the libraries end the whole process when they find no memory."""
    wanted = weights.stat().st_size + _ROOM_BESIDE_WEIGHTS
    try:
        if os.name == "posix":
            mmap.mmap(-1, wanted, mmap.MAP_PRIVATE, prot=0).close()
    except OSError:
        raise VerifierUnavailable(
            f"The model needs {wanted >> 20:,} MiB of address space, more than is left. "
            "Raise `ulimit -v`, or give --verifier none."
        ) from None


class Classifier:
    """A user's own model, which reads one claim beside its evidence."""

    def __init__(
        self, folder: Path, weights: Path, progress: Progress, adapter: Path | None = None
    ) -> None:
        config = files.read_config(folder)
        _check_room(weights)
        self._entailment, self._contradiction = _classes(config, folder)
        # Two positions are lost to padding in the RoBERTa family.
        self._max_tokens = min(deberta.MAX_TOKENS, config.get("max_position_embeddings", 512)) - 2
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._vectors = None
        if weights.name == files.CHECKPOINT:
            mapped: Any = safe_open(weights, "numpy")  # only the rows in use are ever read
            self._vectors = mapped.get_slice(deberta.WORD_VECTORS)
            weights = _converted(config, [weights, adapter] if adapter else [weights], progress)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a reading per core is quicker than all cores on one
        options.enable_mem_pattern = False  # it plans anew for each length
        options.log_severity_level = 4  # errors are raised; the log would only repeat them
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def size_of(self, sentence: str) -> int:
        return size_of(sentence)

    def read(
        self, evidence: Evidence, question: str, claims: Sequence[Said]
    ) -> list[Reading] | None:
        if len(claims) > 1:
            return None
        pair = " ".join(sentence for _, sentence in evidence), claims[0][1]
        tokens = self._tokenizer.encode(tuple(map(as_text, pair)), padding=None, truncation=None)
        if len(tokens) > self._max_tokens:
            return None
        if self._vectors is not None:
            return [Reading(*self._odds(self._run(tokens.ids, range(1))[0][0]))]
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        inputs = {
            wanted.name: np.array([given[wanted.name]], "int32" if "32" in wanted.type else "int64")
            for wanted in self._session.get_inputs()
        }
        return [Reading(*self._odds(self._session.run(None, inputs)[0][0]))]

    def _run(self, ids: Sequence[int], wanted: range) -> list[deberta.Array]:
        assert self._vectors is not None
        vectors = np.concatenate([self._vectors[token : token + 1] for token in ids])
        inputs = {"vectors": vectors.astype(np.float32), "wanted": np.array(wanted, np.int64)}
        return list(self._session.run(None, inputs))

    def _odds(self, logits: deberta.Array) -> tuple[float, float | None]:
        """The log-odds of entailment, and the share of the rest that is contradiction."""
        logits = logits.astype(np.float64)
        others = np.logaddexp.reduce(np.delete(logits, self._entailment))
        entailment = float(logits[self._entailment] - others)
        if self._contradiction is None:
            return entailment, None
        return entailment, float(np.exp(logits[self._contradiction] - others))


class Adapted(Classifier):
    """A base model with pentad's adapter, which reads several claims in one pass."""

    def __init__(self, folder: Path, weights: Path, progress: Progress, adapter: Path) -> None:
        super().__init__(folder, weights, progress, adapter)
        self._layout = Layout(self._tokenizer)
        self._worst = float(load_file(adapter)["worst"])  # the weight of a claim's worst word

    def size_of(self, sentence: str) -> int:
        return self._layout.size_of(sentence)

    def read(
        self, evidence: Evidence, question: str, claims: Sequence[Said]
    ) -> list[Reading] | None:
        sheet = self._layout.sheet(evidence, question, claims)
        if len(sheet.ids) > deberta.MAX_TOKENS:
            return None
        first = sheet.lines[0].marker
        classes, unsupported, claimed = self._run(sheet.ids, range(first, len(sheet.ids)))
        readings = []
        for line in sheet.lines:
            marker = line.marker - first
            inside = slice(marker + 1, marker + 1 + max(len(line.words), 1))
            by_token = unsupported[inside, 0].tolist()
            by_word = dict(sorted(zip(line.words, by_token, strict=False)))  # its worst token's
            entailment, contradiction = self._odds(classes[marker])
            support = entailment - self._worst * max(by_token)
            claim = float(claimed[inside].mean())
            readings.append(Reading(support, contradiction, claim, tuple(by_word.items())))
        return readings


_loaded: dict[str, Classifier] = {}
_loading: dict[str, threading.Lock] = {}


def load_classifier(model: str, progress: Progress, version: str = "") -> Classifier:
    """Loads a model once per process, and again only under another `version`."""
    key = f"{model}@{version}"
    with _loading.setdefault(key, threading.Lock()):
        if key not in _loaded:
            folder, weights = files.find_model(model, progress)
            try:
                if adapter := adapter_of(model):
                    classifier: Classifier = Adapted(folder, weights, progress, adapter)
                else:
                    classifier = Classifier(folder, weights, progress)
                classifier.read([(0, "It works.")], "", [("", "It works.")])
            except PentadError:
                raise
            except Exception as error:  # the three libraries share no narrower base
                raise VerifierUnavailable(
                    f"The model in {folder} cannot be run: {type(error).__name__}: {error}. "
                    "If its files are damaged, delete them and fetch them again."
                ) from error
            _loaded[key] = classifier
        return _loaded[key]


def _classes(config: dict[str, Any], folder: Path) -> tuple[int, int | None]:
    index_of = {name.lower(): int(index) for index, name in config.get("id2label", {}).items()}
    entailment = next((index_of[name] for name in _ENTAILMENT if name in index_of), None)
    if entailment is None or len(index_of) < 2:
        raise VerifierUnavailable(
            f"{folder / 'config.json'} does not say which class is entailment: its id2label has "
            f"{', '.join(index_of) or 'no names'}. Name that class 'entailment', or choose a "
            "model trained for entailment."
        )
    return entailment, index_of.get("contradiction")


def _converted(config: dict[str, Any], weights: list[Path], progress: Progress) -> Path:
    """A checkpoint and any adapter as one ONNX file, made once and kept beside the hub's cache."""
    checkpoint, *adapters = weights
    status = checkpoint.stat()
    added = [hashlib.sha256(adapter.read_bytes()).digest() for adapter in adapters]
    made_from = (checkpoint.resolve(), status.st_size, status.st_mtime_ns, config, added)
    digest = hashlib.sha256(repr((*made_from, deberta.GRAPH_VERSION)).encode()).hexdigest()
    graph = files.conversions_folder() / f"{digest[:24]}.onnx"
    if graph.exists():
        return graph
    with FileLock(graph.with_suffix(".lock")):
        if not graph.exists():
            with progress.task("Preparing the verifier's model (once)"):
                built = deberta.build_graph(config, ChainMap(*map(load_file, weights)))
                with graph.with_suffix(".partial").open("wb") as partial:
                    partial.write(built.SerializeToString())
                    partial.flush()
                    os.fsync(partial.fileno())
                graph.with_suffix(".partial").replace(graph)
    return graph
