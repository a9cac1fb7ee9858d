"""The little English and Korean grammar that claims need: fragments, subjects and pronouns."""

import re
from unicodedata import normalize

_HANGUL = re.compile("[가-힣]")
_UNSPACED = re.compile("[ぁ-ヿ一-鿿ก-๛]")
_WORD = re.compile(r"[^\W_][\w'’.,%-]*(?<![.,])")
_VERB = re.compile(
    "is|are|was|were|am|be|been|has|have|had|do|does|did|can|cannot|could|will|would|shall|should|"
    "may|might|must|won|lost|made|wrote|ran|took|gave|got|went|came|grew|became|began|built|held|"
    "led|left|met|paid|sold|said|fell|rose|cost|set|found|kept|bought|sent|take|make|need|include|"
    r"[a-z]+n['’]t|[a-z]{2,}[^e]ed|agreed"
)
_FUNCTION_WORD = re.compile(
    "the|a|an|of|in|on|at|to|by|for|from|with|and|or|about|as|per|than|its|his|her|their|this|"
    "that|these|those|all|both|each|some|many|most|within|after|before|since|during|over|under"
)
_LONGEST_FRAGMENT = 6  # words
_KOREAN_PREDICATE = re.compile(r"(?:[다요죠음함됨임까]|가능|불가)$")
_KOREAN_COPULA = re.compile(r"(?:입니다|이다|이에요|예요|였다|였습니다)$")
_KOREAN_SUBJECT = re.compile(r"(?:^|, )([^,.?]{1,30}?)(?:은|는|께서) |^([^,.?]{1,30}?)[이가] ")
_KOREAN_PLACE = re.compile(r"(\S+?)(?:에서|에) ")
# A verb that describes the next noun ends as a topic does: 태어난 곳, but also 흐르는 강.
_KOREAN_MODIFIER = re.compile(r"(?:[하되있없]|(?:[을를에]|에서) \S+)$")

_PRONOUN = re.compile(r"(He|She|It|They|His|Her|Its|Their)(['’]s)?(?= )", re.IGNORECASE)
_EMPTY_IT = re.compile(
    r"It(?:['’]s| is| was)(?: not| also)? [a-z]+ (?:to|that|whether|noting)\b"
    r"|It (?:takes|took|seems|appears|depends|rains|snows|follows|turns out)\b",
    re.IGNORECASE,
)
_KOREAN_PRONOUN = re.compile(
    r"(그녀|그들|그것|이것|그곳|이곳|그|이(?=는))(은|는|이|가|의|에서|에는)(?= )"
)
_NAME = re.compile(r"(?<= )[A-ZÀ-Þ][\w'’-]*(?: (?:(?:de|van|von|da|of) )?[A-ZÀ-Þ][\w'’-]*){0,4}")
_DATE_WORD = re.compile(
    "January|February|March|April|May|June|July|August|September|October|November|December|"
    "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
)
_OPENING_PHRASE = re.compile(r"(?:In|On|At|By|After|Before|Since|During|As of) [^,]{1,60}, ")
_OF_A_PERSON = re.compile(r"\b(?:born|died|married|lives|lived|studied|grew up|works|worked)\b")
_ASKS_FOR_SUBJECT = re.compile(r"(?:which|what|who) [^?.,]+\?", re.IGNORECASE)
_INVERTED = re.compile(
    r"(?:do|does|did|can|could|will|would|shall|should|may|might|must|is|are|was|were|has|have|had)"
    r" (?![a-z]+ed\b)"
)
_IDENTITY = re.compile(r"(is|are|was|were) (the .+)")
_NO_SUBJECT = re.compile(r"(?:there|this|that|these|those|i|we|you|if|when|because)\b")


def is_fragment(text: str) -> bool:
    """Whether this only names something, as "Douro" or "7일입니다" does, and states nothing."""
    text = normalize("NFC", text[:400])  # macOS writes Korean syllables letter by letter
    words = _WORD.findall(text)
    if len(words) > _LONGEST_FRAGMENT:
        return False
    if _HANGUL.search(words[-1] if words else ""):
        if _KOREAN_COPULA.search(words[-1]):
            return _KOREAN_SUBJECT.search(text) is None
        return len(words) < 2 or not _KOREAN_PREDICATE.search(words[-1])
    if _UNSPACED.search(text):
        return len(text) < 12 and not text.endswith("。")
    return _verb_in(words) is None and not _PRONOUN.match(text)


def may_be_sentence(text: str) -> bool:
    """For a fragment: it ends in a full stop and may have a verb unknown here ("Cats purr.")."""
    words = _WORD.findall(text)
    if len(words) < 2 or not text.endswith(".") or _FUNCTION_WORD.fullmatch(words[0].lower()):
        return len(words) > 3 and text.endswith(".")
    return words[0].isalpha() and any(word.isalpha() and word.islower() for word in words[1:])


