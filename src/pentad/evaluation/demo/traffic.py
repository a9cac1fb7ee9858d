"""Two made-up weeks of a help desk's traces. In the second, half get a prompt that invents."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pentad.board.build import Board, build_board
from pentad.ingest.record import prepare
from pentad.model.annotation import Annotation
from pentad.model.errors import InputError
from pentad.model.filter import Condition, Filter
from pentad.model.run import Run, Source, Span, Verdict
from pentad.store.review.annotations import add_annotations
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.lookups import has_runs
from pentad.store.runs.records import save_runs
from pentad.workspace import Workspace

_ENVIRONMENT = "pentad-demo"
_THREADS = 1000
_INVENTS = {"v7": 0.1, "v8": 0.75}  # the chance that an answer's second claim is made up
# A topic, its question, two things that its source says, and one that it does not.
_TOPICS = (
    (
        *("returns", "How long do I have to return a lamp?"),
        *("Lamps can be returned within 30 days", "A return needs the receipt"),
        "Opened boxes are refunded twice over",
    ),
    (
        *("delivery", "When will my order reach Ostwick?"),
        *("Orders reach Ostwick in three working days", "Delivery costs 4 euros"),
        "Sunday delivery is free",
    ),
    (
        *("warranty", "Is a cracked shade covered?"),
        *("The warranty lasts two years", "Cracked shades are not covered"),
        "Every shade is replaced for life",
    ),
    (
        *("billing", "Can I pay by invoice?"),
        *("Companies can pay by invoice", "An invoice is due in 14 days"),
        "Invoices carry a 10% discount",
    ),
)


def load_demo_traffic(workspace: Workspace) -> Board:
    """It replaces its earlier self, and never mixes with real traffic."""

    def in_demo(condition: str) -> Filter | None:
        return Filter.of(Condition(category="Environment", condition=condition, value=_ENVIRONMENT))

    made = list(_traffic(datetime.now(UTC)))
    prepared = [prepare(run, workspace.settings) for run, _ in made]
    with workspace.store.write() as tx:
        if has_runs(tx, workspace.traces.where(in_demo("Is not"))):
            raise InputError(
                "This store has real traces, and made-up ones would spoil their figures. "
                "Give the demo a store of its own: --db demo.db."
            )
        delete_runs(tx, workspace.traces.where(in_demo("Is")))
        save_runs(tx, workspace.project_id, prepared)
        add_annotations(tx, workspace.project_id, [thumb for _, thumb in made if thumb])
    workspace.progress.say(
        "The demo's traces, verdicts and ratings are made up: two weeks of a help desk."
    )
    return build_board(workspace.store, workspace.traces, workspace.settings)


def _traffic(now: datetime) -> Iterator[tuple[Run, Annotation | None]]:
    draw = random.Random(0)
    for thread in range(_THREADS):
        days_ago = 14 - 13.99 * (thread + draw.random()) / _THREADS
        version = "v8" if days_ago < 7 and draw.random() < 0.5 else "v7"
        metadata = {
            "prompt_version": version,
            "region": draw.choice(["eu", "us", "kr"]),
            "plan": draw.choice(["free", "free", "pro"]),
        }
        for turn in range(draw.choice([1, 1, 2, 3])):
            invents = draw.random() < _INVENTS[version]
            run = _answer(draw, invents)
            run.run_id, run.thread_id = f"demo-{thread}-{turn}", f"demo-{thread}"
            run.started_at = now - timedelta(days=days_ago) + timedelta(minutes=turn)
            run.metadata = dict(metadata)
            liked = draw.random() < (0.35 if invents else 0.92)
            yield run, Annotation(value=liked, run_id=run.run_id) if draw.random() < 0.3 else None


def _answer(draw: random.Random, invents: bool) -> Run:
    topic, question, first, second, invented = draw.choice(_TOPICS)
    source = Source("1", f"{first}. {second}.")
    claims = {first: True, invented if invents else second: not invents}
    verdicts = [
        Verdict(
            supported=holds, claim_id=f"c{n}", claim_text=claim, cited_ids=["1"], evidence=[source]
        )
        for n, (claim, holds) in enumerate(claims.items(), 1)
    ]
    output = " ".join(f"{claim} [1]." for claim in claims)
    call = Span("llm", span_id="answer", name="answer", model_name="made-up-model", content=output)
    call.input_tokens, call.output_tokens = draw.randint(300, 500), draw.randint(20, 60)
    return Run(
        name="help desk",
        environment=_ENVIRONMENT,
        input=question,
        output=output,
        sources=[source],
        tags=[topic],
        latency_ms=round(draw.lognormvariate(7, 0.3)),
        spans=[call, *(Span("verdict", seq, eval_meta=v) for seq, v in enumerate(verdicts, 1))],
    )
