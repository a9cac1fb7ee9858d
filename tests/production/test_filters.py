import asyncio
import random
from dataclasses import asdict

import pytest

from pentad.board.build import build_board
from pentad.model.errors import InputError
from pentad.model.filter import CONDITIONS, Condition, Filter, Group
from pentad.model.run import EXTRAS, Span, ToolCall, Turn
from pentad.model.selection import Selection
from pentad.production.filters import checked_filter, parse_filter
from pentad.production.offline import Sweep, run_sweep
from pentad.production.rules import delete_rule, recent_matches
from pentad.store.engine.paging import EVERYTHING
from pentad.store.runs.bulk import selected_pks
from pentad.store.runs.categories import CATEGORIES
from pentad.store.runs.ids import matching
from pentad.store.runs.listing import list_runs, list_spans, list_threads
from pentad.store.runs.records import load_runs, run_pks
from pentad.store.schema.scores import scores
from tests.support import filter_meaning
from tests.support.filter_meaning import Item
from tests.support.production import arrive, collection, rule, trace, work

TEXTS = ["a", "A", "ab", "", "007", "7", " 7", "2.5", "1e2", "true", "100%", "a_b", "[a]*", "a\\"]
TEXTS += ["ÉCOLE", "école", "Straße", "STRASSE", "ΟΔΟΣ", "οδος", "환불", 'say "a"', "tool", "f"]
NUMBERS = [0, 2, 7, 7.0, 2.5, -1, 100, 0.1 + 0.2]
KEYS = ["k", "plan", "plan.k", "plan.plan.k", 'q"\\', "등급", "0"]
TRACES = Selection(production=True)


class Maker(random.Random):
    def maybe(self, values):
        return self.choice(values) if self.random() < 0.7 else None

    def json(self, depth=0):
        kind = self.random()
        if kind < 0.15 and depth < 2:
            return [self.json(depth + 1) for _ in range(self.randrange(3))]
        if kind < 0.35 and depth < 2:
            return self.object(depth + 1)
        return self.choice(self.choice([TEXTS, NUMBERS, [True, False, None]]))

    def object(self, depth=0):
        return {key: self.json(depth) for key in KEYS if self.random() < 0.5}

    def calls(self):
        return self.maybe([None, [], [ToolCall(self.choice(TEXTS)) for _ in range(2)]])

    def span(self, seq):
        names = "provider integration embedder top_k chunk_size prompt_alias prompt_version"
        attributes = {
            name: self.json() for name in f"{names} prompt_label prompt_commit_hash".split()
        }
        called = self.choice([self.calls(), self.sample(TEXTS, 2), "a"])
        return Span(
            kind=self.choice(["llm", "tool", "tool", "retriever", "agent", "message"]),
            seq=seq,
            span_id=self.maybe([f"{seq + 6}"]),
            agent_role=self.choice([None, None, "user"]),
            latency_ms=self.maybe([0, 2.5, 7, 100]),
            attributes=self.maybe([attributes | {"metadata": self.json(), "tools_called": called}]),
            **{name: self.maybe(TEXTS) for name in ("name", "model_name", "tool_name")},
            **{name: self.choice([None, None, "", "no"]) for name in ("error", "tool_error")},
        )

    def trace(self, number):
        extras = {EXTRAS: {"customer_id": self.json(), "customer_name": self.maybe(TEXTS)}}
        return trace(
            str(number),
            status=self.choice(["completed", "completed", "crashed", "timeout"]),
            thread_id=self.maybe([*filter(None, TEXTS[:10])]),
            tags=self.maybe([self.sample(TEXTS, self.randrange(3))]),
            metadata=self.maybe([self.object() | extras]),
            latency_ms=self.maybe([0, 2.5, 7, 100]),
            tools_called=self.calls(),
            turns=self.maybe([[Turn("assistant", "a", tools_called=self.calls())]]),
            spans=[self.span(seq) for seq in range(self.randrange(4))],
            **{name: self.maybe(TEXTS) for name in ("name", "environment", "user_id")},
        )

    def condition(self, target, name=None):
        while True:
            category = name or self.choice([*filter_meaning.CATEGORIES, *["Metadata"] * 8])
            pool = CATEGORIES[category].words or self.choice([TEXTS, NUMBERS, [True, *NUMBERS]])
            value = self.choice([self.choice(pool), self.sample(pool, 2)])
            key = self.choice(KEYS) if category == "Metadata" else None
            one = Condition(
                category=category, condition=self.choice(CONDITIONS), value=value, key=key
            )
            try:
                return checked_filter(Filter.of(one), target).groups[0].filters[0]
            except InputError:
                continue

    def filter(self, target):
        def group():
            conditions = [self.condition(target) for _ in range(self.randint(1, 2))]
            return Group(operator=self.choice(["AND", "OR"]), filters=conditions)

        groups = [group() for _ in range(self.randint(1, 2))]
        return Filter(operator=self.choice(["AND", "OR"]), groups=groups)


