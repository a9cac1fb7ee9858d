"""Which items online evaluation picks. The choice is the same in every process and on a retry."""

import hashlib

from pentad.model.collection import Collection, MetricSetting


def drawn(item_id: str, rate: float, salt: str = "") -> bool:
    """With one salt, a 10% sample lies inside a 25% one. Different salts draw independently."""
    hashed = hashlib.sha256(f"{salt}\0{item_id}".encode(errors="replace")).digest()
    return int.from_bytes(hashed[:6]) / 2**48 < rate


def sampled_metrics(collection: Collection, item_id: str) -> list[MetricSetting]:
    """The active metrics that this item is drawn for, by the collection's rate and by their own."""
    if not drawn(item_id, collection.sample_rate):
        return []
    return [s for s in collection.active if drawn(item_id, s.sample_rate, f"metric {s.metric}")]
