"""Which source a citation means, however it is spelt: by id, URL, title or number."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Protocol
from urllib.parse import unquote

_SCHEME = re.compile(r"https?://(?:www\.)?", re.IGNORECASE)
_TRACKING = re.compile(r"[?&]utm_\w+=[^&]*")
# A separator between two digits is kept: section 1.2 is not section 12.
_SEPARATOR = re.compile(r"(?<!\d)[\s_#:-]|[\s_#:-](?!\d)")
SOURCE_WORD = "(?:source|src|document|doc|passage|context|chunk|reference|ref|문서|출처|자료)"
_NAMED_NUMBER = re.compile(rf"{SOURCE_WORD}?(\d{{1,6}})")
_LABEL = re.compile(r"[^\W\d][\w#:-]{0,40}\d[\w-]{0,40}|[^/]{1,100}\.[a-z]{2,4}")
_LETTERS = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")
_NUMBERED_ID = re.compile(r"\D{0,20}(\d{1,6})")


class Citable(Protocol):
    id: str
    title: str | None
    url: str | None


class SourceIds:
    """The ids of a run's sources, and of further documents that are known by id alone."""

    def __init__(self, sources: Sequence[Citable] = (), other_ids: Iterable[str] = ()) -> None:
        self._in_order = [source.id for source in sources]
        self._exact = set(self._in_order)
        self._id_letters = {_DIGIT.sub("", id_) for id_ in self._exact if not id_.isalpha()}
        self.has_titles = any(source.title or "." in source.id for source in sources)
        self._by_key: dict[str, str] = {}
        for field in ("id", "url", "title"):
            for source in sources:
                if name := getattr(source, field):
                    self._by_key.setdefault(key_of(name), source.id)
        self._by_number = _numbering(self._in_order)
        for other in other_ids:
            if self.find(other) is None:
                self._by_key[key_of(other)] = other
        self.has_urls = any(source.url or is_url(source.id) for source in sources)
        self._shapes = {_shape(source.id) for source in sources}

    def has_shape_of(self, cited: str) -> bool:
        """Whether this looks like the ids here, as an invented one would: [7731] beside 4410."""
        return (
            _shape(cited) in self._shapes
            and not cited.isalpha()
            and len(cited) > 3
            and " " not in cited
        )

    def find(self, cited: str) -> str | None:
        """The id of the source that is meant, or None if there is no such source."""
        if cited in self._exact:
            return cited
        key = key_of(cited)
        if key in self._by_key:
            return self._by_key[key]
        if named := _NAMED_NUMBER.fullmatch(key):
            number = int(named[1])
            return self._by_key.get(str(number), self._by_number.get(number))
        return None

    def nth(self, index: int) -> str | None:
        return self._in_order[index] if index < len(self._in_order) else None

    def is_name(self, words: str) -> bool:
        """Whether this is a source's id or file name, and not a word or number that prose has."""
        is_label = not words.isdecimal() and _LABEL.fullmatch(words) is not None
        if is_label and key_of(words) in self._by_key:
            return True
        return is_label and _DIGIT.sub("", words) in self._id_letters  # (d9) beside d1 and d2

    def resolve(self, cited_ids: Iterable[str]) -> list[str]:
        """Each source once, in order. An id that means no source stays as it was written."""
        distinct: dict[str, str] = {}
        for cited in cited_ids:
            found = self.find(cited)
            distinct.setdefault(found or key_of(cited), found or cited)
        return list(distinct.values())


def _numbering(ids: list[str]) -> dict[int, str]:
    """What a bare [3] means: "d3" where ids are numbered, else the third source."""
    numbered = {int(found[1]): id_ for id_ in ids if (found := _NUMBERED_ID.fullmatch(id_))}
    if len(numbered) == len(ids) or any(id_.isdecimal() for id_ in ids):
        return numbered
    return dict(enumerate(ids, start=1))


def _shape(id_: str) -> str:
    return _LETTERS.sub("a", _DIGIT.sub("0", id_))


def is_url(text: str) -> bool:
    return _SCHEME.match(text) is not None


def key_of(name: str) -> str:
    """Equal for two spellings of one id or address."""
    name = unicodedata.normalize("NFKC", name).strip()
    if scheme := _SCHEME.match(name):
        address = _TRACKING.sub("", name[scheme.end() :].partition("#")[0])
        host, slash, path = unquote(address).partition("/")
        return f"//{host.lower()}{slash}{path}".rstrip("/")
    return _SEPARATOR.sub("", name.casefold()) or name
