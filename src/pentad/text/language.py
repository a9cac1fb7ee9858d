"""Whether a text is English, Korean or neither, which decides how its claims are checked."""

import re

UNDETERMINED = "und"

_SAMPLE = 4000
_NOT_PROSE = re.compile(r"https?://\S+|`[^`\n]*`")
_HANGUL = re.compile("[가-힣ᄀ-ᇿㄱ-ㆎ]")
_KANA = re.compile("[ぁ-ヿ]")
_HAN = re.compile("[一-鿿]")
_LATIN_WORD = re.compile("[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+")
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-zÀ-ɏḀ-ỿªµº]")

_ENGLISH = re.compile(
    "the|of|and|to|is|are|was|were|be|been|has|have|had|it|its|that|this|with|for|from|by|at|"
    "not|which|who|they|he|she|his|her|their|can|will|would|you|we|there|than|on|as|an|or"
)
# Frequent short words of other languages in Latin script. Names are full of them ("Rio de
# Janeiro"), so they count only in lower case and only against the English ones.
_NOT_ENGLISH = re.compile(
    "le|la|les|des|du|est|et|une|un|dans|sont|pour|avec|sur|au|que|qui|de|"  # French
    "el|los|las|es|en|y|del|por|una|con|para|fue|se|"  # Spanish
    "der|die|das|ist|und|ein|eine|nicht|von|mit|im|den|dem|sind|wurde|zu|auf|"  # German
    "il|di|che|della|sono|gli|nel|da|em|uma|um|os|foi|"  # Italian, Portuguese
    "het|een|van|zijn|och|av|som|er|og|jest|nie|na|"  # Dutch, Nordic, Polish
    "yang|dan|adalah|dari|ve|bir|bu"  # Indonesian, Turkish
)


def language_of(text: str) -> str:
    """One of en, ko, ja, zh, or und for any other. Text with no sign either way counts as en."""
    text = _NOT_PROSE.sub(" ", text[:_SAMPLE])
    words = _LATIN_WORD.findall(text)
    english = sum(1 for word in words if _ENGLISH.fullmatch(word.lower()))
    other_letters = len(_OTHER_LETTER.findall(text))
    # Korean prose borrows English nouns freely, and English prose quotes Korean names, so the
    # grammar words decide between them.
    grammar = english + words.count("in")  # other languages have this one too
    if other_letters > (3 * grammar + len(words) if grammar else len(words) / 2):
        hangul, kana, han = (len(script.findall(text)) for script in (_HANGUL, _KANA, _HAN))
        if 3 * hangul >= other_letters:
            return "ko"
        if 2 * (kana + han) >= other_letters:
            return "ja" if kana else "zh"
        return UNDETERMINED
    foreign = sum(
        1
        for word in words
        if word.islower() and (_NOT_ENGLISH.fullmatch(word) or not word.isascii())
    )
    return UNDETERMINED if foreign >= 2 and foreign > 2 * english else "en"
