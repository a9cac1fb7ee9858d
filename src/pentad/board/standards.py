"""Whether batches were held to one standard. If not, a difference may be the grader's."""

from collections.abc import Iterable, Iterator, Mapping

from pentad.board.said import Said
from pentad.store.runs.gradings import Gradings


def graded_otherwise(
    names: tuple[str, str], a: Gradings, b: Gradings, renamed: Mapping[str, str]
) -> Iterator[Said]:
    """`renamed` gives A's id of the tasks that B numbers otherwise."""
    both = sorted((in_a, in_b) for in_b in b.ways if (in_a := renamed.get(in_b, in_b)) in a.ways)
    named = {"a": names[0], "b": names[1]}
    if ways := [(a.ways[x], b.ways[y]) for x, y in both if a.ways[x] != b.ways[y]]:
        yield Said(
            "{a} and {b} were graded differently on {n:task} ({one}; {other}).",
            **named,
            n=len(ways),
            one=joined(sorted(ways[0][0])),
            other=joined(sorted(ways[0][1])),
        )
    with_both = ((x, y) for x, y in both if x in a.expected and y in b.expected)
    if tasks := [x for x, y in with_both if a.expected[x] != b.expected[y]]:
        yield Said(
            "{a} and {b} expect different answers on {n:task}, such as '{task}'.",
            **named,
            n=len(tasks),
            task=tasks[0],
        )
    if a.models and b.models and not (a.models <= b.models or b.models <= a.models):
        yield Said(
            "{a} and {b} were graded by different models ({one}; {other}).",
            **named,
            one=joined(sorted(a.models)),
            other=joined(sorted(b.models)),
        )


def joined(names: Iterable[str]) -> str:
    """With no word of any language."""
    return ", ".join(names)
