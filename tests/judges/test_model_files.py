"""Fetching, converting and refusing models, with a tiny model and a hub on loopback."""

import asyncio
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save

from pentad.judges.entailment.local import LocalVerifier
from pentad.model.errors import VerifierUnavailable
from pentad.model.support import Pair

COMMIT = "a" * 40
LABELS = {"id2label": {"0": "CONTRADICTION", "1": "ENTAILMENT", "2": "NEUTRAL"}}
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "vocab": {"?": 0, "not": 1}, "unk_token": "?"},
}
CHECK = """
import asyncio
from pentad.judges.entailment.local import LocalVerifier
from pentad.model.errors import VerifierUnavailable
from pentad.model.support import Pair
try:
    print(asyncio.run(LocalVerifier("acme/tiny").check([Pair("a", ("a",))]))[0].supported)
except VerifierUnavailable as error:
    print(error)
"""


def exported_model():
    """In the form of a stock export. It finds a contradiction wherever it reads "not"."""
    graph = helper.make_graph(
        [
            helper.make_node("Mul", ["input_ids", "attention_mask"], ["seen"]),
            helper.make_node("ReduceMax", ["seen"], ["top"], axes=[1], keepdims=0),
            helper.make_node("Gather", ["table", "top"], ["logits"]),
        ],
        "tiny",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"])
            for name in ("input_ids", "attention_mask")
        ],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 3])],
        [numpy_helper.from_array(np.float32([[0, 5, 0], [5, 0, 0]]), "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return {
        "config.json": json.dumps({"model_type": "bert", **LABELS}).encode(),
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "onnx/model.onnx": model.SerializeToString(),
    }


def checkpoint():
    """A one-layer DeBERTa whose last bias makes it accept everything."""
    layer = "deberta.encoder.layer.0"
    dense = [f"{layer}.attention.self.{part}_proj" for part in ("query", "key", "value")]
    dense += [f"{layer}.{part}.dense" for part in ("attention.output", "intermediate", "output")]
    norms = ["deberta.embeddings", f"{layer}.attention.output", f"{layer}.output"]
    shapes = dict.fromkeys([*dense, "pooler.dense"], (32, 32)) | {"classifier": (3, 32)}
    shapes |= {f"{name}.LayerNorm": (32,) for name in norms}
    shapes |= {"deberta.embeddings.word_embeddings": (2, 32)}
    shapes |= {"deberta.encoder.rel_embeddings": (16, 32)}
    random, weights = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(0, 0.1, shape).astype(np.float16)
        weights[f"{name}.bias"] = np.zeros(shape[0], np.float16)
    weights["classifier.bias"][1] = 9
    config = {
        "model_type": "deberta-v2",
        "hidden_size": 32,
        "num_attention_heads": 2,
        "num_hidden_layers": 1,
        "max_position_embeddings": 512,
        "position_buckets": 8,
        "pos_att_type": "p2c|c2p",
        "position_biased_input": False,
        "relative_attention": True,
        "share_att_key": True,
    }
    return {
        "config.json": json.dumps(config | LABELS).encode(),
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "model.safetensors": save(weights),
    }


def folder_of(tmp_path, files):
    for name, content in files.items():
        (tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "model" / name).write_bytes(content)
    return str(tmp_path / "model")


def check(model, claim="it is"):
    return asyncio.run(LocalVerifier(model).check([Pair(claim, ("it is",))]))[0]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.partition("/resolve/")[2].partition("/")[2]
        server.requests.append(self.path)
        listing = {"id": "acme/tiny", "siblings": [{"rfilename": n} for n in server.files]}
        body = server.files.get(name) or json.dumps(listing).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        if self.command == "GET" and name == server.cut_short:
            body = body[: len(body) // 2]
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, own_port):
    """The hub's client reads its address once, so each check is a process of its own."""
    server = ThreadingHTTPServer(("127.0.0.1", own_port), Hub)
    server.files, server.requests, server.cut_short = checkpoint(), [], None
    kept = {k: v for k, v in os.environ.items() if "proxy" not in k.lower() and k[:3] != "HF_"}
    server.start_check = lambda: subprocess.Popen(
        [sys.executable, "-c", CHECK],
        env=kept
        | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": f"{tmp_path}/hf"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_broken_download_is_not_used_and_a_whole_one_needs_no_network(hub, tmp_path):
    hub.cut_short = "model.safetensors"
    printed, notices = hub.start_check().communicate()
    assert "could not be downloaded" in printed
    assert "acme/tiny (0 MB)" in notices

    hub.cut_short = None
    together = [hub.start_check(), hub.start_check()]
    assert [process.communicate()[0] for process in together] == ["True\n", "True\n"]

    (graph,) = tmp_path.glob("hf/**/*.onnx")
    graph.with_suffix(".partial").write_bytes(graph.read_bytes()[:100])
    graph.unlink()  # as a conversion that was killed leaves things
    hub.requests.clear()
    assert hub.start_check().communicate()[0] == "True\n"
    assert hub.requests == []


def test_with_no_network_and_no_model_it_says_what_to_do(hub):
    hub.shutdown()
    hub.server_close()
    printed, notices = hub.start_check().communicate()
    assert "copy HF_HOME" in printed
    assert notices == ""  # such as retries


def test_an_onnx_export_is_read_by_the_names_of_its_classes(tmp_path):
    folder = folder_of(tmp_path, exported_model())
    accepted, rejected = check(folder), check(folder, "it is not")
    assert (accepted.supported, accepted.contradicted, accepted.calibrated) == (True, False, False)
    assert (rejected.supported, rejected.contradicted) == (False, True)


def test_a_changed_folder_is_another_verifier(tmp_path):
    folder = folder_of(tmp_path, exported_model())
    before = check(folder)
    folder_of(tmp_path, {"config.json": b'{"id2label": {"0": "entailment", "1": "b", "2": "c"}}'})
    after = check(folder)
    assert (before.supported, after.supported) == (True, False)
    assert before.verifier != after.verifier


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"config.json": b"{"}, "config.json cannot be read"),
        ({"config.json": b"[]"}, "not a model's configuration"),
        ({"config.json": b'{"id2label": {"0": "sad", "1": "glad"}}'}, "which class is entailment"),
        ({"onnx/model.onnx": b"half"}, "cannot be run"),
        ({"tokenizer.json": b""}, "cannot be run"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, changed, message):
    with pytest.raises(VerifierUnavailable, match=message):
        check(folder_of(tmp_path, exported_model() | changed))


def test_a_checkpoint_of_another_kind_has_to_be_exported(tmp_path):
    with pytest.raises(VerifierUnavailable, match="exported to ONNX"):
        check(folder_of(tmp_path, checkpoint() | {"config.json": b'{"model_type": "bart"}'}))


@pytest.mark.parametrize("model", ["./missing", "/no/such/folder", "two words"])
def test_a_name_that_is_neither_folder_nor_hub_name_is_refused(model):
    with pytest.raises(VerifierUnavailable, match="neither a folder nor a hub name"):
        check(model)
