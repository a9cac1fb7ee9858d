"""Names for an application to set by hand, where its framework has none of its own."""

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table

KEYS: Table = {
    "tags": ("trace.tags", v.texts),
    "release": ("trace.release", v.label),
    "gen_ai.prompt.version": ("prompt_version", v.label),
    "gen_ai.prompt.name": ("prompt_alias", v.label),
    "metadata.": ("metadata", v.mapping),
}
