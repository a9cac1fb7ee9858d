"""Who the critics are, what the answer was at each point, and what they said of it."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

from pentad.metrics.facts.approval import approves, ends_with_approval
from pentad.metrics.facts.ending import hit_its_cap, word_ended
from pentad.metrics.graders.marker import final_answer, last_marker
from pentad.model.run import NOT_AGENT_ROLES, Run, Span
from pentad.model.settings import Settings

_CRITIC = ("critic", "비평가", "비평자", "크리틱")  # as a role, or as a whole name
_SENTENCE_START = re.compile(r"(?:^|[\n.!])[ *_#]*$")


@dataclass(slots=True)
class Review:
    """A critic's message, or a verdict on the whole answer that came with the run."""

    span: Span
    approved: bool | None  # None where neither its wording nor what followed tells
    draft: str | None  # the answer that it judged; None where the log does not show it

    @property
    def by_critic(self) -> bool:
        return self.span.kind != "verdict"

    @property
    def may_be_of_a_plan(self) -> bool:
        """Text that was approved, and marks no answer, need not have been meant as one."""
        return bool(self.approved) and final_answer(self.draft) is None


@dataclass(slots=True)
class Dialogue:
    """A log, read as answers and their reviews."""

    answer: str | None = None
    reviews: list[Review] = field(default_factory=list)
    critic_msgs: int = 0
    revisions: int = 0

    @property
    def ends_approved(self) -> bool:
        verdicts = (each.approved for each in reversed(self.reviews) if each.by_critic)
        return next(verdicts, False) is True


@lru_cache(maxsize=4096)
def _name_holds(name: str, parts: tuple[str, ...]) -> bool:
    folded = unicodedata.normalize("NFC", name).casefold()
    return any(part.casefold() in folded for part in parts if part)


def is_critic(name: str | None, role: str | None, settings: Settings) -> bool:
    if role in NOT_AGENT_ROLES:
        return False
    names = settings.critic.names
    return _is_critics_role(role) or any(each and _name_holds(each, names) for each in (name, role))


def _is_critics_role(role: str | None) -> bool:
    return role is not None and role.lower() in _CRITIC


def critic_names(run: Run, settings: Settings) -> set[str | None]:
    """The agents of this run that are critics. A role given on one span holds for all."""
    agents = {(span.agent_name, span.agent_role) for span in run.spans}
    named = {name for name, role in agents if name and is_critic(name, role, settings)}
    return {*named} or _approver(run, settings)


def _approver(run: Run, settings: Settings) -> set[str | None]:
    """An agent of any name is a critic if it gives no answer, and ends the run by approving
    another's: one that was marked, or at which the framework stopped.
    """
    word = settings.critic.approval_word
    last = next((span for span in reversed(run.spans) if span.is_turn and span.content), None)
    if last is None or not last.agent_name or not ends_with_approval(last.content or "", word):
        return set()
    said = [(s.agent_name, s.content) for s in run.spans if s.is_turn and s.content]
    answered = {name for name, text in said if last_marker(text)}
    is_the_answer = isinstance(run.expected, str) and ends_with_approval(run.expected, word)
    if last.agent_name in (said[0][0], *answered) or is_the_answer:
        return set()
    return {last.agent_name} if answered or word_ended(run, settings) else set()


def _is_lone_author(steps: list[Span], run: Run, settings: Settings) -> bool:
    """A "checkout_agent" that works alone and gives the output is nobody's critic."""
    turns = [span for span in steps if span.kind != "verdict"]
    if not turns:
        return False
    last = turns[-1]
    return (
        all(span.agent_name == last.agent_name for span in turns)
        and not _is_critics_role(last.agent_role)
        and (last.agent_name or "").casefold() not in (*_CRITIC, *settings.critic.names)
        and run.output in (None, last.content)
        and not approves(last.content or "", settings.critic.approval_word)
    )


def _states_own_answer(text: str, draft: str | None) -> bool:
    """Whether a critic gives an answer, and does not just quote one or ask for the marker."""
    if (stated := final_answer(text)) is None or (marker := last_marker(text)) is None:
        return False
    quoted = final_answer(draft)
    if quoted and stated.startswith(quoted) and not stated[len(quoted) :][:1].isalnum():
        return False
    return bool(_SENTENCE_START.search(text[max(0, marker.start() - 20) : marker.start()]))


def _judges_whole_answer(span: Span) -> bool:
    verdict = span.eval_meta
    return (
        verdict is not None
        and verdict.ok is not None
        and verdict.verifier is None
        and (verdict.supported, verdict.claim_id, verdict.claim_text) == (None, None, None)
    )


def read_dialogue(run: Run, settings: Settings) -> Dialogue:
    dialogue = Dialogue()
    steps = [span for span in run.spans if span.kind == "verdict" or span.is_turn]
    critics = critic_names(run, settings)
    if critics and _is_lone_author(steps, run, settings):
        critics = set()

    draft: str | None = None  # "" once an author has spoken without text
    marked = False  # an answer with the marker outlasts later talk
    rejected: str | None = None  # or not clearly approved
    drafts_are_logged = False
    for span in steps:
        text = span.content if span.content and not span.content.isspace() else ""
        if span.kind == "verdict":
            if span.eval_meta and _judges_whole_answer(span):
                dialogue.reviews.append(Review(span, bool(span.eval_meta.ok), draft))
        elif span.kind != "final_answer" and (
            span.agent_name in critics or _is_critics_role(span.agent_role)
        ):
            if not text or span.kind == "handoff":
                continue
            dialogue.critic_msgs += 1
            approved = approves(text, settings.critic.approval_word)
            dialogue.reviews.append(Review(span, approved, draft))
            rejected = None if approved else draft
            if _states_own_answer(text, draft):
                draft, marked = text, True
        else:
            is_answer = bool(text) and (
                span.kind == "final_answer" or last_marker(text) is not None
            )
            if span.kind == "handoff" and not is_answer:
                continue
            # A final answer that no review precedes is the draft that later ones are about.
            drafts_are_logged |= span.kind != "final_answer" or not dialogue.reviews
            if text and rejected is not None and text != rejected:
                if _changes_answer(text, rejected):  # so the author took it for a rejection
                    _settle_last(dialogue, approved=False)
                dialogue.revisions += dialogue.reviews[-1].approved is not None
                rejected = None
            if is_answer or (not marked and (text or draft is None)):
                draft, marked = text, is_answer
    dialogue.answer = draft or None
    if dialogue.reviews and (run.terminated_by == "approve" or hit_its_cap(run)):
        _settle_last(dialogue, approved=run.terminated_by == "approve")

    if drafts_are_logged:  # what a critic says before any answer is no review
        dialogue.reviews = [review for review in dialogue.reviews if review.draft is not None]
    else:  # the log leaves the author out, so each reviewer's last word is on the output
        for review in {each.span.agent_name: each for each in dialogue.reviews}.values():
            if review.draft is None:
                review.draft = run.output or dialogue.answer
    return dialogue


def _changes_answer(text: str, draft: str) -> bool:
    before = final_answer(draft)
    return before is None or final_answer(text) not in (None, before)


def _settle_last(dialogue: Dialogue, *, approved: bool) -> None:
    """What followed a review decides where its wording does not."""
    last = next((each for each in reversed(dialogue.reviews) if each.by_critic), None)
    if last and last.approved is None:
        last.approved = approved


def critic_routes(run: Run, settings: Settings) -> int:
    chosen = [span.selected_next_agent for span in run.spans if span.selected_next_agent]
    critics = critic_names(run, settings) if chosen else set()
    return sum(name in critics or is_critic(name, None, settings) for name in chosen)
