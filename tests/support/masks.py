"""For tests that care where a mask stands, and not for its tag."""

import json

from pentad.text.masking.masks import MASKS


def hidden(value):
    """With § for each mask."""
    if isinstance(value, str):
        return MASKS.sub("§", value)
    return json.loads(MASKS.sub("§", json.dumps(value)))