def stored_traffic(workspace, make, count):
    case = trace("case", batch_id="b", task_id="t", attempt=1, thread_id="a", tags=TEXTS)
    arrive(workspace, *map(make.trace, range(count)), case)
    with workspace.store.read() as tx:
        return load_runs(tx, TRACES)


def meant(filter, runs, target):
    threads = {run.thread_id for run in runs} - {None}
    items = {
        "run": {(run.run_id, None): Item([run]) for run in runs},
        "span": {(r.run_id, s.span_id): Item([r], s) for r in runs for s in r.spans if s.span_id},
        "thread": {(t, None): Item([run for run in runs if run.thread_id == t]) for t in threads},
    }[target]
    matches = filter_meaning.matcher(asdict(filter))
    return {key for key, item in items.items() if matches(item)}, len(items)


@pytest.mark.parametrize("target", ["run", "span", "thread"])
def test_every_category_and_condition_means_what_it_did_in_the_first_release(any_workspace, target):
    make = Maker(14)
    runs = stored_traffic(any_workspace, make, 60)
    names = [
        name for name in filter_meaning.CATEGORIES if name != "Trace Count" or target == "thread"
    ]
    names += ["Metadata"] * 8 + ["Tools Called"] * 2
    ids, telling = [*TEXTS, *(run.run_id for run in runs)], set()
    with any_workspace.store.read() as tx:
        for name in names * 8:
            filter = Filter.of(make.condition(target, name))
            expected, among = meant(filter, runs, target)
            assert matching(tx, TRACES.where(filter), target, ids) == expected, str(filter)
            telling |= {name} if 0 < len(expected) < among else set()
    assert len(telling) >= len(set(names)) - 3


def listed(tx, filter, target):
    if target == "thread":
        return list_threads(tx, TRACES, EVERYTHING, where=filter).of(lambda t: (t.thread_id, None))
    if target == "span":
        page = list_spans(tx, TRACES.where(filter), EVERYTHING)
        return page.of(lambda item: (item.run_id, item.span.span_id))
    return list_runs(tx, TRACES.where(filter), EVERYTHING).of(lambda run: (run.run_id, None))


@pytest.mark.parametrize("target", ["run", "span", "thread"])
def test_rules_lists_boards_and_offline_scoring_choose_the_same(any_workspace, target):
    workspace, sizes = any_workspace, set()
    # With no judge, or no expected answer, each item still gets a row that says so.
    metric = "Turn Relevancy" if target == "thread" else "Exact Match"
    watch = collection(workspace, "watch", metric, multi_turn=target == "thread")

    def scored():
        owner = scores.c.thread_id if target == "thread" else scores.c.run_id
        with workspace.store.write() as tx:
            rows = tx.execute(scores.select().with_only_columns(owner, scores.c.span_id)).all()
            tx.execute(scores.delete())
        return set(map(tuple, rows))

    for seed in range(5):
        filter = Maker(seed).filter(target)
        made, chosen = rule(workspace, target=target, filters=filter), TRACES.where(filter)
        runs = stored_traffic(workspace, Maker(14), 20)
        expected, among = meant(filter, runs, target)
        sizes.add(len(expected))
        assert work(workspace) == [] and scored() == expected, str(filter)
        assert recent_matches(workspace, made) == (len(expected), among)
        delete_rule(workspace, made.id)
        asyncio.run(run_sweep(workspace, Sweep(collection=watch, target=target, filters=filter)))
        assert scored() == expected
        with workspace.store.read() as tx:
            assert set(listed(tx, filter, target).items) == expected
            if target == "run":
                pks = run_pks(tx, 1, [run_id for run_id, _ in expected])
                assert list(selected_pks(tx, chosen)) == sorted(pks.values())
                assert build_board(workspace.store, chosen, workspace.settings).n_runs == len(pks)
    assert len(sizes) > 2


