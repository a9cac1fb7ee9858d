"""An answer as statements that can each be checked, with where each stands and what it cites."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from pentad.text import grammar
from pentad.text.asides import after_aside, is_aside, is_pointer, is_question, without_framing
from pentad.text.citations import Citations, read_citations
from pentad.text.outline import SLOTS, Piece, outline, plain
from pentad.text.sentences import SLOT, split_sentences

_QUESTION_CHARACTERS = 300
_LONGEST_CLAUSE = 600
_LEAD_CHARACTERS = 240

_CLAUSE_END = re.compile(
    rf"(?:{SLOTS})"
    r"(?P<joint>; |, (?:and|but|while|whereas) (?=(?i:the|he|she|it|they) |[A-Z])|,? |)"
)
_ENDS_IN_MARK = re.compile(rf"{SLOTS}[\W_]{{0,8}}$")
_KOREAN_JOINT = re.compile(r"(.)(?:고|으며|며|지만),? ?$")
_SSANG_SIOT = 20  # the final consonant of the past tense: 태어났고
_ANSWER_IS = re.compile(
    r"(?:(?:the|my) (?:final |correct )?answer is:?|answer:|(?:최종 )?정?답변?(?:은|:)) ", re.I
)
_SO_IT_IS = re.compile(r"(?:so|thus|therefore|hence),? (?:it|that)(?: is|['’]s| was) ", re.I)
_BOXED = re.compile(r"\$*\\boxed\{(?:\\text\{)?([^{}]{1,200})\}+\$*")
_YES_OR_NO = re.compile(
    r"(?:yes|no|true|false|네|예|아니요|아니오|맞습니다|아닙니다)\W*", re.IGNORECASE
)
_COPULA = re.compile(r"(?<=\S)(?:입니다|이다|이에요|예요|이야)$")


@dataclass(slots=True)
class Statement:
    text: str
    cited_ids: list[str] = field(default_factory=list)
    shared_ids: list[str] = field(default_factory=list)  # those cited for other claims as well
    repeats: int = 0
    claim_id: str = ""
    part_of: str | None = None  # the id of the sentence that a judge split
    start: int | None = None
    end: int | None = None
    lead: str = ""  # the heading and lead-in that it stands under
    short_answer: str = ""  # where `text` says that this answers the question
    covered_by: "Statement | None" = None  # the one whose mark closes its paragraph, list or table

    @property
    def has_own_mark(self) -> bool:
        return len(self.cited_ids) > len(self.shared_ids)

    @property
    def is_surely_one(self) -> bool:
        """What cites, gives a figure or concludes is a claim, whatever a verifier takes it for."""
        return self.has_own_mark or bool(self.short_answer) or any(map(str.isdigit, self.text))


def split_claims(
    answer: str, question: str | None = None, citations: Citations | None = None
) -> list[Statement]:
    """Pass `citations` where they have been read already, against the run's sources."""
    citations = citations or read_citations(answer)
    said = _stated(list(_said(citations)), question_in(question))
    for _, block in groupby(said, key=lambda entry: entry.piece.block):
        _cover(list(block))
    statements = without_repeats(entry.statement for entry in said)
    share_list(statements, citations.listed)
    for number, statement in enumerate(statements, start=1):
        statement.claim_id = f"c{number}"
    return statements


def without_repeats(statements: Iterable[Statement]) -> list[Statement]:
    """The first of each, with a count of its repeats and with their citations."""
    kept: dict[tuple[str, str], Statement] = {}
    for statement in statements:
        key = " ".join(unicodedata.normalize("NFKC", statement.text).casefold().split())
        first = kept.setdefault((key.rstrip(" .!。"), statement.lead), statement)
        if first is not statement:
            first.repeats += not statement.short_answer and 1 + statement.repeats
            if statement.has_own_mark:
                own = first.cited_ids if first.has_own_mark else []
                first.cited_ids = list(dict.fromkeys(own + statement.cited_ids))
                first.shared_ids, first.covered_by = [], None
    return list(kept.values())


def share_list(statements: list[Statement], listed: list[str]) -> None:
    """A list of sources cites for every claim.

    A claim with marks of its own does not get the ids of other claims' marks, since that would
    hide two citations that are swapped.
    """
    inline = {id_ for statement in statements for id_ in statement.cited_ids}
    unused = [id_ for id_ in listed if id_ not in inline]
    for statement in statements if listed else ():
        if not statement.has_own_mark:
            statement.shared_ids = list(dict.fromkeys(statement.shared_ids + listed))
            statement.cited_ids, statement.covered_by = list(statement.shared_ids), None
        else:
            statement.shared_ids, statement.cited_ids = unused, statement.cited_ids + unused


@dataclass(slots=True)
class _Said:
    piece: Piece
    statement: Statement
    concludes: bool  # it is given as the answer, in so many words