def _verb_in(words: list[str]) -> int | None:
    """The place of the first word that looks like a finite verb."""
    for at, word in enumerate(words[1:], start=1):
        before = words[at - 1].lower()
        if _FUNCTION_WORD.fullmatch(before) and before not in ("this", "that", "these", "both"):
            continue
        if _VERB.fullmatch(word):
            return at
        ends_in_s = word.isalpha() and word.islower() and word[-1] == "s" and word[-2:] != "ss"
        following = words[at + 1] if at + 1 < len(words) else "of"
        is_noun = following == "of" or _VERB.fullmatch(following) or before[0].isdigit()
        if ends_in_s and not is_noun and not _FUNCTION_WORD.fullmatch(word):
            return at
    return None


def subject_of(sentence: str) -> str | None:
    """The words before the verb, or a Korean sentence's topic. None where that is unclear."""
    sentence = sentence[:400]
    if _HANGUL.search(sentence):
        found = _KOREAN_SUBJECT.search(sentence)
        subject = found and (found[1] or found[2])
        return subject if subject and not _KOREAN_MODIFIER.search(subject) else None
    if opening := _OPENING_PHRASE.match(sentence):
        sentence = sentence[opening.end() :]
    words = list(_WORD.finditer(sentence))
    verb = _verb_in([*(word[0] for word in words), "."])  # in a sentence, the last word can be it
    if verb is None or verb > 8 or _NO_SUBJECT.match(sentence.lower()):
        return None
    subject = re.split(r",| \(| (?:who|which|that|where)\b", sentence[: words[verb].start()])[0]
    return re.sub(r"(?: (?:also|\w+ly))? *$", "", subject) or None


def answered(question: str, answer: str) -> str:
    """A question and its bare answer, as a statement where the question's form allows that.

    A verifier may overlook an answer that only trails its question.
    """
    asks = _ASKS_FOR_SUBJECT.fullmatch(question)
    words, name = question.rstrip("?").split(), answer.rstrip(" .")
    verb = _verb_in(words) if asks else None
    if verb is not None and verb <= (1 if words[0].lower() == "who" else 3):
        noun, predicate = " ".join(words[1:verb]), " ".join(words[verb:])
        if not _INVERTED.match(predicate):
            return capitalised(f"{name} {f'is the {noun} that ' if noun else ''}{predicate}.")
        if not noun and (identity := _IDENTITY.fullmatch(predicate)):
            return capitalised(f"{identity[2]} {identity[1]} {name}.")
    return f"{question} {answer}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def starts_with_pronoun(sentence: str) -> bool:
    english = _PRONOUN.match(sentence) and not _EMPTY_IT.match(sentence)
    return bool(english or _KOREAN_PRONOUN.match(sentence))


def resolve_pronoun(sentence: str, previous: str) -> str:
    """Put what a leading pronoun stands for in its place. Unchanged where that is unclear."""
    if not previous or starts_with_pronoun(previous) or not starts_with_pronoun(sentence):
        return sentence
    previous = previous[:400]
    if korean := _KOREAN_PRONOUN.match(sentence):
        places = _KOREAN_PLACE.findall(previous) if korean[1].endswith("곳") else []
        meant = places[-1] if places else subject_of(previous)
        return _with_particle(meant, korean[2]) + sentence[korean.end() :] if meant else sentence
    pronoun = _PRONOUN.match(sentence)
    assert pronoun is not None
    word = pronoun[1].lower()
    meant = _antecedent(word, previous)
    if meant is None:
        return sentence
    ending = "'s" if word in ("his", "her", "its", "their") else pronoun[2] or ""
    return capitalised(meant) + ending + sentence[pronoun.end() :]


def _antecedent(pronoun: str, previous: str) -> str | None:
    subject = subject_of(previous)
    if subject is None or pronoun in ("they", "their"):
        return subject
    owner = re.split(r"['’]s ", subject)[0]
    is_name = _NAME.fullmatch(f" {owner}", 1) and not _FUNCTION_WORD.fullmatch(
        owner.split()[0].lower()
    )
    rest = previous.partition(subject)[2]
    others = [name for name in _NAME.finditer(rest) if not _DATE_WORD.fullmatch(name[0])]
    if pronoun in ("it", "its"):
        if is_name and _OF_A_PERSON.search(previous):
            return others[-1][0] if others else None
        return owner if is_name else subject
    # "… was directed by Jo Park", "The director is Jo Park"
    leads = (" by ",) if is_name else (" by ", " is ", " was ")
    person = next((name[0] for name in others if rest[: name.start()].endswith(leads)), None)
    return person or (owner if is_name else subject if _OF_A_PERSON.search(previous) else None)


def _with_particle(noun: str, particle: str) -> str:
    """은 and 이 follow a final consonant; 는 and 가, a vowel."""
    pair = next((pair for pair in ("은는", "이가") if particle in pair), None)
    if pair is None:
        return noun + particle
    return noun + pair[0 if final_consonant(noun[-1]) else 1]


def final_consonant(syllable: str) -> int:
    """Its number in Unicode's order, from 1. 0 for none, or for what is not Hangul."""
    return (ord(syllable) - ord("가")) % 28 if _HANGUL.match(syllable) else 0
