"""The citations of an answer: inline marks, URLs, and its list of sources."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from unicodedata import normalize

import re2

from pentad.text.source_ids import SOURCE_WORD, SourceIds, is_url, key_of
from pentad.text.thinking import without_thinking

LONGEST_RANGE = 50  # [1-3] cites three sources; [1-1000] is an interval

# Korean particles follow an address with no space, so Hangul counts only as a whole path part.
_URL_CHARACTER = r"""[^\s<>"'`()\[\]{}|\\^\u2018-\u201f\u3000-\u303f\uff00-\uffef가-힣]"""
_URL = (
    rf"(?i:https?)://(?:{_URL_CHARACTER}|(?<=[/=_])[가-힣]++|\({_URL_CHARACTER}{{1,100}}+\)"
    r"|\[masked-[^\]\s]{1,2000}+\]){1,2000}(?<![.,;:!?*])"
)
REPORTS = r"(?:also[ ])?(?:says|states|notes|mentions|explains|reports|shows|indicates|adds)"
_NUMBERED = r"(?:passage|document|source|문서|자료)[ ]?\d{1,3}"
_URLS = re.compile(_URL)
_CANDIDATE = re.compile(
    rf"""
      (?=[`!\[【［(<hHpPdDsS문자¹²³⁴-⁹])  # how each starts: most places are passed at one test
    (?:
      (?P<code> `[^`\n]{{1,500}}+` )
    | (?P<image> !(?=\[\D) )? \[ (?P<text> \[\d{{1,4}}\] | [^\[\]\n]{{0,300}}+ ) \]
      \( (?P<target> {_URL} ) (?:[ ]"[^"\n]{{0,200}}+")? \)
    | (?: <sup>(?=\[) | (?<=[.!?,])<sup> ) (?P<raised> \[?[\d, -]{{1,40}}+\]? ) </sup>
    | (?<=[.!?,]) (?P<small> [¹²³⁴-⁹][⁰¹²³⁴-⁹]?+ )  # after a word or a digit, it is a power
    | \[\[ (?P<doubled> [^\[\]\n]{{1,300}}+ ) \]\]
    | [\[【［] (?P<inside> [^\[\]【】［］\n]{{1,1000}}+ ) [\]】］]
    | \( (?i: sources?:? | 출처:? | 근거: ) [ ]? (?P<named> [^()\n]{{1,300}}+ ) \)
    | \( (?P<aside> [^()\[\]\n]{{1,120}}+ ) \)
    | (?P<prose>
        (?i: (?<=according[ ]to[ ]) {_NUMBERED} (?=,) )
      | \b (?i: {_NUMBERED} ) (?= [ ]{REPORTS}[ ]that\b | 에[ ](?:따르면|의하면) )
      )
    | <? (?P<url> {_URL} ) >?
    )
    """,
    re.VERBOSE,
)
_LINE_BREAK = re.compile("[\r\x0b\x0c\x85\u2028\u2029]")
_FENCE = re.compile(r"[ \t]*(?:```|~~~)")
_CODE_BEFORE = re.compile(r"(?:(?<![\w'’.])[a-z]|_\w+|[=∈] ?)$")  # x[1], my_list[2], xs = [1, 2]
_ANSWER_BEFORE = re.compile(r"FINAL ANSWER[*_]*:[*_ ]*$", re.IGNORECASE)
_BETWEEN_IDS = re.compile(r"[,;，、]| and | & | 및 ")
_PREFIX = re.compile(r"\^|(?:sources?|citations?|cite|id|출처) ?: ?", re.IGNORECASE)
_RANGE = re.compile(r"(\D{0,12}?)(\d{1,3}) ?[-–—~] ?(?:\1)?(\d{1,3})")
_ID = re.compile(
    rf"[1-9]\d{{0,2}} | {SOURCE_WORD} [ #:]{{0,2}} \d{{1,6}}"
    r"| [a-z]{1,20} (?:[-_:\#][a-z]{1,20}){0,3} [-_:\#]? \d [\w.:\#-]{0,40}",
    re.VERBOSE | re.IGNORECASE,
)
_NAMED_NUMBERS = re.compile(rf"(?:see )?({SOURCE_WORD})s? ?#?(\d.*)", re.IGNORECASE)
_FILE_SEARCH = re.compile(r"(\d{1,3}):(\d{1,3})")  # the message, and the result from 0
_NAMES_NO_FACT = re.compile(r"source|link|ref|출처|링크|\S+\.[a-z]{2,}\S*", re.IGNORECASE)
_PAGE = re.compile(r"(?:pp?\.|pages?) ?\d+(?:[-–]\d+)?", re.IGNORECASE)

_LIST_WORD = r"sources?|references|citations|출처|근거|참고 ?(?:문헌|문서|자료)"
_MAY_CITE = re2.compile(
    r"(?i)[\[【［(¹²³⁴-⁹]|<sup|://|(?:passage|document|source|문서|자료) ?\p{Nd}"
    rf"|(?:{_LIST_WORD})[*_ ]*(?:[^\pL ,.]|$)"
)
_LIST_HEADING = re.compile(
    rf"^[\s#>*_※\U0001f300-\U0001faff-]{{0,12}}"
    rf"(?P<word>(?i:{_LIST_WORD}))[*_ ]{{0,4}}(?:[:：][*_]{{0,2}}|$)"
    r"|(?<=\s)[*_]{0,2}SOURCES[*_]{0,2}:[*_]{0,2}"
)
_ENTRY = re.compile(
    r"\s*+(?P<bullet>[-*+•]\s++)?"
    r"(?:\[\^?(?P<mark>[^\[\]\s,]{1,80})\](?![(\[,]):?|(?P<number>\d{1,3})[.)](?=\s))?\s*+"
)
_NOTHING = frozenset({"none", "n/a", "na", "no sources", "null", "없음", "해당 없음"})


@dataclass(frozen=True, slots=True)
class Mark:
    """One citation in running text."""

    start: int
    end: int
    ids: tuple[str, ...]
    words: str = ""  # what stays in the sentence: a link's text


@dataclass(slots=True)
class Citations:
    """What an answer cites. Ids are the sources' own wherever a source is meant."""

    body: str  # the answer, with spaces for its thinking, fenced code and list of sources
    marks: list[Mark] = field(default_factory=list)  # with their places in `body`
    listed: list[str] = field(default_factory=list)  # cited for every claim

    @property
    def ids(self) -> list[str]:
        inline = [id_ for mark in self.marks for id_ in mark.ids]
        return list(dict.fromkeys(inline + self.listed))


def may_cite(text: str) -> bool:
    """A quick test that is False for most answers that cite nothing, and True for all that do."""
    return _MAY_CITE.search(text.encode(errors="replace")) is not None


def distinct_urls(text: str) -> list[str]:
    return list({key_of(url): url for url in _URLS.findall(text)}.values())


def read_citations(answer: str, known: SourceIds | None = None) -> Citations:
    """`known` settles what the spelling leaves open: whether [handbook] or [2023] cites."""
    known = known or SourceIds()
    body, listed, labels = _take_source_list(_outside_fences(without_thinking(answer)), known)
    marks = []
    used: set[str] = set()
    for mark in _marks(body, known, labels):
        used.update(mark.ids)
        ids = known.resolve(labels.get(id_, id_) for id_ in mark.ids)
        marks.append(Mark(mark.start, mark.end, tuple(ids), mark.words))
    # Entries that only say what [1] and [2] stand for cite nothing by themselves.
    if not used & labels.keys():
        listed += labels.values()
    return Citations(body, marks, known.resolve(listed))


def _outside_fences(text: str) -> Iterator[str]:
    fenced = False
    for line in _LINE_BREAK.sub("\n", text.replace("\r\n", " \n")).split("\n"):
        if is_fence := _FENCE.match(line):
            fenced = fenced if line.count("```") == 2 else not fenced
        yield " " * len(line) if is_fence or fenced else line


def _marks(text: str, known: SourceIds, labels: dict[str, str]) -> Iterator[Mark]:
    for found in _CANDIDATE.finditer(text):
        if found["code"] or found["image"]:
            continue
        start, end = found.span()
        if found["url"]:
            yield Mark(start, end, (found["url"],))
        elif found["target"]:
            label = found["text"].strip("[]")
            ids = _ids_in(label, known, labels)
            by_label = ids and not known.has_urls and all(map(known.find, ids))
            words = "" if _ID.fullmatch(label) or _NAMES_NO_FACT.fullmatch(label) else label
            yield Mark(start, end, ids if by_label else (found["target"],), words)
        elif found["aside"] or found["prose"]:
            if ids := _ids_in_words(found["aside"] or found["prose"], known):
                yield Mark(start, end, ids)
            elif found["aside"]:
                yield from (_moved(mark, start + 1) for mark in _marks(found["aside"], known, {}))
        elif not _is_data(text, start, end):
            raised = normalize("NFKC", found["raised"] or found["small"] or "").strip("[]")
            inside = found["inside"] or found["doubled"] or found["named"] or raised
            if ids := _ids_in(inside, known, labels):
                yield Mark(start, end, ids)


def _moved(mark: Mark, by: int) -> Mark:
    return replace(mark, start=mark.start + by, end=mark.end + by)


def _ids_in_words(words: str, known: SourceIds) -> tuple[str, ...]:
    """Round brackets hold much else, so "(Passage 2)" and "(d1)" cite, and "(2)" does not."""
    if named := _NAMED_NUMBERS.fullmatch(words):
        return tuple(
            f"{named[1]} {id_}" if id_.isdecimal() else id_ for id_ in _ids_in(named[2], known, {})
        )
    parts = [part.strip() for part in _BETWEEN_IDS.split(words.removeprefix("see "))]
    named_parts = [part for part in parts if not _PAGE.fullmatch(part)]
    return tuple(named_parts) if all(map(known.is_name, named_parts)) else ()


def _is_data(text: str, start: int, end: int) -> bool:
    """An index, a list that is assigned or nested, or a list that is the answer itself."""
    before = text[max(start - 24, 0) : start]
    if _CODE_BEFORE.search(before) or before.endswith("[") or text.startswith("]", end):
        return True
    opens_answer = start == 0 or _ANSWER_BEFORE.search(before) is not None
    return opens_answer and not text[end : end + 8].partition("\n")[0].strip(" .*")


def _ids_in(inside: str, known: SourceIds, labels: dict[str, str]) -> tuple[str, ...]:
    """The ids between brackets; none unless every part is one."""
    inside, dagger, file = (part.strip() for part in inside.partition("†"))
    if dagger and known.find(file):
        return (file,)
    if dagger and (result := _FILE_SEARCH.fullmatch(inside)):
        invented = known.has_titles and "." in file
        return (file if invented else known.find(inside) or known.nth(int(result[2])) or inside,)
    if prefix := _PREFIX.match(inside):
        inside = inside[prefix.end() :]
    if inside == "0" or inside in labels or known.find(inside):
        return (inside,)
    ids: list[str] = []
    for part in filter(None, map(str.strip, _BETWEEN_IDS.split(inside))):
        if known.find(part) or is_url(part):
            ids.append(part)
        elif expanded := _expand(part):
            ids += expanded
        elif _ID.fullmatch(part) or known.has_shape_of(part):
            ids.append(part)
        elif not (ids and _PAGE.fullmatch(part)):
            return ()
    return tuple(ids)


def _expand(part: str) -> list[str]:
    found = _RANGE.fullmatch(part)
    if not found or not 0 < int(found[2]) < int(found[3]) < int(found[2]) + LONGEST_RANGE:
        return []
    ids = [f"{found[1]}{number}" for number in range(int(found[2]), int(found[3]) + 1)]
    return ids if _ID.fullmatch(ids[0]) else []


def _take_source_list(
    lines: Iterator[str], known: SourceIds
) -> tuple[str, list[str], dict[str, str]]:
    """The rest of the text, the ids listed, and the source that each labelled entry stands for."""
    body: list[str] = []
    listed: list[str] = []
    labels: dict[str, str] = {}
    in_list = False
    for line in lines:
        body.append(" " * len(line))
        if in_list and not line.strip():
            continue
        entry = _ENTRY.match(line)
        assert entry is not None
        label, rest = entry["mark"] or entry["number"], line[entry.end() :].strip()
        is_entry = in_list and (label or entry["bullet"] or is_url(rest) or known.find(rest))
        is_footnote = entry["mark"] and (line.startswith("[^") or _URLS.fullmatch(rest)) and rest
        if is_entry or is_footnote:
            if label and rest:
                labels[label] = _target_of(rest, label, known)
            else:
                listed.append(label or _target_of(rest, None, known))
            continue
        in_list = False
        if heading := _LIST_HEADING.search(line):
            rest = line[heading.end() :].strip()
            ids = _ids_listed(rest, known)
            # "Source: JFK" may be a flight's origin and "근거:" may give reasons.
            word = (heading["word"] or "").lower()
            names_sources = all(known.find(i) or is_url(i) or i.isdecimal() for i in ids)
            if word not in ("source", "근거") or (names_sources and (ids or word == "source")):
                listed += ids
                in_list, line = not rest, line[: heading.start()].ljust(len(line))
        body[-1] = line
    return "\n".join(body), [id_ for id_ in listed if id_.casefold() not in _NOTHING], labels


def _target_of(entry: str, label: str | None, known: SourceIds) -> str:
    """The source that one entry of a list names, such as "Porto, https://…" or "d1: Porto"."""
    urls = _URLS.findall(entry)
    entry = entry.strip(" .*_`\"'")
    names = [*urls, entry, entry.partition(" ")[0].strip("[]:,*`")]
    if label and not (urls and known.has_urls):
        names.append(label)
    return next(filter(known.find, names), urls[0] if urls else label or entry)


def _ids_listed(line: str, known: SourceIds) -> list[str]:
    """The ids after "SOURCES:". Whatever stands there is one, except words beside a mark."""
    ids: list[str] = []
    place = 0
    for mark in [*_marks(line, known, {}), Mark(len(line), len(line), ())]:
        between = line[place : mark.start]
        for part in [between] if known.find(between) else _BETWEEN_IDS.split(between):
            part = part.strip(" \t.*_`\"'[]()")
            words = part.split()
            if not words:
                continue
            if found := _ids_in(part, known, {}):
                ids += found
            elif all(known.find(word) or _ID.fullmatch(word) for word in words):
                ids += words
            elif not (place or mark.ids) and any(map(str.isalnum, part)):
                ids.append(_target_of(part, None, known))
        ids += mark.ids
        place = mark.end
    return ids