def _said(citations: Citations) -> Iterator[_Said]:
    """Each sentence or cited clause that asserts something, in its own words."""
    ends = [mark.end for mark in citations.marks]

    def ids_in(piece: Piece) -> list[str]:
        marks = citations.marks[bisect_right(ends, piece.start) : bisect_right(ends, piece.end)]
        return list(dict.fromkeys(id_ for mark in marks for id_ in mark.ids))

    block: list[_Said] = []
    is_final = False
    for piece in (clause for whole in outline(citations) for clause in _clauses(whole)):
        sentence, ids = _BOXED.sub(r"\1", plain(piece.text)), ids_in(piece)
        text = after_aside(without_framing(sentence))
        is_final = is_final or piece.is_final
        if is_pointer(text):
            stands_apart = block and block[-1].piece.block != piece.block
            for entry in block if stands_apart else block[-1:]:
                _cite_afterwards(entry.statement, ids, is_last=entry is block[-1])
            continue
        concludes, is_final = is_final or _BOXED.search(piece.text) is not None, False
        if not piece.is_row and is_aside(text, cites=bool(ids)):
            continue
        if opening := _ANSWER_IS.match(text):
            text, concludes = text[opening.end() :], True
        elif (so := _SO_IT_IS.match(sentence)) and grammar.is_fragment(sentence[so.end() :]):
            text, concludes = sentence[so.end() :], True
        ids = ids or next(filter(None, map(ids_in, reversed(piece.leads))), [])
        statement = Statement(text, ids, start=piece.start, end=piece.end)
        if block and block[-1].piece.block != piece.block:
            block = []
        block.append(_Said(piece, statement, concludes))
        yield block[-1]


def _cite_afterwards(statement: Statement, ids: list[str], *, is_last: bool) -> None:
    """For a mark on a line of its own, or a sentence that only points to a source."""
    if is_last:
        statement.cited_ids = list(dict.fromkeys(statement.cited_ids + ids))
    elif not statement.cited_ids:
        statement.cited_ids, statement.shared_ids = list(ids), list(ids)


def _stated(said: list[_Said], asked: str | None) -> list[_Said]:
    """Gives a fragment its heading or its question, and a pronoun its noun."""
    kept: list[_Said] = []
    previous = None
    for entry in said:
        piece, statement = entry.piece, entry.statement
        text, leads = statement.text, [plain(lead.text) for lead in piece.leads]
        is_fragment = not piece.is_row and grammar.is_fragment(text)
        is_labelled = ": " in text
        is_sentence = grammar.may_be_sentence(text) and (len(said) > 1 or not asked)
        if is_fragment and piece.is_item and leads and not (entry.concludes or is_labelled):
            statement.text = f"{leads.pop().rstrip(':： ')}: {text}"
        elif is_fragment and (entry.concludes or not (is_labelled or is_sentence)):
            # Among sentences, a bare "Yes." only opens them, and other bare words are a title.
            is_alone = len(said) == 1 or piece.is_item or entry is said[-1] or text.endswith(".")
            adds_nothing = len(said) > 1 and _YES_OR_NO.fullmatch(text)
            if not asked or not (entry.concludes or (is_alone and not adds_nothing)):
                continue
            statement.short_answer = _COPULA.sub("", text.rstrip(" .!"))
            statement.text, leads = grammar.answered(asked, statement.short_answer), []
        else:
            previous = statement.text = grammar.resolve_pronoun(text, previous or "")
            if asked and not kept and grammar.starts_with_pronoun(text):
                statement.text = f"{asked} {text}"
        if piece.is_item or piece.is_row:
            statement.lead = " ".join(leads)[-_LEAD_CHARACTERS:]
        kept.append(entry)
    return kept


def _cover(block: list[_Said]) -> None:
    """Where a mark closes the block, each claim that has none is covered by the next that does."""
    while block and block[-1].statement.short_answer and not block[-1].statement.cited_ids:
        block.pop()
    if not block or not _ENDS_IN_MARK.search(block[-1].piece.text[-300:]):
        return
    covering = block[-1].statement
    for statement in (entry.statement for entry in reversed(block)):
        if statement.cited_ids:
            covering = statement
        else:
            statement.cited_ids, statement.shared_ids = [*covering.cited_ids], [*covering.cited_ids]
            statement.covered_by = covering


def question_in(task: str | None) -> str | None:
    """The task if it is short; else its last question, or its last sentence."""
    text = " ".join((task or "").split())
    if len(text) > _QUESTION_CHARACTERS:
        sentences = split_sentences(task or "")
        text = " ".join(next(filter(is_question, reversed(sentences)), sentences[-1]).split())
    return text[-_QUESTION_CHARACTERS:] or None


def _clauses(piece: Piece) -> Iterator[Piece]:
    """Cut where a whole clause with its own citation is followed by another: one hop each."""
    sentence, start = piece.text, 0
    last_mark = -1 if piece.is_row else sentence.rfind(SLOT)
    for end in _CLAUSE_END.finditer(sentence):
        if end.end() > last_mark or end.start() - start >= _LONGEST_CLAUSE:
            break
        clause = sentence[start : end.start()]
        korean = _KOREAN_JOINT.search(clause[-8:])
        if korean and (korean[1] == "이" or grammar.final_consonant(korean[1]) == _SSANG_SIOT):
            clause = f"{clause[: -len(korean[0])]}{korean[1]}다"
        elif end["joint"].strip() in ("", ","):
            continue
        rest = sentence[end.end() : end.end() + 200]
        if grammar.subject_of(plain(rest)) and grammar.subject_of(plain(clause)):
            text = f"{grammar.capitalised(clause) if start else clause}".rstrip() + f"{SLOT}."
            stop = piece.start + end.start("joint")
            yield replace(piece, start=piece.start + start, end=stop, text=text)
            start = end.end()
    rest = sentence[start:]
    yield (
        replace(piece, start=piece.start + start, text=grammar.capitalised(rest))
        if start
        else piece
    )
