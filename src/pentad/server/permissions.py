"""Who may do what. A route that is not in `ROUTES` is refused to everyone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from re import Pattern
from typing import Any

from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from pentad.model.settings import ROLES

# What a caller is: a kind of key, or else a person, with their role here and perhaps an owner.
KEY, READ_ONLY_KEY, PERSON, OWNER = "key", "read-only key", "person", "owner"
VIEWER, REVIEWER, EDITOR, ADMIN = ROLES


@dataclass(frozen=True, eq=False)
class Right:
    holders: set[str]
    audited: bool = False  # a request that is no GET gets a row in the audit log
    of_server: bool = False  # and that row belongs to no project


OPEN = Right(set())  # no caller is asked for
SIGNED_IN = Right({PERSON, KEY, READ_ONLY_KEY})
READ = Right({VIEWER, REVIEWER, EDITOR, ADMIN, KEY, READ_ONLY_KEY})
LABEL = Right({REVIEWER, EDITOR, ADMIN, KEY}, audited=True)
SEND = Right({EDITOR, ADMIN, KEY})  # runs, traces and feedback, as programs send them all day
EDIT = Right({EDITOR, ADMIN, KEY}, audited=True)
SEE_KEYS = Right({ADMIN, KEY, READ_ONLY_KEY})
ADMINISTER = Right({ADMIN, KEY}, audited=True)
# No key has these, so none can make an account or reach another project.
PERSONAL = Right({PERSON})
MEMBERS = Right({ADMIN}, audited=True)
OWN = Right({OWNER}, audited=True, of_server=True)
CLOSED = Right(set())

# These bring spans, or read no runs. Any other request first waits until the spans that were
# acknowledged before it are settled.
AT_ONCE: dict[str, dict[str, Right]] = {
    "/api/commands/edit/{name}": {"POST": EDIT},
    "/api/commands/send/{name}": {"POST": SEND},
    "/v{version}/datasets": {"GET": READ},
    "/v2/datasets": {"POST": EDIT},
    "/v1/datasets/{name}": {"POST": EDIT},
    "/v{version}/datasets/{name}": {"GET": READ, "DELETE": EDIT},
    "/v{version}/datasets/{name}/goldens": {"POST": EDIT},
    "/v{version}/datasets/{name}/goldens/{golden_id}": {"GET": READ, "PUT": EDIT, "DELETE": EDIT},
    "/v{version}/datasets/{name}/queue": {"POST": SEND},
    "/v{version}/datasets/{name}/run": {"POST": SEND},
    "/v{version}/datasets/{name}/versions": {"GET": READ, "POST": EDIT},
    "/v2/jobs": {"GET": READ},
    "/v2/jobs/retry": {"POST": EDIT},
    "/v1/logs": {"POST": SEND},
    "/v{version}/metric-collections": {"GET": READ, "POST": EDIT},
    "/v{version}/metric-collections/{collection_id}": {"GET": READ, "PUT": EDIT, "DELETE": EDIT},
    "/metrics": {"GET": READ},
    "/v{version}/prompts": {"GET": READ, "POST": EDIT},
    "/v{version}/prompts/{name}": {"DELETE": EDIT},
    "/v{version}/prompts/{name}/branches": {"GET": READ, "POST": EDIT},
    "/v{version}/prompts/{name}/branches/{branch}": {"PUT": EDIT, "DELETE": EDIT},
    "/v{version}/prompts/{name}/commits": {"GET": READ},
    "/v{version}/prompts/{name}/commits/{commit}": {"GET": READ},
    "/v{version}/prompts/{name}/labels/{label}": {"GET": READ, "PUT": EDIT, "DELETE": EDIT},
    "/v{version}/prompts/{name}/versions": {"GET": READ, "POST": EDIT},
    "/v{version}/prompts/{name}/versions/{number}": {"GET": READ},
    "/api/public/otel/v1/traces": {"POST": SEND},
    "/v1/traces": {"POST": SEND},
    "/v2/traces": {"POST": SEND},
}
ROUTES = AT_ONCE | {
    # The API
    "/api/alerts": {"GET": READ, "POST": EDIT},
    "/api/alerts/{name}": {"GET": READ, "DELETE": EDIT},
    "/v{version}/annotations": {"GET": READ, "POST": SEND},
    "/v{version}/annotations/{annotation_id}": {"GET": READ, "PUT": LABEL, "DELETE": LABEL},
    "/api/batches": {"GET": READ, "POST": SEND},
    "/api/batches/{name}": {"GET": READ},
    "/api/board": {"GET": READ},
    "/api/commands/read/{name}": {"GET": READ},
    "/api/compare": {"GET": READ},
    "/api/datasets/{name}/changes": {"GET": READ},
    "/api/datasets/{name}/undo": {"POST": EDIT},
    "/v2/deletions": {"POST": ADMINISTER},
    "/v{version}/evaluate": {"POST": SEND},
    "/v{version}/evaluate/spans/{uuid}": {"POST": SEND},
    "/v2/evaluate/stored": {"GET": READ, "POST": EDIT},
    "/v{version}/evaluate/threads/{thread_id}": {"POST": SEND},
    "/v{version}/evaluate/traces/{uuid}": {"POST": SEND},
    "/v{version}/evaluation-rules": {"GET": READ, "POST": EDIT},
    "/v{version}/evaluation-rules/{rule_id}": {"GET": READ, "PUT": EDIT, "DELETE": EDIT},
    "/v1/experiment": {"POST": SEND},
    "/api/findings": {"GET": READ},
    "/api/gate": {"GET": READ},
    "/healthz": {"GET": OPEN},
    "/v1/metric/{metric_id}": {"GET": READ},
    "/v{version}/metrics": {"GET": READ, "POST": EDIT},
    "/v2/metrics-batch": {"POST": EDIT},
    "/v{version}/metrics-data": {"GET": READ},
    "/v1/metrics/batch": {"POST": EDIT},
    "/v{version}/metrics/{metric_id}": {"GET": READ, "PUT": EDIT},
    "/openapi.json": {"GET": READ},
    "/api/ranking": {"GET": READ},
    "/api/runs": {"GET": READ, "POST": SEND},
    "/api/runs/{run_id}": {"GET": READ},
    "/api/scores": {"GET": READ},
    "/v{version}/spans": {"GET": READ},
    "/v{version}/spans/{uuid}": {"GET": READ},
    "/v1/test-run": {"POST": SEND, "PUT": SEND},
    "/v{version}/test-runs": {"GET": READ, "POST": SEND},
    "/v{version}/test-runs/{test_run_id}": {"GET": READ},
    "/v{version}/threads": {"GET": READ},
    "/v{version}/threads/{thread_id}": {"GET": READ},
    "/api/views": {"GET": READ},
    "/api/views/{name}": {"PUT": EDIT, "DELETE": EDIT},
    "/v{version}/traces": {"GET": READ},
    "/v{version}/traces/{uuid}": {"GET": READ},
    # Pages
    "/": {"GET": READ},
    "/account": {"GET": PERSONAL, "POST": PERSONAL},
    "/alerts": {"GET": READ},
    "/alerts/delete": {"POST": EDIT},
    "/alerts/new": {"GET": READ, "POST": EDIT},
    "/alerts/one": {"GET": READ},
    "/audit": {"GET": MEMBERS},
    "/batches": {"GET": READ},
    "/batches/{name}": {"GET": READ},
    "/collections": {"GET": READ},
    "/collections/apply": {"GET": READ, "POST": EDIT},
    "/collections/new": {"GET": READ, "POST": EDIT},
    "/collections/{reference}": {"GET": READ, "POST": EDIT},
    "/collections/{reference}/delete": {"POST": EDIT},
    "/collections/{reference}/rate": {"POST": EDIT},
    "/collections/{reference}/try": {"GET": READ, "POST": EDIT},
    "/claims": {"GET": READ},
    "/compare": {"GET": READ},
    "/criteria": {"GET": READ},
    "/criteria/new": {"GET": READ, "POST": EDIT},
    "/criteria/{reference}": {"GET": READ, "POST": EDIT},
    "/criteria/{reference}/delete": {"POST": EDIT},
    "/datasets": {"GET": READ, "POST": EDIT},
    "/datasets/add-run": {"POST": EDIT},
    "/datasets/undo": {"POST": EDIT},
    "/datasets/{reference}": {"GET": READ},
    "/datasets/{reference}/delete": {"POST": EDIT},
    "/failures": {"GET": READ},
    "/failures/cause": {"POST": LABEL},
    "/failures/dataset": {"POST": EDIT},
    "/form-token": {"GET": SIGNED_IN},
    "/jobs": {"GET": READ},
    "/jobs/batch": {"GET": READ},
    "/jobs/retry": {"POST": EDIT},
    "/join": {"GET": OPEN, "POST": OPEN},
    "/keys": {"GET": SEE_KEYS, "POST": ADMINISTER},
    "/keys/{key_id}/revoke": {"POST": ADMINISTER},
    "/language": {"GET": OPEN},
    "/members": {"GET": MEMBERS},
    "/members/invite": {"POST": MEMBERS},
    "/members/remove": {"POST": MEMBERS},
    "/members/role": {"POST": MEMBERS},
    "/members/withdraw": {"POST": MEMBERS},
    "/people": {"GET": OWN},
    "/people/audit": {"GET": OWN},
    "/people/owner": {"POST": OWN},
    "/people/remove": {"POST": OWN},
    "/people/reset": {"POST": OWN},
    "/production": {"GET": READ},
    "/production/views": {"POST": EDIT},
    "/projects": {"GET": PERSONAL},
    "/projects/new": {"POST": OWN},
    "/projects/switch": {"POST": PERSONAL},
    "/prompts": {"GET": READ, "POST": EDIT},
    "/prompts/{reference}": {"GET": READ, "POST": EDIT},
    "/prompts/{reference}/label": {"POST": EDIT},
    "/review": {"GET": READ},
    "/review/cause": {"POST": LABEL},
    "/review/causes": {"GET": READ, "POST": LABEL},
    "/review/correct": {"POST": LABEL},
    "/review/label": {"GET": READ, "POST": LABEL},
    "/rules": {"GET": READ},
    "/rules/new": {"GET": READ, "POST": EDIT},
    "/rules/{reference}": {"GET": READ, "POST": EDIT},
    "/rules/{reference}/delete": {"POST": EDIT},
    "/runs": {"GET": READ},
    "/runs/{reference}": {"GET": READ},
    "/sign-in": {"GET": OPEN, "POST": OPEN},
    "/sign-on": {"GET": OPEN},
    "/sign-on/callback": {"GET": OPEN},
    "/sign-out": {"POST": SIGNED_IN},
    "/start": {"GET": READ},
    "/start/demo": {"POST": EDIT},
    "/start/upload": {"POST": EDIT},
    "/static/pentad.css": {"GET": OPEN},
    "/static/pentad.js": {"GET": OPEN},
    "/static/pentad.svg": {"GET": OPEN},
    "/threads": {"GET": READ},
    "/threads/{thread_id}": {"GET": READ},
}


class Rights:
    """Finds the right that a request needs, trying the routes in the order that the router does."""

    def __init__(self, routes: Iterable[Any]) -> None:
        self._routes = routes

    @cached_property
    def _patterns(self) -> list[tuple[Pattern[str], str, str]]:
        return [
            (compile_path(str(route.path))[0], method, str(route.path_format))
            for route in iter_route_contexts(list(self._routes))
            for method in route.methods or ()
        ]

    @cached_property
    def _plain(self) -> dict[tuple[str, str], str]:
        """Traces are sent to such paths, which need no search."""
        plain = [(m, path) for path, row in ROUTES.items() for m in row if "{" not in path]
        return {each: row for each in plain if (row := self._search(*each))}

    def needed(self, method: str, path: str) -> Right | None:
        """None where there is no such route."""
        row = self._row(method, path)
        return None if row is None else right_of(method, row)

    def waits(self, method: str, path: str) -> bool:
        return self._row(method, path) not in AT_ONCE

    def _row(self, method: str, path: str) -> str | None:
        return self._plain.get((method, path)) or self._search(method, path)

    def _search(self, method: str, path: str) -> str | None:
        found = (row for at, one, row in self._patterns if one == method and at.match(path))
        return next(found, None)

    def no_route(self, path: str) -> HTTPException:
        others = {method for at, method, _ in self._patterns if at.match(path)}
        allowed = {"Allow": ", ".join(sorted(others))}
        return HTTPException(405, headers=allowed) if others else HTTPException(404)


def right_of(method: str, pattern: str) -> Right:
    return ROUTES.get(pattern, {}).get("GET" if method == "HEAD" else method, CLOSED)
