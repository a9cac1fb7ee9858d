"""Writes a DeBERTa-v2/v3 classifier as an ONNX graph, straight from its safetensors.

The graph takes one text with no padding. It is quicker than a stock export in five ways: word
vectors are looked up outside it, the projections of relative positions are constants, attention
goes head by head, the last layer is computed only for the tokens asked about, and the dense
layers run in int8.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]

WORD_VECTORS = "deberta.embeddings.word_embeddings.weight"
MAX_TOKENS = 2048
GRAPH_VERSION = 2  # raise it with any change to the graph, so that old conversions are not used

_ADAPTER_HEADS = ("word", "claim")
_OUTLIERS = 16
_ORT = "com.microsoft"
_TINY = np.array(1e-6, np.float32)


def unsupported_feature(config: Mapping[str, Any]) -> str | None:
    """The first setting of a checkpoint that this graph does not reproduce."""
    kinds = config.get("pos_att_type") or []
    holds = {
        "model_type": config.get("model_type") == "deberta-v2",
        "relative_attention": config.get("relative_attention"),
        "share_att_key": config.get("share_att_key"),
        "position_buckets": config.get("position_buckets", 0) > 0,
        "pos_att_type": set(kinds.split("|") if isinstance(kinds, str) else kinds)
        == {"c2p", "p2c"},
        "position_biased_input": not config.get("position_biased_input", True),
        "type_vocab_size": not config.get("type_vocab_size"),
        "embedding_size": config.get("embedding_size") in (None, config.get("hidden_size")),
        "hidden_act": config.get("hidden_act", "gelu") == "gelu",
        "pooler_hidden_act": config.get("pooler_hidden_act", "gelu") == "gelu",
        "conv_act": config.get("conv_act", "tanh") in ("gelu", "tanh"),
    }
    return next((setting for setting, held in holds.items() if not held), None)


def build_graph(config: Mapping[str, Any], weights: Mapping[str, Array]) -> ModelProto:
    """A model from `vectors` (tokens by hidden size) to `logits` for the tokens `wanted`.

    Where the weights hold an adapter, it is added in, and each of its heads is an output too.
    """
    return _Builder(config, weights).model()


def position_rows(config: Mapping[str, Any]) -> Array:
    """The row of the position table for each distance from -MAX_TOKENS up to MAX_TOKENS."""
    span = config["position_buckets"]
    farthest = config.get("max_relative_positions", -1)
    if farthest < 1:
        farthest = config["max_position_embeddings"]
    distance = np.arange(-MAX_TOKENS, MAX_TOKENS + 1)
    near, size = span // 2, np.abs(distance)
    growth = np.log(np.maximum(size, near) / near) / math.log((farthest - 1) / near)
    bucket = np.where(size <= near, size, near + np.ceil(growth * (near - 1)))
    rows: Array = np.clip(np.sign(distance) * bucket + span, 0, 2 * span - 1).astype(np.int64)
    return rows


def _quantise(matrix: Array) -> tuple[Array, Array]:
    """int8 weights, and a scale for each column.

    Without VNNI, x86 adds each two neighbouring byte products in 16 bits and clips on overflow.
    Keeping the sum of such neighbours within 128 rules that out, at less cost than a whole bit.
    """
    neighbours = np.abs(matrix[0::2] + matrix[1::2]).max(axis=0)
    scale = np.maximum(np.maximum(np.abs(matrix).max(axis=0), neighbours), 1e-12) / 127
    return np.rint(matrix / scale).astype(np.int8), scale.astype(np.float32)


class _Builder:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Array]) -> None:
        self.config, self.weights = config, weights
        self.hidden: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        self.epsilon: float = config.get("layer_norm_eps", 1e-7)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

        length = self.op("Squeeze", self.op("Shape", "vectors", end=1))
        places = self.op("Range", np.array(0), length, np.array(1))
        shifted = self.op("Unsqueeze", self.op("Add", places, [MAX_TOKENS]), [1])
        # Entry (i, j) is the position table's row for the distance i - j.
        self.rows = self.op("Gather", position_rows(config), self.op("Sub", shifted, places))

        self.positions = self.weight("deberta.encoder.rel_embeddings.weight")
        if "layer_norm" in config.get("norm_rel_ebd", ""):
            centred = self.positions - self.positions.mean(axis=1, keepdims=True)
            unit = centred / np.sqrt(centred.var(axis=1, keepdims=True) + self.epsilon)
            gain, shift = self.parameters("deberta.encoder.LayerNorm")
            self.positions = unit * gain + shift

    def model(self) -> ModelProto:
        embedded = x = self.norm("vectors", "deberta.embeddings.LayerNorm")
        layers = self.config["num_hidden_layers"]
        for index in range(layers):
            x = self.layer(x, f"deberta.encoder.layer.{index}", last=index == layers - 1)
            if index == 0 and self.config.get("conv_kernel_size", 0) > 0:
                x = self.convolution(embedded, x)
        pooled = self.op("Gelu", self.op("Gemm", x, *self.parameters("pooler.dense"), transB=1))
        outputs = [self.op("Gemm", pooled, *self.parameters("classifier"), transB=1)]
        heads = (head for head in _ADAPTER_HEADS if f"{head}.weight" in self.weights)
        outputs += [self.op("Gemm", x, *self.parameters(head), transB=1) for head in heads]
        described = helper.make_tensor_value_info
        graph = helper.make_graph(
            self.nodes,
            "deberta",
            [
                described("vectors", TensorProto.FLOAT, ["tokens", self.hidden]),
                described("wanted", TensorProto.INT64, ["wanted"]),
            ],
            [described(output, TensorProto.FLOAT, None) for output in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_ORT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def layer(self, x: str, name: str, *, last: bool) -> str:
        asking, rows = (
            self.op("Gather", whole, "wanted") if last else whole for whole in (x, self.rows)
        )
        attended = self.attention(x, rows, f"{name}.attention.self", last=last)
        attended = self.dense(attended, *self.parameters(f"{name}.attention.output.dense"))
        x = self.norm(self.op("Add", attended, asking), f"{name}.attention.output.LayerNorm")
        wide = self.op("Gelu", self.dense(x, *self.parameters(f"{name}.intermediate.dense")))
        narrow = self.dense(wide, *self.parameters(f"{name}.output.dense"))
        return self.norm(self.op("Add", narrow, x), f"{name}.output.LayerNorm")

    def attention(self, x: str, rows: str, name: str, *, last: bool) -> str:
        """One head's scores fit in the processor's cache, and all heads' together do not."""
        size = self.hidden // self.heads
        to_query, to_key, to_value = (
            self.parameters(f"{name}.{part}_proj") for part in ("query", "key", "value")
        )
        # All three terms of a score hold one query, so scaling the queries scales the score.
        to_query = (to_query[0] / math.sqrt(3 * size), to_query[1] / math.sqrt(3 * size))
        matrices, biases = zip(to_query, to_key, to_value, strict=True)
        together = self.dense(x, np.concatenate(matrices), np.concatenate(biases))
        parts = [f"{together}_{part}" for part in range(3 * self.heads)]
        self.nodes.append(
            helper.make_node("Split", [together], parts, axis=1, num_outputs=len(parts))
        )
        columns = self.op("Transpose", rows)
        key_tables, query_tables = self.position_tables(*to_key), self.position_tables(*to_query)
        mixed = []
        for head in range(self.heads):
            query, key, value = parts[head :: self.heads]
            query = self.op("Gather", query, "wanted") if last else query
            to_position = self.by_distance(query, key_tables[head], rows)
            from_position = self.by_distance(key, query_tables[head], columns)
            score = self.op("Add", to_position, self.op("Transpose", from_position))
            score = self.op("Gemm", query, key, score, transB=1)
            mixed.append(self.op("MatMul", self.op("Softmax", score, axis=-1), value))
        return self.op("Concat", *mixed, axis=1)

    def position_tables(self, matrix: Array, bias: Array) -> list[Array]:
        """For each head, a column for each position."""
        return np.split(matrix @ self.positions.T + bias[:, None], self.heads)

    def by_distance(self, tokens: str, table: Array, rows: str) -> str:
        """Far distances share their rows, so each token meets each row once and the rest is
        looked up.
        """
        return self.op("GatherElements", self.op("MatMul", tokens, table), rows, axis=1)

    def convolution(self, embedded: str, x: str) -> str:
        """DeBERTa-v2 adds a convolution over the embeddings to its first layer."""
        reach = (self.config["conv_kernel_size"] - 1) // 2
        channels = self.op("Unsqueeze", self.op("Transpose", embedded), [0])
        kernel, bias = self.parameters("deberta.encoder.conv.conv")
        groups = self.config.get("conv_groups", 1)
        convolved = self.op("Conv", channels, kernel, bias, pads=[reach, reach], group=groups)
        convolved = self.op("Transpose", self.op("Squeeze", convolved, [0]))
        activated = self.op(self.config.get("conv_act", "tanh").capitalize(), convolved)
        return self.norm(self.op("Add", x, activated), "deberta.encoder.conv.LayerNorm")

    def dense(self, x: str, matrix: Array, bias: Array) -> str:
        # A few inputs have weights so large that they would set every column's scale. Keeping
        # them in fp32 removes most of the error that int8 brings.
        spread = np.square(np.square(matrix / (matrix.std(axis=1, keepdims=True) + _TINY)))
        outliers = np.sort(np.argsort(spread.sum(axis=0))[-_OUTLIERS:])
        exact = self.op("Gemm", self.op("Gather", x, outliers, axis=1), matrix.T[outliers], bias)
        rest = matrix.T.copy()
        rest[outliers] = 0
        # ONNX Runtime quantises a whole input on one scale, which a few huge tokens would set.
        # Dividing each token by its own peak first gives every token the full range.
        highest = self.op("ReduceMax", x, [1])
        peak = self.op("Max", highest, self.op("Neg", self.op("ReduceMin", x, [1])), _TINY)
        levelled = self.op("Div", x, peak)
        product = self.op("DynamicQuantizeMatMul", levelled, *_quantise(rest), domain=_ORT)
        return self.op("Add", self.op("Mul", product, peak), exact)

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.parameters(name), epsilon=self.epsilon)

    def weight(self, name: str) -> Array:
        weight = self.weights[name].astype(np.float32)
        if (layer := name.removesuffix(".weight")) + ".up" in self.weights:
            weight += self.weight(f"{layer}.up") @ self.weight(f"{layer}.down")
        return weight

    def parameters(self, name: str) -> tuple[Array, Array]:
        return self.weight(f"{name}.weight"), self.weight(f"{name}.bias")

    def op(self, kind: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        """Adds a node and returns the name of its output. Arrays and lists become constants."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, value: Array | list[int]) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
