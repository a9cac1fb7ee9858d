"""How runs are to be evaluated, whether a command, the library or an upload asks."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:  # the command line's help does without it
    from pentad.model.collection import Collection


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each has its name as a flag, as a parameter and as a field of the upload's form."""

    collection: "str | Collection | None" = None  # text is a name or a path
    require_final_answer: bool = False
    replace: bool = False
    verify_sample: int | None = None
    judge: str | None = None
    verifier: str | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any], **instead: Any) -> Self:
        """From a function's `locals()` or a form, so that nobody lists the options again."""
        names = (each.name for each in fields(cls))
        return cls(**{name: arguments[name] for name in names if name in arguments} | instead)


DEFAULTS = Options()
