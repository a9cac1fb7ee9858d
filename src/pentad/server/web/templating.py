"""Templates. Every value is escaped, and a name that is not defined is an error."""

from collections.abc import Mapping
from contextvars import copy_context
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from pentad.model.cause import NO_CAUSE, STAGES
from pentad.model.settings import ROLES
from pentad.server.web import words
from pentad.server.web.assets import asset
from pentad.server.web.form import Form, twice
from pentad.server.web.links import url

if TYPE_CHECKING:
    import jinja2

TEMPLATES = Path(__file__).with_name("templates")
NOTHING = "–"


def clip(value: object, most: int = 120) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= most else text[: most - 1] + "…"


def clip_id(value: object, most: int = 40) -> str:
    """Names that are alike mostly differ at their ends, so the middle goes."""
    text = "" if value is None else str(value)
    return text if len(text) <= most else f"{text[: most // 3]}…{text[most // 3 + 1 - most :]}"


def pretty(value: object) -> str:
    """Text as it is, and anything else as indented JSON."""
    if isinstance(value, str):
        return value
    try:
        return orjson.dumps(value, default=str, option=orjson.OPT_INDENT_2).decode()
    except orjson.JSONEncodeError:  # nested too deep, or a number too long
        return str(value)


def when(time: datetime | None) -> str:
    return NOTHING if time is None else f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def shown(value: float | None, unit: Any = "number") -> str:
    """A number as the terminal shows it. The units are those of figures/figure.py."""
    from pentad.board import wording

    return NOTHING if value is None else wording.shown(value, unit)


@cache
def environment() -> "jinja2.Environment":
    import jinja2

    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.globals |= {"_": words._, "_n": words._n, "url": url, "asset": asset}
    made.globals |= {"language": words.language.get, "LANGUAGES": words.LANGUAGES}
    made.globals["ROLES"] = ROLES
    made.globals |= {"Form": Form, "twice": twice, "NO_CAUSE": NO_CAUSE, "STAGES": STAGES}
    made.filters |= {
        "clip": clip,
        "clip_id": clip_id,
        "pretty": pretty,
        "when": when,
        "shown": shown,
    }
    made.filters["in_page_words"] = words.in_page_words
    return made


def fill(template: str, language: str, values: Mapping[str, object]) -> bytes:
    def in_language() -> str:
        words.language.set(language)
        return environment().get_template(template).render(values)

    return copy_context().run(in_language).encode(errors="replace")
