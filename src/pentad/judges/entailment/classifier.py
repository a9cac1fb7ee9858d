"""Runs an entailment model on ONNX Runtime, one pair at a time on the calling thread."""

import hashlib
import os
import threading
from pathlib import Path
from typing import Any

# Read once, when ONNX Runtime is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from filelock import FileLock
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import Encoding, Tokenizer

from pentad.judges.entailment import deberta, files
from pentad.judges.entailment.examine import Reading
from pentad.model.errors import PentadError, VerifierUnavailable
from pentad.model.progress import Progress

_ENTAILMENT = ("entailment", "entailed", "supported", "consistent")


class Classifier:
    def __init__(self, folder: Path, weights: Path, progress: Progress) -> None:
        config = files.read_config(folder)
        self._entailment, self._contradiction = _classes(config, folder)
        # Two positions are lost to padding in the RoBERTa family.
        self._max_tokens = min(deberta.MAX_TOKENS, config.get("max_position_embeddings", 512)) - 2
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._vectors = None
        if weights.name == files.CHECKPOINT:
            mapped: Any = safe_open(weights, "numpy")  # only the rows in use are ever read
            self._vectors = mapped.get_slice(deberta.WORD_VECTORS)
            weights = _converted(config, weights, progress)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a pair per core is quicker than every core on one pair
        options.log_severity_level = 4  # errors are raised; the log would only repeat them
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def read(self, evidence: str, claim: str) -> Reading | None:
        """None where the two together are longer than the model takes."""
        # "[SEP]" in a user's text is text, not a separator.
        tokens = self._tokenizer.encode(
            (evidence, claim), encode_special_tokens=True, padding=None, truncation=None
        )
        if len(tokens) > self._max_tokens:
            return None
        logits = self._session.run(None, self._inputs(tokens))[0][0].astype(np.float64)
        others = np.delete(logits, self._entailment)
        entailment = float(logits[self._entailment] - np.logaddexp.reduce(others))
        if self._contradiction is None:
            return Reading(entailment, None)
        shares = np.exp(logits - np.logaddexp.reduce(logits))
        return Reading(entailment, float(shares[self._contradiction]))

    def _inputs(self, tokens: Encoding) -> dict[str, deberta.Array]:
        if self._vectors is not None:
            rows = [self._vectors[token : token + 1] for token in tokens.ids]
            return {"vectors": np.concatenate(rows).astype(np.float32)}
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        return {
            wanted.name: np.array([given[wanted.name]], "int32" if "32" in wanted.type else "int64")
            for wanted in self._session.get_inputs()
        }


_loaded: dict[str, Classifier] = {}
_loading: dict[str, threading.Lock] = {}


def load_classifier(model: str, progress: Progress, version: str = "") -> Classifier:
    """Loads a model once per process, and again only under another `version`."""
    key = f"{model}@{version}"
    with _loading.setdefault(key, threading.Lock()):
        if key not in _loaded:
            folder, weights = files.find_model(model, progress)
            try:
                classifier = Classifier(folder, weights, progress)
                classifier.read("It works.", "It works.")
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


def _converted(config: dict[str, Any], checkpoint: Path, progress: Progress) -> Path:
    """The checkpoint as an ONNX file, made on first use and kept beside the hub's cache."""
    status = checkpoint.stat()
    made_from = (checkpoint.resolve(), status.st_size, status.st_mtime_ns, config)
    digest = hashlib.sha256(repr((*made_from, deberta.GRAPH_VERSION)).encode()).hexdigest()
    graph = files.conversions_folder() / f"{digest[:24]}.onnx"
    if graph.exists():
        return graph
    with FileLock(graph.with_suffix(".lock")):
        if not graph.exists():
            with progress.task("Preparing the verifier's model (once)"):
                built = deberta.build_graph(config, load_file(checkpoint))
                with graph.with_suffix(".partial").open("wb") as partial:
                    partial.write(built.SerializeToString())
                    partial.flush()
                    os.fsync(partial.fileno())
                graph.with_suffix(".partial").replace(graph)
    return graph
