"""What each family of attributes calls the things that pentad reads.

A convention is a table, `KEYS`, which gives an attribute's field and its converter. A key that ends
in a dot is a prefix, under which a structure is spelt out key by key. Where two attributes give one
field, the one listed first wins. The fields are those that `translate` reads.
"""

from collections.abc import Callable
from typing import Any

Table = dict[str, tuple[str, Callable[[Any], Any]]]
