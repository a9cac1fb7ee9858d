"""The interface's own words, in English and Korean.

A message is written in English where it is used, and looked up in the tables of korean/.
"""

import re
import tomllib
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from markupsafe import Markup, escape

LANGUAGES = {"en": "English", "ko": "한국어"}
CATALOGUES = Path(__file__).with_name("korean")

language: ContextVar[str] = ContextVar("language", default="en")


@cache
def korean() -> dict[str, str]:
    tables = (tomllib.loads(path.read_text("utf-8")) for path in sorted(CATALOGUES.glob("*.toml")))
    return {english: said for table in tables for english, said in table.items()}


def _(message: str, /, **values: object) -> str:
    """`_("Saved {name}.", name=name)`. A message with no Korean stays as it is."""
    said = korean().get(message, message) if language.get() == "ko" else message
    if any(isinstance(value, Markup) for value in values.values()):
        return escape(said).format(**values)
    return said.format(**values) if values else said


def _n(one: str, many: str, n: int, /, **values: object) -> str:
    """`_n("{n} run", "{n} runs", 3)`. Korean has no plural, so only `many` is in its tables."""
    return _(one if n == 1 and language.get() == "en" else many, n=f"{n:,}", **values)


def in_page_words(message: str) -> str:
    """A reader's message tells of `--map`, for which an upload form has a field."""
    pairs = r"--map (\w+=(?:(?! --map |\. |\.$).)+)"
    return re.sub(pairs, rf"\1 under “{_('Columns with other names')}”", message)


def later(message: str) -> str:
    """Marks a message in a constant. `_` translates it when it is shown."""
    return message


def preferred(accept_language: str) -> str:
    """Browsers list their languages best first."""
    listed = re.findall(r"(?:^|,)\s*([a-z]+)", accept_language[:500].lower())
    return next((code for code in listed if code in LANGUAGES), "en")
