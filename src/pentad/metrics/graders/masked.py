"""Where masks keep an answer from being held against its reference."""

from pentad.model.case import as_text
from pentad.model.run import MASKED_ALIKE, Run
from pentad.text.masking import MASK, current_masker
from pentad.text.masking.masker import shapeless_masks
from pentad.text.masking.masks import key_ids_in

ALIKE = (
    f"pentad 0.1.0 stored a part of the answer or its reference as {MASK}, whatever it was. "
    "Evaluate the file, or import the dataset, again with --replace."
)
OTHER_KEY = (
    "The answer and its reference were masked with different keys, so they cannot be compared. "
    "Put back the store's mask key, or import the tasks again (see docs/secrets.md)."
)


def why_incomparable(run: Run, *, matched: bool | None) -> str | None:
    """`matched` is what a comparison of the two as they stand has found."""
    if MASKED_ALIKE in (run.marks or ()):
        return ALIKE
    if matched or run.expected is None:
        return None
    wanted, said = as_text(run.expected), run.output or ""
    wanted_keys, said_keys = key_ids_in(wanted), key_ids_in(said)
    if (MASK in wanted and said_keys) or (MASK in said and wanted_keys):
        return ALIKE
    if not said_keys and shapeless_masks(wanted):  # the answer may hold it, and not name it
        said_keys = {current_masker().key.id}
    return OTHER_KEY if wanted_keys and said_keys and wanted_keys.isdisjoint(said_keys) else None
