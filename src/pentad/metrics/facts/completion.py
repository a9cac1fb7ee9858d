"""Fill in what a source leaves open. Whatever it states is kept, but for its secrets."""

from pentad.formats.runs.masked_run import mask_run
from pentad.metrics.facts.cascade import replaced_answer
from pentad.metrics.facts.critics import Dialogue, critic_names, read_dialogue
from pentad.metrics.facts.ending import complete_times, terminated_by
from pentad.metrics.facts.usage import complete_usage, tokens_of
from pentad.metrics.graders import NEED_FINAL_ANSWER, grader_of, grades_to_keep, kept_grade
from pentad.metrics.graders.marker import final_answer
from pentad.model.run import BY_MODEL, NO_ANSWER, PAUSED, REPORTED, Run
from pentad.model.settings import Settings

_KOREAN_ROLES = {"사용자": "user", "유저": "user", "시스템": "system"}


def complete(
    run: Run, settings: Settings, *, require_final_answer: bool = False, is_clean: bool = False
) -> None:
    """Safe to repeat. Raises InputError for an unknown grader, and for nothing else."""
    grader = grader_of(run)
    if run.status == "running":
        return
    _set_verdicts_apart(run)
    _read_korean_roles(run)
    from_log = run.output is None and {NO_ANSWER, PAUSED}.isdisjoint(run.marks or ())
    dialogue = read_dialogue(run, settings) if from_log or run.terminated_by is None else None
    if dialogue and from_log:
        said = [turn.content for turn in run.turns or () if turn.role == "assistant"]
        run.output = dialogue.answer or (said[-1] if said else None)
    as_read = run.spans
    if not is_clean:
        mask_run(run)  # before any verdict, so that a later one on the stored run is the same
    if run.total_turns is None:
        run.total_turns = _count_turns(run)
    if dialogue and run.terminated_by is None:
        run.terminated_by = terminated_by(run, settings, approved=dialogue.ends_approved)
    if from_log and run.stop_reason and run.terminated_by in ("approve", "finished"):
        _mark_final_answer(run, settings)
    for span in run.spans:
        if span.tokens is None:
            span.tokens = tokens_of(span)
    complete_times(run)
    complete_usage(run, settings)

    if run.format_valid is None and (require_final_answer or grader in NEED_FINAL_ANSWER):
        run.format_valid = final_answer(run.output) is not None
    add_grades(run, settings, dialogue if run.spans is as_read else None)  # masking changes drafts


def answers_in(run: Run, settings: Settings, dialogue: Dialogue | None = None) -> list[str]:
    """The output, and then each other draft that a review or a gate is held against."""
    reviews = (dialogue or read_dialogue(run, settings)).reviews
    drafts = (review.draft for review in reviews if review.draft and not review.may_be_of_a_plan)
    cheap = replaced_answer(run)
    return list(dict.fromkeys([run.output or "", *drafts, *([] if cheap is None else [cheap])]))


def add_grades(run: Run, settings: Settings, dialogue: Dialogue | None = None) -> None:
    """The one time that a run is graded, unless its task changes or a model adds its grades."""
    grader = grader_of(run)
    if grader and run.is_unread and run.status == "completed" and run.success is None:
        run.grade_error = "The trace's question or answer was not found."
        return
    run.grades = (
        grades_to_keep(answers_in(run, settings, dialogue), run, settings) if grader else None
    )
    if run.success is not None:
        run.graded_by = run.graded_by or REPORTED
    elif grader is not None and run.status != "completed":
        run.success, run.grade_error, run.graded_by = False, None, grader
    elif grader is not None and run.grade_error is None:
        grade = kept_grade(run.output, run, settings)
        run.success, run.grade_error = grade.success, grade.error
        run.graded_by = BY_MODEL if grade.by_model else grader


def _set_verdicts_apart(run: Run) -> None:
    """An export lists pentad's verdicts after the steps."""
    ours = [span.eval_meta for span in run.spans if span.eval_meta and span.eval_meta.fingerprint]
    if ours:
        run.spans = [s for s in run.spans if not (s.eval_meta and s.eval_meta.fingerprint)]
        run.verdicts = ours


def _read_korean_roles(run: Run) -> None:
    for span in run.spans:
        if role := _KOREAN_ROLES.get(span.agent_role or span.agent_name or ""):
            span.agent_role = role


def _mark_final_answer(run: Run, settings: Settings) -> None:
    """A framework logs its answer as one more message. Only the end shows which it was."""
    if final_answer(run.output) is not None:
        last = next((span for span in reversed(run.spans) if span.content == run.output), None)
        if last and last.kind == "message" and last.agent_name not in critic_names(run, settings):
            last.kind = "final_answer"


def _count_turns(run: Run) -> int | None:
    """None where the source records no talk at all."""
    turns = sum(span.is_turn for span in run.spans)
    if not turns and run.turns:
        return sum(turn.role == "assistant" for turn in run.turns)
    return turns if turns or any(span.kind == "message" for span in run.spans) else None


def clear_grade(run: Run, *, model: str | None = None) -> None:
    """Forget a grader's verdict, so that `complete` grades again. A reported one stays.

    A demand for `FINAL ANSWER:` stays too, unless it was only the grader's. So do the local
    model's grades, which go by what was graded, unless `model` names another.
    """
    if run.success is not None and run.graded_by in (None, REPORTED):
        return
    if run.graded_by in NEED_FINAL_ANSWER:
        run.format_valid = None
    meta = run.judge_meta or {}
    if "grades" not in meta or model not in (None, meta.get("judge")):
        run.judge_meta = None
    run.success = run.grade_error = run.graded_by = None
