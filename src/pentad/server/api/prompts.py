"""Prompts. deepeval names one by its alias under /v1, and the /v2 client by its id."""

from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import Request
from pydantic import Field

from pentad.model.constraint import Many
from pentad.model.errors import InputError
from pentad.model.records import stated
from pentad.prompts import editing, finding
from pentad.prompts.wording import variables_of
from pentad.server.access import CallerWorkspace
from pentad.server.api import shapes
from pentad.server.api.prompt_schemas import FieldList, as_field_list
from pentad.server.api.wire import BOTH, Id, Ok, Wire, api_router, ok
from pentad.store.engine.database import Tx
from pentad.store.projects import prompts
from pentad.store.projects.prompts import Prompt, Version

router = api_router("Prompts")

ONE = f"{BOTH}/prompts/{{name:path}}"
MOST_COMMITS = 200  # deepeval asks for them in every span that has an unpulled prompt
_KNOWN_TO_DEEPEVAL = {"OPEN_AI", "ANTHROPIC", "GEMINI", "X_AI", "DEEPSEEK", "BEDROCK", "OPENROUTER"}

Schema = Annotated[FieldList | dict[str, Any], Field(union_mode="left_to_right")]
Interpolation = Literal["FSTRING", "MUSTACHE", "MUSTACHE_WITH_SPACE", "DOLLAR_BRACKETS", "JINJA"]


def _json_schema(sent: FieldList | dict[str, Any] | None) -> dict[str, Any] | None:
    return sent.json_schema_of() if isinstance(sent, FieldList) else sent


class PromptMessage(Wire):
    role: str
    content: str
    tool_calls: Many[dict[str, Any]] | None = None
    tool_call_id: str | None = None


class PromptTool(Wire):
    name: Id
    description: str | None = None
    mode: Literal["ALLOW_ADDITIONAL", "NO_ADDITIONAL", "STRICT"] | None = None
    parameters: dict[str, Any] | None = Field(None, validation_alias="schema")
    structured_schema: FieldList | None = None

    def stored(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description or "",
            "mode": self.mode or "ALLOW_ADDITIONAL",
            "schema": _json_schema(self.structured_schema or self.parameters) or {},
        }


class Push(Wire):
    alias: str
    text: str | None = None
    messages: Many[PromptMessage] | None = None
    interpolation_type: Interpolation | None = None
    model_settings: dict[str, Any] | None = None
    output_type: Literal["TEXT", "JSON", "SCHEMA"] | None = None
    output_schema: Schema | None = None
    tools: Many[PromptTool] | None = None
    branch: str | None = None
    images_mapping: dict[str, Any] | None = None

    def content(self) -> dict[str, Any]:
        if self.images_mapping:
            raise InputError("A prompt cannot hold images here. Put variables in their place.")
        return stated(
            text=self.text or None,
            messages=[each.model_dump(exclude_none=True) for each in self.messages or ()] or None,
            interpolationType=self.interpolation_type or "FSTRING",
            modelSettings=self.model_settings or None,
            outputType=None if self.output_type == "TEXT" else self.output_type,
            outputSchema=_json_schema(self.output_schema),
            tools=[each.stored() for each in self.tools or ()] or None,
        )


@router.post(f"{BOTH}/prompts")
def push_prompt(
    body: Push, request: Request, workspace: CallerWorkspace
) -> Ok[shapes.prompts.Pushed]:
    """Make a version, unless the branch's newest is the same."""
    made = editing.push(workspace, body.alias, body.content(), body.branch)
    reply = {"promptId": made.prompt_id, "hash": made.hash, "version": made.name}
    return ok(reply, link=f"{request.base_url}prompts/{made.prompt_id}")


@router.get(f"{BOTH}/prompts")
def list_prompts(workspace: CallerWorkspace) -> Ok[shapes.prompts.Prompts]:
    with workspace.store.read() as tx:
        found = prompts.list_prompts(tx, workspace.project_id)
    return ok({"prompts": [{"id": p.id, "alias": p.alias, "type": v.type} for p, v in found]})


def _pulled(
    tx: Tx, wire: int, prompt: Prompt, found: Version, **how: str | None
) -> Ok[shapes.prompts.Prompt]:
    content = prompts.load_content(tx, found)
    reply = {"id": prompt.id, "alias": prompt.alias, "hash": found.hash, "version": found.name}
    reply |= {"type": found.type, "outputType": "TEXT"}
    content["variables"] = variables_of(content)
    for tool in content.get("tools", ()):
        tool |= {"id": tool["name"], "version": found.name}
        if wire == 1:
            tool["structuredSchema"] = as_field_list(tool["schema"])
    if wire == 1 and "outputSchema" in content:
        content["outputSchema"] = as_field_list(content["outputSchema"])
    settings = content.get("modelSettings", {})
    if wire == 1 and str(settings.get("provider")) not in _KNOWN_TO_DEEPEVAL:
        settings.pop("provider", None)  # or it would refuse the whole prompt
    return ok(reply | content | stated(**how))


