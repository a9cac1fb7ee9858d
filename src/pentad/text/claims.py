"""An answer as statements that can each be checked alone, with what each one cites."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pentad.text import grammar
from pentad.text.asides import is_aside, is_pointer, is_question, without_framing
from pentad.text.citations import Citations, read_citations
from pentad.text.sentences import split_sentences

_QUESTION_CHARACTERS = 300
_LONGEST_CLAUSE = 600

# While sentences are split, each mark is written as its number behind a private character.
_PRIVATE = "\ue000"
_SLOT = re.compile(rf"\[{_PRIVATE}(\d+)\]")
_SLOTS = rf"{_SLOT.pattern}(?:[ ,;]{{0,3}}\[{_PRIVATE}\d+\])*+"
_CITATION = re.compile(rf" ?\((?i:(?:see|sources?|출처):? ?)?{_SLOTS}\)| ?{_SLOTS}")
_CLAUSE_END = re.compile(
    rf"(?:{_SLOTS})"
    r"(?P<joint>; |, (?:and|but|while|whereas) (?=(?i:the|he|she|it|they) |[A-Z])|,? |)"
)
_KOREAN_JOINT = re.compile(r"(.)(?:고|으며|며|지만),? ?$")
_SSANG_SIOT = 20  # the final consonant of the past tense: 태어났고

_BULLET = re.compile(r"(?:> ?)*(?:[-*+•·]|\(?(?:\d{1,3}|[a-z가나다라마바사])[.)]) +")
_HEADING = re.compile(r"#{1,6} |(\*\*|__)[^*_]{1,100}(?<![.!])\1:?$")
_EMPHASIS = re.compile(r"\*\*|`|^(?:> ?)+|^#{1,6} |(?<![\w*])\*(?=\w)|(?<=[\w.])\*(?![\w*])")
_FINAL_ANSWER = re.compile(
    r"[*_]{0,2}(?:FINAL ANSWER|최종 답변?)[*_]{0,2}:[*_]{0,2}", re.IGNORECASE
)
_ANSWER_IS = re.compile(r"(?:the (?:final |correct )?answer is:?|answer:|정?답변?(?:은|:)) ", re.I)
_YES_OR_NO = re.compile(
    r"(?:yes|no|true|false|네|예|아니요|아니오|맞습니다|아닙니다)\W*", re.IGNORECASE
)
_TABLE_RULE = re.compile(r"\|?(?: *:?-{2,}:? *\|?)++")
_WORDS = re.compile(r"\w+")
_COPULA = re.compile(r"(?:입니다|이다|이에요|예요)$")


@dataclass(slots=True)
class Statement:
    text: str
    cited_ids: list[str] = field(default_factory=list)
    shared_ids: list[str] = field(default_factory=list)  # those cited for the whole answer
    repeats: int = 0
    claim_id: str = ""
    part_of: str | None = None  # the id of the sentence that a judge split


def split_claims(
    answer: str, question: str | None = None, citations: Citations | None = None
) -> list[Statement]:
    """Pass `citations` where they have been read already, against the run's sources."""
    citations = citations or read_citations(answer)
    statements: list[Statement] = []
    short_answers: list[Statement] = []
    asked = _question_in(question)
    previous = None
    for sentence, lead_in in _sentences(_with_slots(citations)):
        text = without_framing(_plain(sentence))
        ids = _ids_in(sentence, citations) or _ids_in(lead_in or "", citations)
        if is_pointer(text):
            for cited in (statements or short_answers)[-1:]:
                cited.cited_ids = list(dict.fromkeys(cited.cited_ids + ids))
            continue
        if is_aside(text) and not ids:
            continue
        if answer_is := _ANSWER_IS.match(text):
            text = text[answer_is.end() :]
        if grammar.is_fragment(text):
            if lead_in:
                statements.append(Statement(f"{_plain(lead_in)} {text}", ids))
                continue
            if not (grammar.may_be_sentence(text) and (previous or not asked)):
                short_answers.append(Statement(text, ids))
                continue
        if previous:
            text = grammar.resolve_pronoun(text, previous)
        previous = text
        if asked and not statements and grammar.starts_with_pronoun(text):
            text = f"{asked} {text}"
        statements.append(Statement(text, ids))

    concluded = _conclusions(short_answers, statements, asked)
    statements = without_repeats(statements + concluded)
    share_list(statements, citations.listed)
    # A conclusion that cites nothing itself rests on all that the answer cites.
    for statement in concluded:
        if statement.cited_ids == statement.shared_ids:
            statement.cited_ids = statement.shared_ids = citations.ids
    for number, statement in enumerate(statements, start=1):
        statement.claim_id = f"c{number}"
    return statements


def without_repeats(statements: Iterable[Statement]) -> list[Statement]:
    """The first of each, with a count of its repeats and with their citations."""
    kept: dict[str, Statement] = {}
    for statement in statements:
        key = " ".join(unicodedata.normalize("NFKC", statement.text).casefold().split())
        first = kept.setdefault(key.rstrip(" .!。"), statement)
        if first is not statement:
            first.repeats += 1 + statement.repeats
            first.cited_ids = list(dict.fromkeys(first.cited_ids + statement.cited_ids))
    return list(kept.values())


