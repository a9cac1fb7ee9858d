"""What a version says: its variables, and how it differs from another."""

import re
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

import orjson

_NAME = r"([A-Za-z_][A-Za-z0-9_]*)"
VARIABLES = {
    "FSTRING": re.compile(rf"\{{{_NAME}\}}"),
    "MUSTACHE": re.compile(rf"\{{\{{{_NAME}\}}\}}"),
    "MUSTACHE_WITH_SPACE": re.compile(rf"\{{\{{ {_NAME} \}}\}}"),
    "DOLLAR_BRACKETS": re.compile(rf"\$\{{{_NAME}\}}"),
    "JINJA": re.compile(rf"\{{\{{-?\s*{_NAME}"),  # the names that it prints
}
_MOST_PAIRS = 4_000_000  # of words or lines that are held against each other


class Stretch(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def variables_of(content: dict[str, Any]) -> list[str]:
    texts = [content.get("text", ""), *(each["content"] for each in content.get("messages", ()))]
    pattern = VARIABLES[content["interpolationType"]]
    return list(dict.fromkeys(name for text in texts for name in pattern.findall(text)))


def as_text(content: dict[str, Any]) -> str:
    """All of it, so that no change goes unseen."""
    parts = [content["text"]] if "text" in content else []
    for message in content.get("messages", ()):
        more = {key: value for key, value in message.items() if key not in ("role", "content")}
        parts.append(
            f"[{message['role']}]{f' {_json(more)}' if more else ''}\n{message['content']}"
        )
    rest = [f"{k}: {_json(v)}" for k, v in content.items() if k not in ("text", "messages")]
    return "\n\n".join([*parts, "\n".join(rest)])


def _json(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def difference(old: str, new: str) -> list[Stretch]:
    """By words, or where the texts are too long for that, by lines, or else whole."""
    for unit in (r"\S+ ?|\s+", r"[^\n]*\n|[^\n]+", r"(?s).+"):
        a, b = re.findall(unit, old), re.findall(unit, new)
        if len(a) * len(b) <= _MOST_PAIRS:
            break
    stretches = []
    for change, a_from, a_to, b_from, b_to in SequenceMatcher(None, a, b).get_opcodes():
        was, now = "".join(a[a_from:a_to]), "".join(b[b_from:b_to])
        if change == "equal":
            stretches.append(Stretch("same", was))
        else:
            stretches += [Stretch("removed", was), Stretch("added", now)]
    return [each for each in stretches if each.text]
