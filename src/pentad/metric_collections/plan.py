"""A checked collection as steps: each metric with its setting and its judge."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from pentad.judge_calls.estimate import Question
from pentad.judge_calls.judges import judge_for
from pentad.judges.llm import LlmJudge
from pentad.metric_collections.check import checked, metric_named
from pentad.metric_collections.custom_metrics import list_custom_metrics
from pentad.metrics.definition import Metric
from pentad.metrics.registry import axis_of
from pentad.model.case import Case
from pentad.model.collection import LOCAL_JUDGE, Collection, MetricSetting
from pentad.model.errors import InputError, VerifierUnavailable
from pentad.model.names import name_key
from pentad.model.problems import refusal
from pentad.model.score import Failed, Scored
from pentad.model.settings import Settings
from pentad.model.support import Verifier
from pentad.text.masking import digest, mask
from pentad.verification.examiner import verifier_for
from pentad.workspace import Workspace

_NOT_READ_BY_METRICS = {"db", "judge", "verifier", "judges", "judging", "masking", "traces"}


@dataclass(frozen=True, eq=False)
class Step:
    collection: str
    setting: MetricSetting
    metric: Metric
    settings: Settings
    judge: LlmJudge | None = None
    verifier: Verifier | None = None
    # Once the model has proved missing, later cases do not try to fetch it again.
    unavailable: list[VerifierUnavailable] = field(default_factory=list)

    @property
    def judge_name(self) -> str | None:
        asked = self.judge or self.verifier
        return asked.name if asked else None

    @property
    def threshold(self) -> float:
        if self.setting.strict_mode:
            return 1.0
        return self.metric.threshold if self.setting.threshold is None else self.setting.threshold

    @cached_property
    def stored_name(self) -> str:
        return mask(self.metric.name)

    @cached_property
    def stored_setting(self) -> dict[str, Any]:
        return self.setting.to_json()

    def questions(self, case: Case) -> list[Question]:
        """What it would ask a judge, for an estimate."""
        if self.judge is None or self.metric.foregone(case):
            return []
        return [Question(self.judge, self.metric.inputs(case), self.metric.calls)]

    def fingerprint(self, case: Case, digests: dict[str, str]) -> str:
        """Equal means that the score would be the same. `digests` keeps this case's, by field."""
        inputs = self.metric.inputs(case)
        digests.update({name: digest(inputs[name]) for name in inputs.keys() - digests.keys()})
        parts = [self._made_with, *(digests[name] for name in inputs)]
        # Whether a missing output is an empty answer depends on more than the fields read.
        return digest(
            [*parts, "empty"] if isinstance(self.metric.foregone(case), Scored) else parts
        )

    @cached_property
    def _made_with(self) -> str:
        setting = self.stored_setting | {"sampleRate": None}
        read = fields(Settings) if "settings" in self.metric.supplied else ()
        others = [
            getattr(self.settings, f.name) for f in read if f.name not in _NOT_READ_BY_METRICS
        ]
        judge = self.judge.config.identity if self.judge else self.judge_name
        return digest([self.collection, setting, self.metric.version, judge, others])


def plan(
    workspace: Workspace, collection: Collection, *, trusted: bool = True
) -> tuple[Collection, list[Step]]:
    """The settled collection, and a step for each active metric. Raises InputError."""
    stored = list_custom_metrics(workspace)
    settled, problems = checked(collection, workspace.settings, stored, trusted=trusted)
    customs = {name_key(custom.name): custom for custom in settled.custom_metrics}
    steps, lacking = [], dict[str, list[Metric]]()
    for setting in settled.active:
        if problems and setting.judge:
            continue  # it may be the judge that was refused
        metric = metric_named(setting.metric, customs)
        try:
            steps.append(_step(workspace, settled.name, setting, metric))
        except InputError as error:
            lacking.setdefault(str(error), []).append(metric)
    problems += [_lack(problem, metrics) for problem, metrics in lacking.items()]
    if problems:
        raise refusal(f"Collection '{collection.name[:200]}'", problems)
    return settled, steps


def steps_regardless(workspace: Workspace, collection: Collection) -> list[Step]:
    """For work that nobody is there to mend. A metric that cannot run, for want of a judge say,
    gives errors that say so, and the others still run.
    """
    try:
        return plan(workspace, collection)[1]
    except InputError as error:
        refused = Failed(str(error))
    if len(collection.active) != 1:
        alone = (replace(collection, metrics=(setting,)) for setting in collection.active)
        return [step for each in alone for step in steps_regardless(workspace, each)]
    setting = replace(collection.active[0], arguments={})
    name = setting.metric
    failing = Metric(name=name, function=lambda: refused, version="", axis=axis_of(name))
    return [Step(collection.name, setting, failing, workspace.settings)]


def _step(workspace: Workspace, collection: str, setting: MetricSetting, metric: Metric) -> Step:
    judge, verifier = None, None
    if setting.judge == LOCAL_JUDGE:
        verifier = verifier_for(
            workspace, None if workspace.settings.verifies_locally else LOCAL_JUDGE
        )
    elif metric.judged:
        judge = judge_for(workspace, setting.judge)
    elif metric.verified:
        verifier = verifier_for(workspace, setting.judge)
    return Step(collection, setting, metric, workspace.settings, judge, verifier)


def _lack(problem: str, metrics: Sequence[Metric]) -> str:
    names = ", ".join(metric.name for metric in metrics)
    able = ", ".join(metric.name for metric in metrics if metric.judged and metric.verified)
    return f"{names}: {problem}" + (f" With `judge: local`, {able} needs no key." if able else "")
