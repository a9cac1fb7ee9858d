"""Find a prompt, and the version of it that is meant."""

from collections.abc import Iterator

from pentad.model.errors import NotFoundError
from pentad.store.engine.database import Tx
from pentad.store.projects import prompts
from pentad.store.projects.prompts import Branch, Prompt, Version
from pentad.text.prompt_versions import version_number
from pentad.text.wording import listed

MAIN = "main"
LATEST = "latest"  # the newest on a branch


def find_prompt(tx: Tx, project_id: int, reference: str) -> Prompt:
    if (prompt := prompts.load_prompt(tx, project_id, reference)) is None:
        raise NotFoundError(f"There is no prompt '{reference[:200]}'. Push it first.")
    return prompt


def find_branch(prompt: Prompt, reference: str | None) -> tuple[str, Branch]:
    """By its name or id. None is the main one."""
    for name, branch in prompt.branches.items():
        if (reference or MAIN) in (name, branch["id"]):
            return name, branch
    raise _lacks(prompt, "branch", str(reference), list(prompt.branches))


def by_commit(tx: Tx, prompt: Prompt, commit: str, branch: str | None = None) -> Version:
    by = (
        {"number": find_branch(prompt, branch)[1]["head"]} if commit == LATEST else {"hash": commit}
    )
    if (version := prompts.load_version(tx, prompt, **by)) is None:
        raise _lacks(prompt, "commit", commit, [])
    return version


def by_name(tx: Tx, prompt: Prompt, name: str) -> Version:
    if name == LATEST:
        return by_commit(tx, prompt, LATEST)
    if (version := prompts.load_version(tx, prompt, number=version_number(name) or 0)) is None:
        raise _lacks(prompt, "version", name, [v.name for v in history(tx, prompt, None)])
    return version


def by_label(tx: Tx, prompt: Prompt, label: str) -> Version:
    if label not in prompt.labels:
        raise _lacks(prompt, "label", label, list(prompt.labels))
    return by_name(tx, prompt, str(prompt.labels[label][0]))


def history(tx: Tx, prompt: Prompt, branch: str | None) -> Iterator[Version]:
    """Of a branch, the newest first."""
    versions = prompts.load_versions(tx, prompt)
    number: int | None = find_branch(prompt, branch)[1]["head"]
    while number:
        yield versions[number]
        number = versions[number].parent


def _lacks(prompt: Prompt, what: str, name: str, known: list[str]) -> NotFoundError:
    has = f" It has {listed(known, 10)}." if known else ""
    return NotFoundError(f"Prompt '{prompt.alias}' has no {what} '{name[:200]}'.{has}")
