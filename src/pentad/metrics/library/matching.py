"""The answer held against a text or a pattern, with no judge."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

import re2

from pentad.metrics.registry import metric
from pentad.model.score import Failed, Result, Scored
from pentad.text.masking import current_masker
from pentad.text.masking.masker import shapeless_masks
from pentad.text.masking.masks import possible_texts


@metric("Exact Match", threshold=1.0)
def exact_match(output: str, expected: str) -> Result:
    """1 if the answer equals the expected one, apart from white space at either end."""
    if output.strip() == expected.strip():
        return Scored(1.0, "The answer equals the expected one.")
    return Scored(0.0, "The answer differs from the expected one.")


@lru_cache(maxsize=256)
def compiled(pattern: str, ignore_case: bool = False) -> Any:
    """A user's pattern, on RE2, whose time is linear in the text. Raises ValueError."""
    options = re2.Options()
    options.case_sensitive = not ignore_case
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        why = error.args[0]
        why = why.decode(errors="replace") if isinstance(why, bytes) else why
        raise ValueError(
            f"the pattern is not valid ({why[:200]}). "
            "Patterns are RE2's, which has no look-around and no back-references."
        ) from None


def _compiles(arguments: Mapping[str, Any]) -> None:
    compiled(arguments["pattern"], arguments["ignore_case"])


@metric("Pattern Match", threshold=1.0, check=_compiles)
def pattern_match(
    output: str,
    *,
    pattern: Annotated[str, "A regular expression, in RE2's syntax."],
    ignore_case: Annotated[bool, "Ignore letter case."] = False,
    anywhere: Annotated[bool, "Let it match a part of the answer."] = False,
) -> Result:
    """1 if the whole answer, apart from white space at either end, matches a pattern."""
    regex, answer = compiled(pattern, ignore_case), output.strip()
    readings = [answer] if "masked" in pattern else possible_texts(answer)
    matches = {bool((regex.search if anywhere else regex.fullmatch)(each)) for each in readings}
    if matches == {True}:
        return Scored(1.0, "The answer matches the pattern.")
    if len(matches) > 1 or (len(readings) > 1 and _may_spell_a_value(pattern, answer)):
        return Failed("Whether the pattern matches depends on a value that is masked.")
    if not anywhere and regex.search(answer):
        return Scored(0.0, "Only a part of the answer matches. Set `anywhere` if that is enough.")
    return Scored(0.0, "The answer does not match the pattern.")


def _may_spell_a_value(pattern: str, answer: str) -> bool:
    literal = re.sub(r"\{[\d,]*\}|\[[^\]]*\]|\\[A-Za-z]", " ", pattern).replace("\\", "")
    spelled = current_masker().with_repeats(literal, shapeless_masks(answer), plain=True)
    return spelled != literal or re.search(r"\d\d|@\w", literal) is not None