def share_list(statements: list[Statement], listed: list[str]) -> None:
    """A list of sources cites for every claim.

    A claim with marks of its own does not get the ids of other claims' marks, since that would
    hide two citations that are swapped.
    """
    inline = {id_ for statement in statements for id_ in statement.cited_ids}
    unused = [id_ for id_ in listed if id_ not in inline]
    for statement in statements:
        statement.shared_ids = unused if statement.cited_ids else listed
        statement.cited_ids = statement.cited_ids + statement.shared_ids


def _conclusions(
    short_answers: list[Statement], statements: list[Statement], asked: str | None
) -> list[Statement]:
    """Bare answers, each with its question, less those that only repeat what the claims say."""
    if not asked or not short_answers:
        return []
    said = " ".join(statement.text for statement in statements).casefold()
    words = set(_WORDS.findall(said))
    unspaced = "".join(_WORDS.findall(said))
    cited = {id_ for statement in statements for id_ in statement.cited_ids}

    def adds_nothing(answer: Statement) -> bool:
        own = [_COPULA.sub("", word) for word in _WORDS.findall(answer.text.casefold())]
        repeats = all(
            word in words or word in ("the", "a") or (not word.isascii() and word in unspaced)
            for word in own
        ) or (len(own) == 1 and re.search(rf"(?<![a-z\d]){re.escape(own[0])}[가-힣]", said))
        return bool(repeats or _YES_OR_NO.fullmatch(answer.text)) and cited >= {*answer.cited_ids}

    return [
        replace(answer, text=grammar.answered(asked, answer.text))
        for answer in short_answers
        if not (statements and adds_nothing(answer))
    ]


def _question_in(task: str | None) -> str | None:
    """The task if it is short; else its last question, or its last sentence."""
    text = " ".join((task or "").split())
    if len(text) > _QUESTION_CHARACTERS:
        sentences = split_sentences(task or "")
        text = " ".join(next(filter(is_question, reversed(sentences)), sentences[-1]).split())
    return text[-_QUESTION_CHARACTERS:] or None


def _with_slots(citations: Citations) -> str:
    body = citations.body.replace(_PRIVATE, " ")
    pieces, place = [], 0
    for number, mark in enumerate(citations.marks):
        gap = " " if body.startswith("(", mark.end) else ""
        pieces += [body[place : mark.start], mark.words, f"[{_PRIVATE}{number}]", gap]
        place = mark.end
    return "".join(pieces) + body[place:]


def _ids_in(sentence: str, citations: Citations) -> list[str]:
    marks = (citations.marks[int(number)] for number in _SLOT.findall(sentence))
    return list(dict.fromkeys(id_ for mark in marks for id_ in mark.ids))


def _plain(sentence: str) -> str:
    return _EMPHASIS.sub("", _CITATION.sub("", sentence)).strip(" ,;")


def _sentences(text: str) -> Iterator[tuple[str, str | None]]:
    """Each sentence or cited clause. An item of a list comes with the words that lead into it."""
    lead_in = None
    for sentence in split_sentences("\n".join(_lines(text))):
        sentence = " ".join(sentence.split())
        if bullet := _BULLET.match(sentence):
            sentence = sentence[bullet.end() :]
        if _plain(sentence).endswith((":", "：")):
            lead_in = sentence
        elif _SLOT.search(sentence) or bullet or not _HEADING.match(sentence):
            for clause in _clauses(sentence):
                yield clause, lead_in if bullet else None
            lead_in = lead_in if bullet else None


def _lines(text: str) -> Iterator[str]:
    """A table's rows get their columns' names, and the final answer a paragraph of its own."""
    lines = text.split("\n")
    header: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if "|" in line and _TABLE_RULE.fullmatch(following.strip()):
            header = cells
        elif header and "|" in line:
            if not _TABLE_RULE.fullmatch(line.strip()):
                named = zip(header, cells, strict=False)
                yield "\n" + ", ".join(f"{name} is {cell}" for name, cell in named if cell) + "\n"
        else:
            header = []
            yield _FINAL_ANSWER.sub("\n\n", line)


def _clauses(sentence: str) -> Iterator[str]:
    """Cut where a whole clause with its own citation is followed by another: one hop each."""
    start, last_mark = 0, sentence.rfind(_PRIVATE)
    for end in _CLAUSE_END.finditer(sentence):
        if end.end() > last_mark:
            break
        clause = sentence[start : min(end.start(), start + _LONGEST_CLAUSE)]
        if len(clause) == _LONGEST_CLAUSE:
            break
        korean = _KOREAN_JOINT.search(clause[-8:])
        if korean and (korean[1] == "이" or grammar.final_consonant(korean[1]) == _SSANG_SIOT):
            clause = f"{clause[: -len(korean[0])]}{korean[1]}다"
        elif end["joint"].strip() in ("", ","):
            continue
        rest = sentence[end.end() : end.end() + 200]
        if grammar.subject_of(_plain(rest)) and grammar.subject_of(_plain(clause)):
            yield f"{clause.rstrip()}{sentence[end.start() : end.start('joint')]}."
            start = end.end()
    rest = sentence[start:]
    yield grammar.capitalised(rest) if start else rest
