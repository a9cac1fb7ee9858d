"""Which item goes to whom: each to one reviewer, some to two, and a disputed one to a third."""

from collections.abc import Iterable, Iterator, Mapping

from pentad.board.labelled import ItemKey, Label
from pentad.model.annotation import person_in
from pentad.store.review.labels import Judged
from pentad.text.masking import digest
from pentad.workspace import Workspace


def open_to(
    workspace: Workspace,
    items: Iterable[Judged],
    labels: Mapping[ItemKey, Label],
    held: Mapping[str, str],
) -> Iterator[Judged]:
    """Those that want a label from the workspace's author. `held` is each other reviewer's."""
    me, overlap = person_in(workspace.author), workspace.settings.review.overlap
    for each in items:
        label, name = labels.get(each.item), digest(each.item)
        voices = label.voices if label else {}
        # A label with no person may be this one's own, and so is no first opinion.
        if label and (me is None or me in voices or not voices):
            continue
        wanted = 2 if me and int(name[:8], 16) < overlap * 16**8 else 1
        if len(voices) > 1 and 2 * sum(voices.values()) == len(voices):
            wanted = len(voices) + 1
        holders = {author for author, item in held.items() if item == name}
        if len(holders | voices.keys()) < wanted and all(map(person_in, holders)):
            yield each
