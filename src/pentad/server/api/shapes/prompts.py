"""Prompts and their versions."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from pentad.server.api.shapes.common import Id
from pentad.store.projects.prompts import PromptType


class PromptVersion(TypedDict):
    hash: str
    version: str


class Pushed(PromptVersion):
    promptId: str


class PromptRow(Id):
    alias: str
    type: PromptType


class Prompts(TypedDict):
    prompts: list[PromptRow]


class PromptMessage(TypedDict):
    role: str
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]


class PromptTool(Id):
    name: str
    version: str
    description: str
    mode: str
    schema: dict[str, Any]
    structuredSchema: NotRequired[dict[str, Any]]


class Prompt(PromptRow, PromptVersion):
    """It has `text` or `messages`."""

    text: NotRequired[str]
    messages: NotRequired[list[PromptMessage]]
    variables: list[str]
    interpolationType: str
    modelSettings: NotRequired[dict[str, Any]]
    outputType: Literal["TEXT", "JSON", "SCHEMA"]
    outputSchema: NotRequired[dict[str, Any]]
    tools: NotRequired[list[PromptTool]]
    branch: NotRequired[str]
    label: NotRequired[str]


class Commit(Id):
    hash: str
    message: str


class Commits(TypedDict):
    commits: list[Commit]


class VersionRow(Id):
    version: str


class PromptVersions(TypedDict):
    versions: list[VersionRow]
    type: PromptType
    textVersions: NotRequired[list[VersionRow]]
    messagesVersions: NotRequired[list[VersionRow]]


class Branch(Id):
    name: str


class Branches(TypedDict):
    branches: list[Branch]