TYPED = {
    "environment == live": "a",
    'environment = "live"': "a",
    "environment = “live”": "a",
    "environment != 'live'": "bc",
    "environment <> live": "bc",
    "environment = live, test": "ab",
    'environment in ["live", "test"]': "ab",
    "environment not in (live, test)": "c",
    "environment is empty": "c",
    "environment = Live": "",
    "environment = live AND metadata.tier >= 2": "a",
    "environment = test and metadata.tier >= 2": "",
    "environment=test || metadata.tier=3": "bc",
    "metadata.tier => 2": "ac",
    "metadata.tier ≤ 2": "ab",
    "metadata.tier is between 2, 2": "a",
    "metadata.gold = True": "ab",
    'metadata.gold = "True"': "b",
    "metadata.gold != TRUE": "bc",
    "metadata.signed in = false": "c",
    'name = "Salt, and pepper"': "a",
    "name = Bob's": "b",
    "name = /p?id=1": "c",
    "Tags has vip AND name ~ SALT": "a",
    "text ~ ask b": "b",
    "grade = passed": "a",
    "user-id != ana": "abc",
}


def test_a_condition_as_people_type_it_is_understood_and_can_be_typed_again(any_workspace):
    a = {"environment": "live", "tags": ["vip"], "expected": "an answer"}
    arrive(
        any_workspace,
        trace("a", name="Salt, and pepper", metadata={"tier": 2, "gold": True}, **a),
        trace("b", name="Bob's", metadata={"tier": 1, "gold": "True"}, environment="test"),
        trace("c", name="/p?id=1", metadata={"tier": "3", "signed in": False}),
    )
    with any_workspace.store.read() as tx:
        for line, expected in TYPED.items():
            filter = parse_filter([line], "run")
            found = matching(tx, TRACES.where(filter), "run", "abc")
            assert "".join(sorted(run_id for run_id, _ in found)) == expected, line
            assert parse_filter(str(filter).split("\n"), "run") == filter, line


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("vip", "needs one of the signs"),
        ("name =~ a", "needs one of the signs"),
        ("name =", "give a text"),
        ("name = a,", "give a text"),
        ('name = "a', "is not closed"),
        ('name = "a" "b"', "a comma between"),
        ("name = a; b", "a comma between"),
        ("name = a or b", "with commas"),
        ("name = a AND model = b OR model = c", "mixes AND with OR"),
        ("name = a model = b", "AND before the next"),
        ("name = a, model=b", "AND before the next"),
        ("name is not null", "is not empty"),
        ("latency > 1,000", "no commas"),
        ("latency > 2s", "a number, with no unit"),
        ("latency is between 1", "two numbers"),
        ("latency ~ 2", "contains no text"),
        ("name < 3", "no number"),
        ("gold = True", "metadata.KEY"),
        ("enviroment = a", "Did you mean 'Environment'"),
        ("metadata = a", "needs a key"),
        ("tags.a = b", "takes no key"),
        ("status = fine", "SUCCESS, ERRORED"),
        ("trace count = 2", "a thread's"),
        ("name = " + "a" * 2001, "2,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_one_that_could_be_misread_is_refused_by_its_line(line, said):
    with pytest.raises(InputError, match=f"^Line 3, .*: .*{said}"):
        parse_filter(["model = m", "", line], "run")


def test_a_filter_at_the_limits_runs(any_workspace):
    call = Span(kind="tool", span_id="s", tool_name="t4900")
    arrive(any_workspace, trace(thread_id="a", spans=[call], metadata={"a": {"b": {"c": 1}}}))
    many = f"tools called = {', '.join(f't{n}' for n in range(4901))}"
    lines = [many, f"text ~ {', '.join(map(str, range(90)))}", *["metadata.a.b.c > 0"] * 9]
    with any_workspace.store.read() as tx:
        assert matching(tx, TRACES.where(parse_filter(lines, "thread")), "thread", ["a"])
    with pytest.raises(InputError, match="100 conditions"):
        parse_filter([*lines, "name = a"], "thread")


def test_a_filter_on_one_line():
    both = parse_filter(["tags = a", "name = b"], "trace")
    assert parse_filter([both.on_one_line()], "trace") == both
    mixed = parse_filter(["tags = a OR name = b", "environment = c"], "trace")
    assert mixed.on_one_line() == "Environment = c AND (Tags = a OR Name = b)"
