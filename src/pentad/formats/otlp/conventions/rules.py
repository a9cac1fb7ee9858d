"""All conventions as one table, and a span's attributes read by it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pentad.formats.otlp import values
from pentad.formats.otlp.conventions import (
    SEVERAL,
    agentscope,
    agno,
    confident,
    crewai,
    genai,
    genkit,
    google_adk,
    langfuse,
    langsmith,
    llamaindex,
    mastra,
    mcp_agent,
    mlflow,
    openai_agents,
    openinference,
    openllmetry,
    plain,
    semantic_kernel,
    vercel,
)
from pentad.formats.otlp.notes import NOTES

# The first to give a field wins.
_CONVENTIONS = (
    *(confident, langsmith, langfuse, genai, openinference, openllmetry, google_adk, vercel),
    *(mlflow, genkit, plain),
)
# For a span that has this attribute, what puts it right before it is read.
MENDS = (
    (langfuse.LEVEL, langfuse.mend),
    (google_adk.EVENT_ID, google_adk.mend),
    (crewai.TASKS, crewai.mend),
    (mastra.KIND, mastra.mend),
    (mcp_agent.RESULT, mcp_agent.mend),
    (genkit.TYPE, genkit.mend),
    (semantic_kernel.TOOL, semantic_kernel.mend),
    (agentscope.READS, agentscope.mend),
    (agentscope.WRITES, agentscope.mend),
    (agno.OUTPUT, agno.mend),
    (llamaindex.NAME, llamaindex.mend),
    (openai_agents.DESCRIPTION, openai_agents.mend),
)
_UNREADABLE = (AttributeError, LookupError, TypeError, ValueError, OverflowError)
_MOST_KEY_PARTS = 12
_LONGEST_KEY = 200
_MOST_PLANS = 512
_LARGEST_PLAN = 1 << 14  # characters of keys


class Rule(NamedTuple):
    rank: int
    field: str
    convert: Callable[[Any], Any]


_KEYS = [pair for each in _CONVENTIONS for pair in each.KEYS.items()]
RULES = {key: Rule(rank, *read) for rank, (key, read) in enumerate(_KEYS)}
_PREFIXES = tuple(key for key in RULES if key.endswith("."))


class _Plan(NamedTuple):
    """What to do with each of a span's keys. A tracer sends the same few sets of them."""

    read: list[tuple[str, str, Callable[[Any], Any]]]  # key or prefix, field, converter; best last
    flattened: list[tuple[str, list[str], str]]  # key, the branches from its prefix down, its leaf
    unknown: list[str]


_plans: dict[tuple[str, ...], _Plan] = {}


def _plan(keys: tuple[str, ...]) -> _Plan:
    known, flattened, unknown = [], [], []
    for key in keys:
        if key in RULES and key not in _PREFIXES:
            known.append(key)
        elif key.startswith(_PREFIXES) and len(key) <= _LONGEST_KEY:
            prefix = next(prefix for prefix in _PREFIXES if key.startswith(prefix))
            *branches, leaf = key.removeprefix(prefix).split(".", _MOST_KEY_PARTS)
            flattened.append((key, [prefix, *branches], leaf))
        elif key != NOTES:
            unknown.append(key)
    known += dict.fromkeys(branches[0] for _, branches, _ in flattened)
    # Fields keep the order in which they came, on which the hash of a run depends.
    fields = [RULES[key].field for key in known if RULES[key].field is not SEVERAL] + [SEVERAL]
    ranked = sorted(known, key=lambda key: (fields.index(RULES[key].field), -RULES[key].rank))
    plan = _Plan(
        [(key, RULES[key].field, RULES[key].convert) for key in ranked], flattened, unknown
    )
    if len(_plans) >= _MOST_PLANS:
        _plans.clear()
    if sum(map(len, keys)) <= _LARGEST_PLAN:
        _plans[keys] = plan
    return plan


def understand(attributes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields that the attributes give, and the attributes that give none."""
    keys = tuple(attributes)
    read, flattened, unknown = _plans.get(keys) or _plan(keys)
    rest: dict[str, Any] = {}
    for key in unknown:
        value = attributes[key]
        rest[key] = values.text(value) if type(value) is str else value
    trees: dict[str, Any] = {}
    for key, branches, leaf in flattened:
        tree, value = trees, attributes[key]
        for branch in branches:
            if type(tree := tree.setdefault(branch, {})) is not dict:
                break
        if type(tree) is not dict or tree.setdefault(leaf, value) is not value:
            rest[key] = value  # something else is in its place

    said: dict[str, Any] = {}
    for key, field, convert in read:
        if (sent := trees[key] if key in trees else attributes[key]) is None:
            continue
        try:
            value = convert(sent)
        except _UNREADABLE:
            rest[key.removesuffix(".")] = sent
            continue
        if field is SEVERAL:
            said.update({name: each for name, each in value.items() if each is not None})
        elif value is not None:
            said[field] = value
    return said, rest
