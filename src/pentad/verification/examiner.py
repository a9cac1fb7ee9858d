"""The workspace's verifier, and the verdicts that it adds to one run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pentad.judge_calls.judges import judge_for
from pentad.judges.llm import LlmJudge
from pentad.judges.verifiers import JudgeVerifier, open_verifier, stages_of
from pentad.metrics.grounding.brief import Brief
from pentad.metrics.grounding.hops import split_hops
from pentad.metrics.grounding.scores import claim_verdicts
from pentad.metrics.grounding.verdicts import examine
from pentad.model.run import Run
from pentad.model.support import Pair, Support, Verifier
from pentad.model.usage import whole_sum
from pentad.store.engine.statements import chunks
from pentad.text.masking import digest
from pentad.verification.pair_cache import PAIRS_PER_COMMIT, CachedVerifier, digest_of_text
from pentad.workspace import Workspace

_METHOD = 2  # raise it when the same claims and answers would give other verdicts


def verifier_for(workspace: Workspace, spec: str | None = None) -> Verifier | None:
    """The one that `spec` or the settings name, with its cache. None for "none"."""
    return open_verifier(
        spec or workspace.settings.verifier,
        open_judge=partial(judge_for, workspace),
        progress=workspace.progress,
        cached=partial(CachedVerifier, workspace),
    )


def has_reported_verdicts(run: Run) -> bool:
    """Verdicts on claims that came with a run count as they are, so it is not checked again."""
    return any(verdict.verifier is None for verdict in claim_verdicts(run))


@dataclass(frozen=True)
class Examiner:
    verifier: Verifier
    splitter: LlmJudge | None = None  # splits sentences into hops

    def fingerprint(self, brief: Brief) -> str:
        sources = {id_: digest_of_text(text) for id_, text in brief.passages.items()}
        splitter = self.splitter.name if self.splitter and brief.may_split else None
        asked = [brief.question, brief.claims, list(sources.items())]
        return digest([_METHOD, self.verifier.name, splitter, *asked])

    def is_current(self, run: Run, brief: Brief) -> bool:
        return {v.fingerprint for v in claim_verdicts(run)} == {self.fingerprint(brief)}

    async def examined(
        self, run: Run, brief: Brief, advance: Callable[[int], None] = lambda claims: None
    ) -> Run:
        """A copy of the run, in which these verdicts take the place of our earlier ones."""
        fingerprint, splitting = self.fingerprint(brief), self.splitter and self.splitter.metered()
        counted = Counted(self.verifier, len(brief.claims), advance)
        try:
            verdicts = await examine(
                await split_hops(brief, splitting) if splitting else brief, counted
            )
        finally:
            advance(counted.left)
        if splitting and splitting.usage.calls and verdicts:
            verdicts[0].cost_usd = whole_sum([verdicts[0].cost_usd, splitting.usage.cost_usd])
        for verdict in verdicts:
            verdict.fingerprint = fingerprint
        return replace(run, verdicts=verdicts or None)


def examiner_for(workspace: Workspace) -> Examiner | None:
    """Sentences are split by the verifier's judge, or else by the workspace's, if there is one."""
    verifier = verifier_for(workspace)
    if verifier is None:
        return None
    if isinstance(last := stages_of(verifier)[-1], JudgeVerifier):
        return Examiner(verifier, last.judge)
    return Examiner(verifier, judge_for(workspace) if workspace.settings.judge else None)


@dataclass
class Counted:
    """Moves the progress bar within a long answer, or a long list of pairs."""

    verifier: Verifier
    left: int
    advance: Callable[[int], None]

    @property
    def name(self) -> str:
        return self.verifier.name

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        answers = []
        for some in chunks(pairs, PAIRS_PER_COMMIT):
            answers += await self.verifier.check(some)
            steps = min(len(some), self.left)
            self.left -= steps
            self.advance(steps)
        return answers
