"""What each family of attributes calls the things that pentad reads.

A convention is a table, `KEYS`, which gives an attribute's field and its converter. A key that ends
in a dot is a prefix, under which a structure is spelt out key by key. Where two attributes give one
field, the one listed first wins. The fields are those that `translate` reads.
A new convention is listed in `rules.py`.
"""

from collections.abc import Callable
from typing import Any

SEVERAL = "several"  # as a field: the converter returns fields, which outrank any others

Table = dict[str, tuple[str, Callable[[Any], Any]]]
