"""The grader of a task that names none: a match where there is one, and else the local model."""

import re
from typing import Any

from pentad.metrics.graders import answer
from pentad.metrics.graders.grade import CannotGrade, Grade, Task
from pentad.metrics.graders.normal_form import expected_text, written_out
from pentad.text.citations import read_citations
from pentad.text.grammar import is_fragment
from pentad.text.language import language_of
from pentad.text.masking.masks import tags_in
from pentad.text.terms import terms
from pentad.text.thinking import without_thinking

AWAITING_MODEL = (
    "The answer is prose, which the local model grades. Run `pentad rescore` with --verifier local."
)
LONGEST_MATCHED = 5  # words; a longer answer or reference can be right without matching

_UNSPACED = re.compile("[ぁ-ヿ一-鿿ก-๛]{2}")  # about a word, in scripts that have no spaces
_KOREAN_WORD = re.compile(r"[가-힣]\W*(?:\s|$)")
_NEGATION = re.compile(r"\b(?:not|no|never)\b|n['’]t|아[니닙닌냐]|않", re.I)
_BOXED = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile("[{}]")
_TEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}")
_TEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
_TEX_SPACE = re.compile(r"\\[,;! ]|\{(?=,\})|(?<=\{,)\}|\\(?=[%$])")
_ANSWER_LINE = re.compile(
    r"^[\s*#>]{0,8}(?:answer|정답|답변?)\**[ \t]?[:：]\**\s*(.+)", re.I | re.M
)
_OPENING = re.compile(
    r"^(?:(?:so|thus|therefore|따라서),? )?(?:the answer is:?|it is|it was|it['’]s|정?답은) ", re.I
)
_BEFORE_NUMBER = re.compile(r"^(?:(?:총|모두) ?(?=\d)|in (?=\d{4}$))", re.I)  # 총 3명, in 1969
_SMILE = re.compile(r"(?<=[\w.!]) ?[😀-😏🙂👍🎉✅]{1,5}$")
_ARTICLE = re.compile(r"^(?:[Aa]n?|[Tt]he) (?=[^\W\d]{2})")
_CITED = re.compile(r" ?(?:\((?:출처|근거|sources?)\b[^()]{0,80}\)|【[^【】]{1,80}】)", re.I)
_KOREAN_ENDING = re.compile(r"(?:입니다|이다|이에요|예요|이야|이었습니다|였습니다|이었다|였다|임)$")
_SHORT_ENDING = re.compile(r"(?<=\S)(?:이요|요|야|다)$")
_COUNTER = re.compile(
    r"(?<=\d) ?(?:년도?|월|일|명|개|개국|마리|권|대|장|번|회|살|세|원|층|위|점|건|편|곳"
    r"|가지|시간?|분|초)$"
)


def references(expected: Any) -> list[str]:
    """Any one of a list is right."""
    listed = [written_out(each) for each in expected] if isinstance(expected, list) else []
    return [each for each in listed if each.strip()] or [expected_text(expected)]


def stated(output: str) -> str:
    """What the output gives as its answer: all of it but its thinking, unless a part is marked."""
    said = without_thinking(output).strip()
    marked = answer.stated(said)
    if marked == said and (lines := _ANSWER_LINE.findall(said)) and said.endswith(lines[-1]):
        marked = lines[-1]
    return _boxed(marked) or marked


def grade(text: str, task: Task) -> Grade:
    said, wanted = stated(text), references(task.expected)
    if answer.grade(said, Task(wanted[0], None, task.limits)).success:  # as most right ones do
        return Grade(True)
    wanted += filter(None, map(_boxed, wanted))
    wanted += [_ARTICLE.sub("", each) for each in wanted]
    wanted += [_KOREAN_ENDING.sub("", each.rstrip(" .")) or each for each in wanted]
    if _KOREAN_ENDING.sub("", said.rstrip(" ."))[-1:].isdigit():  # 3 may be 3명, but 3개 is not
        wanted += [_COUNTER.sub("", each) for each in wanted]
    is_short = all(_words(each) <= LONGEST_MATCHED for each in (said, *wanted))
    readings = _readings(said) if len(said) < 300 else [said]
    # A list may also be the parts of one answer, which is then right as a whole.
    grades = [
        answer.grade(reading, Task(reference, None, task.limits))
        for reading in readings
        for reference in dict.fromkeys([*wanted, expected_text(task.expected)])
    ]
    if any(each.success for each in grades):
        return Grade(True)
    only_spacing = any(each.only_spacing for each in grades)
    masks = tags_in(said)
    if masks and all(each and each.isdisjoint(masks) for each in map(tags_in, wanted)):
        return Grade(False, only_spacing=only_spacing)  # the model cannot tell masks apart
    if (is_short and not _may_state_one(said, wanted)) or not any(map(str.isalnum, said)):
        return Grade(False, only_spacing=only_spacing)
    if (verdict := task.model_grade(said)) is None:
        raise CannotGrade(AWAITING_MODEL)
    return Grade(verdict, only_spacing=only_spacing and not verdict, by_model=True)


def _words(text: str) -> float:
    """A Korean word holds its particle or ending, for which English would need another."""
    text = text[:500]
    return len(text.split()) + len(_UNSPACED.findall(text)) + len(_KOREAN_WORD.findall(text)) / 3


def _may_state_one(said: str, references: list[str]) -> bool:
    """Whether this is a sentence that holds a reference, as "Copernicus was Polish" does.

    Any Korean sentence may: it leaves out its subject, and is often two or three words.
    """
    is_labelled = ": " in said  # as "Capital of Peru: Lima" is
    if (is_fragment(said) and not is_labelled) or _NEGATION.search(said):
        return False
    held = set(terms(said))
    return language_of(said) == "ko" or any(set() < set(terms(each)) < held for each in references)


def _readings(said: str) -> list[str]:
    """With ever less of what does not make it another answer."""
    readings = [said, said := _CITED.sub("", said)]
    for mark in reversed(read_citations(said).marks):
        said = said[: mark.start] + said[mark.end :] if said[: mark.start].strip() else said
    readings.append(said := _OPENING.sub("", said.replace("**", "")).strip(" .!"))
    readings.append(said := _BEFORE_NUMBER.sub("", _SMILE.sub("", said).rstrip(".!")))
    readings.append(_ARTICLE.sub("", said))
    readings.append(shorter := _SHORT_ENDING.sub("", said))
    readings.append(said := _KOREAN_ENDING.sub("", said))
    readings += [_COUNTER.sub("", each) for each in (said, shorter)]
    return list(dict.fromkeys(filter(None, readings)))


def _boxed(text: str) -> str | None:
    """What the last \\boxed{} holds, with TeX's spellings of words and fractions made plain."""
    if not (boxes := list(_BOXED.finditer(text))):
        return None
    depth = 0
    for brace in _BRACE.finditer(text, boxes[-1].end() - 1):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            inside = _TEX_SPACE.sub("", text[boxes[-1].end() : brace.start()])
            return _TEX_FRACTION.sub(r"\1/\2", _TEX_TEXT.sub(r"\1", inside)).strip()
    return None
