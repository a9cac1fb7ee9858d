"""DeBERTa-v3 with a low-rank adapter and three heads, in torch. The ONNX graph must match it."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from pentad.judges.entailment.deberta import MAX_TOKENS, WORD_VECTORS, position_rows

RANK = 16
_PROJECTIONS = ("query_proj", "key_proj", "value_proj")
_DENSE = (
    *(f"attention.self.{projection}" for projection in _PROJECTIONS),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
)


class Network(nn.Module):
    """An adapter holds `<layer>.up` and `.down`, added to a weight as up @ down, and the heads."""

    def __init__(self, config: Mapping[str, Any], base: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.width, self.heads = config["hidden_size"], config["num_attention_heads"]
        self.layers = [f"deberta.encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        self.rows = torch.as_tensor(position_rows(config), device=base[WORD_VECTORS].device)
        adapted = [f"{layer}.{part}" for layer in self.layers for part in _DENSE]
        self.base = {
            name: value.bfloat16() if name.rpartition(".")[0] in adapted else value.float()
            for name, value in base.items()
        }
        start = {"worst": torch.tensor(0.3)}
        for head, bias in (("word", -2.5), ("claim", 0.0)):
            start[f"{head}.weight"] = torch.zeros(1, self.width)
            start[f"{head}.bias"] = torch.tensor([bias])
        for name in adapted:
            outputs, inputs = base[f"{name}.weight"].shape
            start[f"{name}.down"] = torch.randn(RANK, inputs) / inputs**0.5
            start[f"{name}.up"] = torch.zeros(outputs, RANK)
        self.adapter = {name: nn.Parameter(value) for name, value in start.items()}
        self.registered = nn.ParameterList(self.adapter.values())

    def forward(
        self, ids: Tensor, rows: Tensor, markers: Tensor, inside: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Log-odds that each claim is supported, that it is a claim at all, and that each token
        is unsupported. `inside` masks each claim's tokens in its row.
        """
        with torch.autocast(ids.device.type, torch.bfloat16):
            hidden = self._encode(ids).float()
        pooled = functional.gelu(self._linear(self.base, hidden[rows, markers], "pooler.dense"))
        classes = self._linear(self.base, pooled, "classifier")
        words, claims = (self._linear(self.adapter, hidden, h)[..., 0] for h in ("word", "claim"))
        worst = self.adapter["worst"] * words[rows].masked_fill(~inside, -30).amax(1)
        supported = classes[:, 0] - classes[:, 1:].logsumexp(1) - worst
        return supported, (claims[rows] * inside).sum(1) / inside.sum(1).clamp(min=1), words

    def _encode(self, ids: Tensor) -> Tensor:
        x = self._norm(self.base[WORD_VECTORS][ids], "deberta.embeddings")
        # For each distance from the length less one down to minus the length; see `_by_distance`.
        distances = torch.arange(ids.shape[1] - 1, -ids.shape[1] - 1, -1, device=ids.device)
        rows = self.rows[torch.stack([distances, -distances]) + MAX_TOKENS]
        first, last = int(rows.min()), int(rows.max())
        table = self.base["deberta.encoder.rel_embeddings.weight"][first : last + 1]
        positions, rows = self._norm(table, "deberta.encoder"), rows - first
        padding = ((ids == 0)[:, None, None, :] * -1e4).bfloat16()
        for layer in self.layers:
            mixed = self._attend(x.bfloat16(), positions, rows, padding, f"{layer}.attention.self")
            attended = self._dense(mixed, f"{layer}.attention.output.dense")
            x = self._norm(x + self._drop(attended), f"{layer}.attention.output")
            wide = functional.gelu(self._dense(x.bfloat16(), f"{layer}.intermediate.dense"))
            narrow = self._dense(wide, f"{layer}.output.dense")
            x = self._norm(x + self._drop(narrow), f"{layer}.output")
        return x

    def _attend(
        self, x: Tensor, positions: Tensor, rows: Tensor, padding: Tensor, name: str
    ) -> Tensor:
        def by_head(inputs: Tensor, projection: str) -> Tensor:
            projected = self._dense(inputs, f"{name}.{projection}")
            return projected.unflatten(-1, (self.heads, -1)).transpose(-2, -3)

        query, key, value = (by_head(x, projection) for projection in _PROJECTIONS)
        query_table, key_table = (by_head(positions, p) for p in _PROJECTIONS[:2])
        scale = 1 / math.sqrt(3 * query.shape[-1])
        query, query_table = query * scale, query_table * scale
        to_position = _by_distance(query, key_table[:, rows[0]])
        from_position = _by_distance(key, query_table[:, rows[1]]).mT
        score = query @ key.mT + padding + to_position + from_position
        return (torch.softmax(score, -1, dtype=score.dtype) @ value).transpose(1, 2).flatten(2)

    def _dense(self, x: Tensor, name: str) -> Tensor:
        low = functional.linear(x, self.adapter[f"{name}.down"])
        return self._linear(self.base, x, name) + functional.linear(low, self.adapter[f"{name}.up"])

    def _linear(self, weights: Mapping[str, Tensor], x: Tensor, name: str) -> Tensor:
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        gain, shift = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(x, (self.width,), gain, shift, 1e-7)

    def _drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, 0.1, x.is_cuda)  # too slow on a CPU for what it gives


def _by_distance(tokens: Tensor, table: Tensor) -> Tensor:
    """Each token meets every distance. Reading the result in rows that are one shorter shifts each
    row by one more than the last, which trains faster than a gather.
    """
    length = tokens.shape[2]
    flat = (tokens @ table.mT).flatten(2)
    return flat[:, :, length - 1 : -1].unflatten(2, (length, 2 * length - 1))[..., :length]
