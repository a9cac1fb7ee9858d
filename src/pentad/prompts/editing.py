"""Push versions, move labels and keep branches. Each change holds its project's prompts locked.

An application runs on what it pulls, so a prompt is never masked: one with a secret is refused.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from pentad.model.errors import ConflictError, InputError, TooLargeError
from pentad.model.names import check_name
from pentad.model.settings import MIB
from pentad.prompts.finding import MAIN, by_label, by_name, find_branch, find_prompt
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock
from pentad.store.projects import prompts
from pentad.store.projects.prompts import Branch, Prompt, Version
from pentad.store.schema.columns import now
from pentad.text.masking import current_masker, storable
from pentad.text.masking.masker import Masker
from pentad.text.masking.masks import MASKS
from pentad.text.prompt_versions import commit_hash
from pentad.workspace import Workspace

LARGEST = 2 * MIB  # a version, as JSON
MOST_NAMES = 200  # labels of one prompt, and branches
MOVES_KEPT = 20  # of a label, to go back by


def push(
    workspace: Workspace, alias: str, content: dict[str, Any], branch: str | None = None
) -> Version:
    """A new version, unless the branch's newest is just this. A new branch starts at `main`."""
    check_name("A prompt's", alias)
    _check_content(content := storable(content))
    _refuse_secrets([alias, content])
    project_id, branch = workspace.project_id, branch or MAIN
    with workspace.store.write() as tx:
        _lock(tx, project_id)
        prompt = prompts.load_prompt(tx, project_id, alias) or Prompt(_new_id(), alias, {}, {})
        head = (prompt.branches.get(branch) or prompt.branches.get(MAIN) or {"head": 0})["head"]
        parent, newest = (prompts.load_version(tx, prompt, **by) for by in ({"number": head}, {}))
        if is_same := parent and prompts.load_content(tx, parent) == content:
            version = parent
        else:
            number = newest.number + 1 if newest else 1
            version = Version(
                prompt_id=prompt.id,
                number=number,
                hash=commit_hash(number, _new_id()),
                parent=head or None,
                type="TEXT" if "text" in content else "LIST",
                author=workspace.author,
                created_at=now(),
            )
        assert version
        for name in (MAIN, branch):
            if name not in prompt.branches:
                _add_branch(prompt, name, version.number)
        prompt.branches[branch]["head"] = version.number
        prompts.save_prompt(tx, project_id, prompt)
        if not is_same:
            prompts.insert_version(tx, version, content)
    return version


def _check_content(content: dict[str, Any]) -> None:
    if bool(content.get("text")) == bool(content.get("messages")):
        raise InputError("A prompt is either text or messages. Give one of the two, not empty.")
    if len(orjson.dumps(content)) > LARGEST:
        raise TooLargeError(f"A prompt can have {LARGEST:,} bytes. Shorten it.")


def _refuse_secrets(value: Any) -> None:
    """Email addresses and phone numbers pass, whatever is masked in runs."""
    before, after = (
        orjson.dumps(v).decode() for v in (value, Masker(current_masker().key).masked(value))
    )
    if before != after:
        kinds = sorted({mask["kind"] for mask in MASKS.finditer(after)})
        raise InputError(
            f"This holds what looks like a secret ({', '.join(kinds)}), which pentad does not "
            "store. Put a variable in its place."
        )


def _new_id() -> str:
    return secrets.token_hex(12)


def _lock(tx: Tx, project_id: int) -> None:
    lock(tx, f"prompts {project_id}")


@contextmanager
def _changing(workspace: Workspace, reference: str) -> Iterator[tuple[Tx, Prompt]]:
    with workspace.store.write() as tx:
        _lock(tx, workspace.project_id)
        prompt = find_prompt(tx, workspace.project_id, reference)
        yield tx, prompt
        prompts.save_prompt(tx, workspace.project_id, prompt)


def _check_new(what: str, name: str, others: dict[str, Any]) -> None:
    check_name(f"A {what}'s", name)
    _refuse_secrets(name)
    if name in others:
        raise ConflictError(f"There is a {what} '{name}' already. Choose another name.")
    if len(others) >= MOST_NAMES:
        raise TooLargeError(f"A prompt can have {MOST_NAMES} of these. Delete a {what} first.")


def move_label(workspace: Workspace, reference: str, label: str, name: str) -> Version:
    """Moving it to the version that it had last undoes a move, so it can go back and back."""
    with _changing(workspace, reference) as (tx, prompt):
        version = by_name(tx, prompt, name)
        if label not in prompt.labels:
            _check_new("label", label, prompt.labels)
        moves = prompt.labels.setdefault(label, [])
        if moves[1:2] == [version.number]:
            del moves[0]
        elif moves[:1] != [version.number]:
            moves[:] = [version.number, *moves[:MOVES_KEPT]]
    return version


def remove_label(workspace: Workspace, reference: str, label: str) -> None:
    with _changing(workspace, reference) as (tx, prompt):
        by_label(tx, prompt, label)
        del prompt.labels[label]


def _add_branch(prompt: Prompt, name: str, head: int) -> Branch:
    _check_new("branch", name, prompt.branches)
    return prompt.branches.setdefault(name, {"id": _new_id(), "head": head})


def create_branch(workspace: Workspace, reference: str, name: str) -> Branch:
    with _changing(workspace, reference) as (_, prompt):
        return _add_branch(prompt, name, prompt.branches[MAIN]["head"])


def end_branch(workspace: Workspace, reference: str, branch: str, *, to: str | None) -> Branch:
    """Rename it `to` another name, or else delete it. Its versions stay."""
    with _changing(workspace, reference) as (_, prompt):
        name, found = find_branch(prompt, branch)
        if name == MAIN:
            raise InputError("The main branch cannot be renamed or deleted.")
        del prompt.branches[name]
        if to is not None:
            _check_new("branch", to, prompt.branches)
            prompt.branches[to] = found
        return found


def delete_prompt(workspace: Workspace, reference: str) -> Prompt:
    with workspace.store.write() as tx:
        _lock(tx, workspace.project_id)
        prompts.remove_prompt(tx, prompt := find_prompt(tx, workspace.project_id, reference))
    return prompt