@router.get(f"{ONE}/commits")
def list_commits(
    version: int, name: str, workspace: CallerWorkspace, branch: str | None = None
) -> Ok[shapes.prompts.Commits]:
    """The newest first. Under /v1 a prompt that was never pushed has none, and is no error."""
    with workspace.store.read() as tx:
        if version == 1 and prompts.load_prompt(tx, workspace.project_id, name) is None:
            return ok({"commits": []})
        prompt = finding.find_prompt(tx, workspace.project_id, name)
        found = list(islice(finding.history(tx, prompt, branch), MOST_COMMITS))
    return ok({"commits": [{"id": v.hash, "hash": v.hash, "message": v.name} for v in found]})


@router.get(f"{ONE}/commits/{{commit}}")
def pull_commit(
    version: int, name: str, commit: str, workspace: CallerWorkspace, branch: str | None = None
) -> Ok[shapes.prompts.Prompt]:
    """`latest` is the branch's newest."""
    with workspace.store.read() as tx:
        prompt = finding.find_prompt(tx, workspace.project_id, name)
        found = finding.by_commit(tx, prompt, commit, branch)
        return _pulled(tx, version, prompt, found, branch=branch)


@router.get(f"{ONE}/versions")
def list_versions(name: str, workspace: CallerWorkspace) -> Ok[shapes.prompts.PromptVersions]:
    """The oldest first."""
    with workspace.store.read() as tx:
        prompt = finding.find_prompt(tx, workspace.project_id, name)
        found = list(prompts.load_versions(tx, prompt).values())
    listed, type_ = [{"id": v.hash, "version": v.name} for v in reversed(found)], found[0].type
    for_deepeval = "textVersions" if type_ == "TEXT" else "messagesVersions"
    return ok({"versions": listed, "type": type_, for_deepeval: listed})


class Commit(Wire):
    hash: str | None = None


@router.post(f"{ONE}/versions")
def name_version(
    name: str, body: Commit, workspace: CallerWorkspace
) -> Ok[shapes.prompts.PromptVersion]:
    """Every commit is a version already. This tells which."""
    with workspace.store.read() as tx:
        prompt = finding.find_prompt(tx, workspace.project_id, name)
        found = finding.by_commit(tx, prompt, body.hash or finding.LATEST)
    return ok({"version": found.name, "hash": found.hash})


@router.get(f"{ONE}/versions/{{number}}")
def pull_version(
    version: int, name: str, number: str, workspace: CallerWorkspace
) -> Ok[shapes.prompts.Prompt]:
    with workspace.store.read() as tx:
        prompt = finding.find_prompt(tx, workspace.project_id, name)
        return _pulled(tx, version, prompt, finding.by_name(tx, prompt, number))


@router.get(f"{ONE}/labels/{{label}}")
def pull_label(
    version: int, name: str, label: str, workspace: CallerWorkspace
) -> Ok[shapes.prompts.Prompt]:
    with workspace.store.read() as tx:
        prompt = finding.find_prompt(tx, workspace.project_id, name)
        return _pulled(tx, version, prompt, finding.by_label(tx, prompt, label), label=label)


class LabelMove(Wire):
    version: Id


@router.put(f"{ONE}/labels/{{label}}")
def move_label(
    name: str, label: str, body: LabelMove, workspace: CallerWorkspace
) -> Ok[shapes.prompts.PromptVersion]:
    found = editing.move_label(workspace, name, label, body.version)
    return ok({"version": found.name, "hash": found.hash})


@router.delete(f"{ONE}/labels/{{label}}")
def remove_label(name: str, label: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    editing.remove_label(workspace, name, label)
    return ok({"id": label})


@router.get(f"{ONE}/branches")
def list_branches(name: str, workspace: CallerWorkspace) -> Ok[shapes.prompts.Branches]:
    with workspace.store.read() as tx:
        branches = finding.find_prompt(tx, workspace.project_id, name).branches
    return ok({"branches": [{"id": each["id"], "name": key} for key, each in branches.items()]})


class BranchName(Wire):
    name: str | None = None
    branch: str | None = None  # deepeval's word for it


@router.post(f"{ONE}/branches")
def create_branch(
    name: str, body: BranchName, request: Request, workspace: CallerWorkspace
) -> Ok[shapes.prompts.Branch]:
    new = body.name or body.branch or ""
    made = editing.create_branch(workspace, name, new)
    return ok({"id": made["id"], "name": new}, link=f"{request.base_url}prompts")


@router.put(f"{ONE}/branches/{{branch:path}}")
def rename_branch(
    name: str, branch: str, body: BranchName, workspace: CallerWorkspace
) -> Ok[shapes.Id]:
    return ok({"id": editing.end_branch(workspace, name, branch, to=body.name or "")["id"]})


@router.delete(f"{ONE}/branches/{{branch:path}}")
def delete_branch(name: str, branch: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    return ok({"id": editing.end_branch(workspace, name, branch, to=None)["id"]})


@router.delete(ONE)
def delete_prompt(name: str, workspace: CallerWorkspace) -> Ok[shapes.Id]:
    """With all its versions."""
    return ok({"id": editing.delete_prompt(workspace, name).id})
