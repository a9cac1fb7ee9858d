"""Types for arguments that would make a check empty if they were."""

from typing import Annotated

from pydantic import Field, StringConstraints

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Phrases = Annotated[list[Phrase], Field(min_length=1)]
