"""The `data` of each reply, for the OpenAPI document. A route names its own by `-> Ok[Shape]`.

Nothing here runs for a request. A record that is sent as it is needs no shape, and one that is sent
with more is extended. Those of `figures` load numpy, so a route names them in quotes.
The tests hold every reply that they see to the document.
"""

from typing import TYPE_CHECKING

from pentad.server.api.shapes import alerts, cases, definitions, prompts, runs, traces
from pentad.server.api.shapes.common import Id

if TYPE_CHECKING:
    from pentad.server.api.shapes import figures

__all__ = ["Id", "alerts", "cases", "definitions", "figures", "prompts", "runs", "traces"]
