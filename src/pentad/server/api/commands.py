"""Call one of `server.commands` for `--server`. Only pentad's own client knows these routes."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, get_type_hints

import orjson
from fastapi import Depends
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from pentad.model.errors import NotFoundError
from pentad.model.problems import problems
from pentad.server import commands
from pentad.server.access import CallerWorkspace
from pentad.server.api.once import Once
from pentad.server.api.wire import Ok, api_router, json_body, ok, parse_json
from pentad.server.refusal import Refusal
from pentad.workspace import Notices, Workspace

router = api_router("Commands")
router.include_in_schema = False

Arguments = Annotated[Any, Depends(json_body)]


@router.get("/api/commands/read/{name}")
def read(name: str, arguments: str, workspace: CallerWorkspace) -> Ok[Any]:
    sent = parse_json(arguments.encode(), workspace.settings.limits)
    return _call(_offered("read", name), sent, workspace)()


@router.post("/api/commands/send/{name}")
def send(name: str, sent: Arguments, workspace: CallerWorkspace) -> Ok[Any]:
    return _call(_offered("send", name), sent, workspace)()


@router.post("/api/commands/edit/{name}")
def edit(name: str, sent: Arguments, workspace: CallerWorkspace, once: Once) -> Ok[Any]:
    call = _call(work := _offered("edit", name), sent, workspace)
    return once.write(call) if "tx" in inspect.signature(work).parameters else call()


def _offered(kind: commands.Kind, name: str) -> Callable[..., Any]:
    for module in commands.MODULES:
        importlib.import_module(f"{commands.__name__}.{module}")
    for work, its_kind in commands.OFFERED.items():
        if (its_kind, work.__name__) == (kind, name):
            return work
    raise NotFoundError(f"pentad does not offer the command '{name[:100]}'.")


@cache
def _parameters(work: Callable[..., Any]) -> type[BaseModel]:
    hints = get_type_hints(work, include_extras=True)
    named: dict[str, Any] = {
        name: (hints[name], ...)
        for name, parameter in inspect.signature(work).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    # A newer client's option must not be passed over.
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model(work.__name__, __config__=config, **named)


def _call(work: Callable[..., Any], sent: Any, workspace: Workspace) -> Callable[..., Ok[Any]]:
    """Its reply is what the work said, and then what it returned."""
    from pentad.server.commands.wire import encoded

    try:
        arguments = dict(_parameters(work).model_validate(sent))
    except ValidationError as error:
        is_unknown = any(each["type"] in _OF_ANOTHER_VERSION for each in error.errors())
        raise Refusal(412 if is_unknown else 422, " ".join(problems(error.errors()[:3]))) from None

    def call(*tx: Any) -> Ok[Any]:
        notices = Notices()
        with notices.also_on_failure():
            answer = work(*tx, replace(workspace, progress=notices), **arguments)
        return ok([notices.said, orjson.Fragment(encoded(answer))])

    return call


_OF_ANOTHER_VERSION = ("missing", "extra_forbidden", "unexpected_keyword_argument")
