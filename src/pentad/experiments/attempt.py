"""One attempt: the agent's turn, the gate and the stronger agent's turn, as a graded run."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from pentad.experiments.answers import AGENTS_FIELDS, with_ending
from pentad.experiments.attempt_log import AttemptLog
from pentad.experiments.escalation import escalated, kept
from pentad.experiments.experiment import Agent, Experiment
from pentad.experiments.isolation import Isolation
from pentad.experiments.plan import Attempt
from pentad.experiments.recording import Recording
from pentad.experiments.site import Ruling, Site
from pentad.experiments.team_steps import CACHED_CLIENT
from pentad.experiments.transcript import Transcript
from pentad.metrics.facts.completion import complete
from pentad.model.run import MISSING_ROOT, Run
from pentad.tasks.join import join_task, retrieves_afresh

# Which span's output is the answer is not for the spans to say.
_RECORDED_FIELDS = tuple(name for name in AGENTS_FIELDS if name != "output")


@dataclass
class Attempts:
    site: Site
    experiment: Experiment
    gate: Ruling | None
    isolation: Isolation
    ledger: AttemptLog
    _said: set[str] = field(default_factory=set)

    async def make(self, attempt: Attempt) -> Run | None:
        """None where another process has the attempt."""
        experiment = self.experiment
        running = Run(status="running", started_at=datetime.now(UTC), **experiment.stated)
        if not await self.ledger.claim(attempt, self._for_task(running, attempt)):
            return None
        run = await self._turn(experiment.agent, attempt)
        self._add_stated(run)
        if self.gate and experiment.escalate_to:
            run = await self._gated(run, attempt, self.gate, experiment.escalate_to)
        self.ledger.finish(attempt, self._for_task(run, attempt))
        return run

    async def _turn(self, agent: Agent, attempt: Attempt) -> Run:
        """The run holds the task's input and sources, and nothing that gives the answer away."""
        task, timeout = attempt.task, self.experiment.timeout
        while True:
            recording, started_at = Recording(), datetime.now(UTC)
            transcript = Transcript(recording)
            self.ledger.follow(attempt, transcript)
            work = partial(agent.answer, task.input or "", task.sources or [], recording)
            ending = await self.isolation.call(work, timeout)
            if ending.how != "displaced":
                break
        self.ledger.unfollow(attempt)
        recorded = transcript.finish()
        run = Run(
            input=task.input,
            spans=recorded.spans,
            started_at=started_at,
            latency_ms=ending.seconds * 1000,
            marks=[mark for mark in recorded.marks or () if mark != MISSING_ROOT] or None,
            **{name: getattr(recorded, name) for name in _RECORDED_FIELDS},
        )
        with_ending(run, ending, timeout, self.site.settings, self._say_once)
        if run.sources is None and not retrieves_afresh(run, task):
            run.sources = task.sources
        if CACHED_CLIENT in (run.marks or ()):
            self._say_once("The team's model client has a cache, so its attempts may be copies.")
        return run

    async def _gated(self, run: Run, attempt: Attempt, gate: Ruling, stronger: Agent) -> Run:
        settings = self.site.settings
        complete(run, settings)
        ruling = await gate(run)
        if ruling.passed:
            return kept(run, ruling, self.experiment.agent.name, settings)
        second = await self._turn(stronger, attempt)
        complete(second, settings)
        names = (self.experiment.agent.name, stronger.name)
        return escalated(run, second, ruling, names, settings)

    def _add_stated(self, run: Run) -> None:
        for name, stated in self.experiment.stated.items():
            if (found := getattr(run, name)) not in (None, stated):
                self._say_once(
                    f"Runs record {name} {stated} as given, but the agent uses {found}. "
                    "The option does not change the agent."
                )
            setattr(run, name, stated)

    def _for_task(self, run: Run, attempt: Attempt) -> Run:
        task, experiment = attempt.task, self.experiment
        join_task(run, task)
        run.run_id, run.batch_id = attempt.run_id, experiment.batch
        run.task_id, run.attempt = task.task_id, attempt.number
        run.team = experiment.stated.get("team", experiment.agent.name)
        run.name, run.tags = task.name, run.tags or task.tags
        run.metadata = (task.metadata or {}) | (run.metadata or {}) or None
        return run

    def _say_once(self, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            self.site.progress.say(notice)
