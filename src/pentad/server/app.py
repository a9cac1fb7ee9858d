"""The list of routers, and the application that they make."""

import asyncio
import importlib
import importlib.metadata
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from pentad.accounts.provider import Provider
from pentad.alerts.watcher import Watcher
from pentad.ingest.intake import Intake
from pentad.ingest.settler import Settlers
from pentad.jobs.lease import LeaseEngine
from pentad.jobs.upkeep import Upkeep
from pentad.model.errors import PentadError
from pentad.server.access import Access
from pentad.server.api import shapes
from pentad.server.api.wire import Ok, ok
from pentad.server.body import Bodies
from pentad.server.errors import error_response
from pentad.server.middleware import Admission
from pentad.server.openapi import openapi_document
from pentad.server.permissions import Rights
from pentad.server.refusal import RETRY_SOON, Refusal
from pentad.store.engine.health import Health
from pentad.workspace import Workspace

# Modules of this package that have a `router`. Paths are tried in this order.
ROUTERS = [
    "api.traces",  # first, since most requests bring spans
    "api.alerts",
    "api.annotations",
    "api.batches",
    "api.ranking",
    "api.gate",
    "api.commands",
    "api.collections",
    "api.custom_metrics",
    "api.datasets",
    "api.evaluate",
    "api.offline",
    "api.operations",
    "api.prompts",
    "api.rules",
    "api.test_runs",
    "api.views",
    "api.whole_runs",
    "web.pages.sign_in",
    "web.pages.sign_on",
    "web.pages.account",
    "web.pages.projects",
    "web.pages.members",
    "web.pages.people",
    "web.pages.audit",
    "web.pages.boards",
    "web.pages.runs",
    "web.pages.failures",
    "web.pages.compare",
    "web.pages.trial",
    "web.pages.collections",
    "web.pages.criteria",
    "web.pages.rules",
    "web.pages.alerts",
    "web.pages.review",
    "web.pages.start",
    "web.pages.datasets",
    "web.pages.prompts",
    "web.pages.keys",
    "web.pages.jobs",
]


def create_app(workspace: Workspace, *, environment_key_id: str | None = None) -> FastAPI:
    """`environment_key_id` is the id of this server's PENTAD_API_KEY."""
    store_health = Health(workspace.store)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        workers: list[LeaseEngine | Settlers | Upkeep | Watcher] = [
            Settlers(workspace),
            Upkeep(workspace),
            app.state.watcher,
        ]
        if workspace.settings.jobs.in_server:
            app.state.engine = LeaseEngine(workspace)
            workers.append(app.state.engine)
        async with AsyncExitStack() as running:
            running.callback(store_health.close)
            for worker in workers:
                worker.start()
                running.push_async_callback(asyncio.to_thread, worker.stop)
            yield

    app = FastAPI(
        title="pentad",
        version=importlib.metadata.version("pentad"),
        lifespan=lifespan,
        docs_url=None,  # these two pages load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,  # the clients would take a redirect's empty body for an error
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.openapi = cache(lambda: openapi_document(app))  # type: ignore[method-assign]
    app.state.engine, app.state.intake = None, Intake()
    app.state.access = Access(workspace, environment_key_id, Rights(app.router.routes))
    app.state.provider = Provider(workspace.settings) if workspace.settings.sign_on.issuer else None
    app.state.watcher = Watcher(workspace)
    app.state.bodies = Bodies(workspace.settings.server)
    app.add_middleware(Admission, access=app.state.access, bodies=app.state.bodies)
    for kind in (PentadError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer_error)

    @app.get("/healthz", tags=["Health"], response_model=None)
    async def health() -> Ok[shapes.runs.Health]:
        """200 while the store answers and is not read-only, 503 otherwise. Needs no key."""
        if trouble := await store_health.trouble():
            raise Refusal(503, trouble, RETRY_SOON)
        return ok({"status": "ready"})

    for name in ROUTERS:
        # Not `include_router`, which would build every route a second time.
        app.router.routes += importlib.import_module(f"pentad.server.{name}").router.routes
    return app


async def _answer_error(request: Request, error: Exception) -> Response:
    return error_response(error, request.scope)
