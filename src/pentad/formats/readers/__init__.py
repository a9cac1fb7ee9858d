"""Other programs' logs, one module for each. A module added here is found by itself.

It has `recognises(file: InputFile) -> bool`, which looks at `file.first` (the first JSON
object), `file.members` (of a zip) or `file.head` (the first bytes), and
`read(file: InputFile) -> Iterator[Located]`. What none of them recognises is a run file.
"""

from types import ModuleType

from pentad.formats.discovery import modules_in


def all_readers() -> list[ModuleType]:
    return modules_in(__name__)
