"""Draws that go by a key, so that whoever draws among the same keys draws the same ones."""

import numpy as np

from pentad.stats.intervals import Floats, Indices


def scrambled(keys: Indices) -> Indices:
    """Each key as another, with no two alike."""
    mixed = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    signed: Indices = mixed.view(np.int64)
    return signed


def lots(keys: Indices) -> Floats:
    """Spread evenly from 0 to 1."""
    return scrambled(keys).view(np.uint64) / 2.0**64


def drawn(keys: Indices, most: int) -> Indices:
    """The places of those with the lowest lots, in order."""
    if len(keys) <= most:
        return np.arange(len(keys))
    return np.sort(np.argpartition(lots(keys), most)[:most])
